"""`json.loads`. Each value is of any of JSON's types, and is read from a tape where it is used."""

from __future__ import annotations

import builtins
import json
import operator
from collections.abc import Callable
from dataclasses import dataclass

from fastmr.core.types import INTEGER, NUMBER, TEXT, Type
from fastmr.expr.node import Node
from fastmr.functions._json_access import Children
from fastmr.functions._json_tape import JsonKind
from fastmr.functions.json_tape import ENTRY, is_invalid, loaded
from fastmr.functions.pieces import Cut, PiecesOf
from fastmr.translate.loops import Body, Iterable
from fastmr.translate.nodes import all_of, any_of, bind, expression, is_present, only_where, present
from fastmr.translate.operations import rule
from fastmr.translate.pieces import Pieces
from fastmr.translate.strings import is_text
from fastmr.translate.trace import Trace
from fastmr.translate.values import NONE, Items, OneOf, Scalar, Value, node_of, scalar

_KEYS: type = type({}.keys())
_VALUES: type = type({}.values())
_ITEMS: type = type({}.items())


def value_at(trace: Trace, entry: Node) -> Value:
    """Python gets the rows in which it is a number that no column holds."""
    kind = trace.result(Node("json_kind", INTEGER._replace(nullable=True), (entry,)))

    def has(wanted: JsonKind) -> Node:
        return bind(expression(kind.node) == int(wanted))

    def number(type: Type) -> Value:
        return Scalar(Node("json_number", type._replace(nullable=False), (entry, kind.node)))

    return OneOf(
        (
            (has(JsonKind.OBJECT), ParsedDict(entry)),
            (has(JsonKind.STRING), Scalar(_text(entry))),
            (has(JsonKind.ARRAY), ParsedList(entry)),
            (has(JsonKind.NULL_), NONE),
            (has(JsonKind.INTEGER), number(INTEGER)),
            (has(JsonKind.FLOAT), number(NUMBER)),
            (any_of([has(JsonKind.TRUE), has(JsonKind.FALSE)]), Scalar(has(JsonKind.TRUE))),
        )
    )


def _text(entry: Node) -> Node:
    return present(Node("json_text", TEXT._replace(nullable=True), (entry,)))


def _children(entry: Node) -> PiecesOf:
    return PiecesOf(entry, Cut(Children, ENTRY._replace(nullable=False)))


def _distinct_children(trace: Trace, entry: Node) -> PiecesOf:
    """Python gets the rows in which it is an object that has a key twice."""
    trace.require(distinct := Node("json_distinct", ENTRY, (entry,)))
    return _children(distinct)


def _key(trace: Trace, key: Node) -> Value:
    return Scalar(_text(key))


def _value(trace: Trace, key: Node) -> Value:
    return value_at(trace, Node("json_value_of_key", ENTRY, (key,)))


def _item(trace: Trace, key: Node) -> Value:
    return Items((_key(trace, key), _value(trace, key)))


@dataclass(frozen=True)
class View(Iterable):
    """A loop over an object's keys or an array's items, each of which `as_value` is given."""

    entry: Node
    as_value: Callable[[Trace, Node], Value]
    type: builtins.type = object

    def pieces(self, trace: Trace) -> Pieces:
        return Pieces(_distinct_children(trace, self.entry), self.as_value)

    def each(self, trace: Trace, body: Body) -> None:
        self.pieces(trace).each(trace, body)


class ParsedDict(View):
    is_parsed = True

    def __init__(self, entry: Node) -> None:
        super().__init__(entry, _key, dict)

    def looped(self) -> Value:
        return View(self.entry, value_at)


class ParsedSlice(Pieces):
    is_parsed = True

    def sliced(self, first: int, end: int) -> Pieces:
        return ParsedSlice(self.pieces.sliced(first, end), value_at)


class ParsedList(ParsedSlice):
    def __init__(self, entry: Node) -> None:
        super().__init__(_children(entry), value_at)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ParsedList) and self.pieces == other.pieces

    def __hash__(self) -> int:
        return hash(self.pieces)

    def looped(self) -> Value:
        return View(self.pieces.value, value_at)


@rule(json.loads)
def _loads(trace: Trace, s: Value) -> Value | None:
    if not is_text(s):
        return None
    entry = loaded(only_where(all_of(trace.path), node_of(s)))
    if trace.catches(json.JSONDecodeError):
        trace.raise_if(is_invalid(entry), json.JSONDecodeError)
    return value_at(trace, entry)


def _looked_up(table: Value, key: Value) -> Node | None:
    """The entry of a key's value, which is missing if there is none."""
    if not (isinstance(table, View) and table.type in (dict, _KEYS) and is_text(key)):
        return None
    return Node("json_look_up", ENTRY, (table.entry, node_of(key)))


@rule(operator.getitem)
def _getitem(trace: Trace, table: Value, key: Value) -> Value | None:
    if table.type is not dict or (entry := _looked_up(table, key)) is None:
        return None
    trace.raise_if_missing(entry, KeyError)
    return value_at(trace, entry)


@rule(dict.get)
def _get(trace: Trace, table: Value, key: Value, default: Value = NONE, /) -> Value | None:
    if table.type is not dict or (entry := _looked_up(table, key)) is None:
        return None
    return trace.branch(is_present(entry), lambda: value_at(trace, entry), lambda: default)


@rule(operator.contains)
def _contains(trace: Trace, table: Value, key: Value) -> Value | None:
    entry = _looked_up(table, key)
    return entry and scalar(is_present(entry))


@rule(len)
def _length(trace: Trace, view: Value, /) -> Value | None:
    return view.pieces(trace).length(trace) if isinstance(view, View) else None


@rule(operator.truth)
def _truth(trace: Trace, view: Value) -> Value | None:
    return scalar(is_present(_children(view.entry).at(0))) if isinstance(view, View) else None


def _view(as_value: Callable[[Trace, Node], Value], cls: type) -> Callable[..., Value | None]:
    return lambda trace, d, /: View(d.entry, as_value, cls) if isinstance(d, ParsedDict) else None


rule(dict.keys)(_view(_key, _KEYS))
rule(dict.values)(_view(_value, _VALUES))
rule(dict.items)(_view(_item, _ITEMS))
