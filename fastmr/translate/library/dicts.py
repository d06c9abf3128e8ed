"""A dict that a function makes and only reads. Its keys are constants."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from typing import Any, TypeGuard

from fastmr.translate.loops import Body, Iterable
from fastmr.translate.operations import apply, rule
from fastmr.translate.sequences import listed
from fastmr.translate.trace import Trace
from fastmr.translate.values import NONE, Const, Items, Value, items_of

_NO_PAIRS = Items(())


class Entries(Iterable):
    type = dict

    def __init__(self, entries: Mapping[Any, Value]) -> None:
        self.entries = entries

    def each(self, trace: Trace, body: Body) -> None:
        for key in self.entries:
            body(Const(key))


def _is_key(value: Value) -> TypeGuard[Const]:
    return isinstance(value, Const) and value.type in (str, int)


@rule(dict)
def _dict(trace: Trace, pairs: Value = _NO_PAIRS, /, **named: Value) -> Value | None:
    if pairs.type is dict or (items := items_of(listed(trace, pairs))) is None:
        return None
    entries = {}
    for pair in items:
        key, *rest = items_of(pair) or [NONE]
        if not (_is_key(key) and len(rest) == 1):
            return None
        entries[key.value] = rest[0]
    return Entries(entries | named)


@rule(dict.get)
def _get(trace: Trace, table: Value, key: Value, default: Value = NONE, /) -> Value | None:
    if not (isinstance(table, Entries) and _is_key(key)):
        return None
    return trace.refined(table.entries.get(key.value, default))


@rule(operator.contains)
def _contains(trace: Trace, table: Value, key: Value) -> Value | None:
    if not isinstance(table, Entries):
        return None
    return apply(trace, operator.contains, Const(dict.fromkeys(table.entries)), key)


@rule(operator.getitem)
def _item(trace: Trace, table: Value, key: Value) -> Value | None:
    if not (isinstance(table, Entries) and _is_key(key)):
        return None
    return _get(trace, table, key) if key.value in table.entries else trace.throw(KeyError)


@rule(len)
def _length(trace: Trace, table: Value, /) -> Value | None:
    return Const(len(table.entries)) if isinstance(table, Entries) else None


@rule(operator.truth)
def _truth(trace: Trace, table: Value) -> Value | None:
    return Const(bool(table.entries)) if isinstance(table, Entries) else None


class _View(Iterable):
    type = object

    def __init__(self, items: list[Value]) -> None:
        self._items = items

    def each(self, trace: Trace, body: Body) -> None:
        for item in self._items:
            body(trace.refined(item))


@rule(dict.values)
def _values(trace: Trace, table: Value, /) -> Value | None:
    return _View([*table.entries.values()]) if isinstance(table, Entries) else None


@rule(dict.items)
def _items(trace: Trace, table: Value, /) -> Value | None:
    if not isinstance(table, Entries):
        return None
    return _View([Items((Const(key), value)) for key, value in table.entries.items()])
