"""What holds for all of Python's objects, and for its constant sets and dicts."""

from __future__ import annotations

import operator
from collections.abc import Callable, Collection, Mapping
from datetime import date, datetime
from functools import partial
from typing import Any

from fastmr.expr.expr import Expr
from fastmr.expr.node import Node
from fastmr.translate.arithmetic import EXACT
from fastmr.translate.nodes import FALSE, all_of, any_of, bind, present
from fastmr.translate.operations import apply, is_plain, rule, test
from fastmr.translate.trace import Trace
from fastmr.translate.values import (
    NONE,
    Const,
    Items,
    Scalar,
    Unknown,
    Value,
    expr_of,
    is_scalar,
    one_of,
    scalar,
)

_NUMBERS = (bool, int, float)
_DATA = (type(None), *_NUMBERS, str, tuple, list, dict, date, datetime)
_COLLECTIONS: tuple[type, ...] = (set, frozenset, dict, tuple, list, type({}.keys()))

rule(set, frozenset, dict, range, ord, chr, repr, str.maketrans)(lambda trace: None)  # of constants
rule(dict.keys, dict.values, dict.items, list.index, tuple.index)(lambda trace: None)


@rule(bool)
def _bool(trace: Trace, value: Value, /) -> Value:
    return apply(trace, operator.truth, value)


@rule(operator.truth)
def _truth(trace: Trace, value: Value) -> Value | None:
    return Const(True) if value.type in (date, datetime) else None


@rule(operator.is_)
def _is(trace: Trace, left: Value, right: Value) -> Value | None:
    if isinstance(left, Unknown) or isinstance(right, Unknown):
        return None
    if left.type is right.type is bool:
        return apply(trace, operator.eq, left, right)
    if left.type is not right.type and {left.type, right.type} & {type(None), bool}:
        return Const(False)
    return None


def _of_unlike_types(answer: bool, trace: Trace, left: Value, right: Value) -> Value | None:
    types = {left.type, right.type}
    are_unlike = len(types) == 2 and types <= set(_DATA) and not types <= set(_NUMBERS)
    return Const(answer) if are_unlike else None


rule(operator.eq)(partial(_of_unlike_types, False))
rule(operator.ne)(partial(_of_unlike_types, True))


@rule(isinstance)
def _isinstance(trace: Trace, value: Value, classes: Value, /) -> Value | None:
    if value.type not in _DATA or not isinstance(classes, Const):
        return None
    wanted = classes.value if classes.type is tuple else (classes.value,)
    return Const(issubclass(value.type, wanted)) if all(c in _DATA for c in wanted) else None


def _keys_like(trace: Trace, collection: Collection[Any], wanted: Value) -> dict[Any, Any] | None:
    """The members that a value could equal, each by its value in that value's own class."""
    if wanted.type in (bool, datetime) or not (isinstance(wanted, Scalar) and is_plain(collection)):
        return None
    if wanted.type not in _NUMBERS:
        return {
            key: key for key in collection if type(key) is wanted.type and is_scalar(Const(key))
        }
    numbers = [key for key in collection if type(key) in _NUMBERS and key == key]
    if any(abs(key) > EXACT for key in numbers):
        return None
    return {wanted.type(key): key for key in numbers if wanted.type(key) == key}


@rule(operator.contains)
def _contains(trace: Trace, collection: Value, wanted: Value) -> Value | None:
    if not isinstance(collection, Const):
        return None
    if collection.type is range and collection.value.step == 1 and wanted.type is int:
        start, stop = Const(collection.value.start), Const(collection.value.stop)
        is_above = test(trace, operator.ge, wanted, start)
        return scalar(all_of([is_above, test(trace, operator.lt, wanted, stop)]))
    if collection.type not in _COLLECTIONS:
        return None
    if (keys := _keys_like(trace, collection.value, wanted)) is None:
        return None
    return trace.result(expr_of(wanted).isin(keys)) if keys else Const(False)


def _look_up(trace: Trace, table: Value, key: Value, absent: Callable[[], Value]) -> Value | None:
    """A lookup for each class of the table's values."""
    if not isinstance(table, Const) or table.type not in (dict, tuple, list):
        return None
    entries = table.value if table.type is dict else _by_index(table.value)
    if (keys := _keys_like(trace, entries, key)) is None or not is_plain(entries):
        return None
    cases = _found(expr_of(key), {ours: entries[theirs] for ours, theirs in keys.items()})
    if cases is None:
        return None
    is_found = any_of(condition for condition, _ in cases)
    return trace.branch(is_found, lambda: one_of(cases), absent)


def _by_index(items: Collection[Any]) -> dict[int, Any]:
    return dict(enumerate(items)) | dict(enumerate(items, -len(items)))


def _found(key: Expr, entries: Mapping[Any, Any]) -> list[tuple[Node, Value]] | None:
    """For each shape of the values, where the key has one of that shape, and that value."""
    shapes: dict[object, dict[Any, Any]] = {}
    for name, value in entries.items():
        shapes.setdefault(_shape(value), {})[name] = value
    cases = [(bind(key.isin(table)), _column(key, table)) for table in shapes.values()]
    return None if any(value is None for _, value in cases) else cases  # type: ignore[return-value]


def _shape(value: object) -> object:
    return tuple(map(_shape, value)) if type(value) is tuple else type(value)


def _column(key: Expr, table: Mapping[Any, Any]) -> Value | None:
    """The values of a table in which all have one shape."""
    example = next(iter(table.values()))
    if example is None:
        return NONE
    if type(example) is tuple:
        items = [_column(key, {k: v[i] for k, v in table.items()}) for i in range(len(example))]
        return None if None in items else Items(tuple(items))  # type: ignore[arg-type]
    if not all(is_scalar(Const(value)) for value in table.values()):
        return None
    return Scalar(present(bind(key.lookup(table))))


@rule(operator.getitem)
def _item(trace: Trace, table: Value, key: Value) -> Value | None:
    if table.type is not dict and key.type is not int:
        return None
    error = KeyError if table.type is dict else IndexError
    return _look_up(trace, table, key, lambda: trace.throw(error))


@rule(dict.get)
def _get(trace: Trace, table: Value, key: Value, default: Value = NONE, /) -> Value | None:
    if isinstance(table, Const) and isinstance(key, Const) and is_plain([table.value, key.value]):
        is_in = test(trace, operator.contains, table, key) != FALSE
        return Const(table.value[key.value]) if is_in else default
    return _look_up(trace, table, key, lambda: default)
