"""Symbolic values: what a Python variable holds, for all the rows at once."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, NoReturn

from fastmr.core.types import Kind
from fastmr.expr.expr import Expr
from fastmr.expr.node import Node
from fastmr.functions.encoding import constant_of
from fastmr.translate.nodes import FALSE, TRUE, all_of, any_of, expression, negate, select

CLASSES: dict[Kind, type] = {
    Kind.TEXT: str,
    Kind.INTEGER: int,
    Kind.NUMBER: float,
    Kind.BOOLEAN: bool,
    Kind.DATE: date,
    Kind.TIME: datetime,
}


class Unsupported(Exception):
    """Keeps a function in Python."""

    def __init__(self, reason: str) -> None:
        self.reason = reason
        self.place: tuple[str, int] | None = None  # the file and line


class Value:
    type: builtins.type  # exactly the class that Python's value has
    is_parsed = False  # whether it is a list or a dict that was made for this one record

    def looped(self) -> Value:
        """What a loop goes through. It is the same for a parsed value's list and its dict."""
        return self


@dataclass(frozen=True, eq=False)
class Const(Value):
    """Any object that is the same for every row."""

    value: Any

    @property
    def type(self) -> builtins.type:  # type: ignore[override]
        return type(self.value)


@dataclass(frozen=True)
class Scalar(Value):
    """A column's value. It is missing only in rows that do not reach it, or that are in doubt."""

    node: Node

    @property
    def type(self) -> builtins.type:  # type: ignore[override]
        return CLASSES[self.node.kind]


@dataclass(frozen=True)
class Items(Value):
    """A tuple or a list whose length is the same for every row."""

    items: tuple[Value, ...]
    type: builtins.type = tuple


@dataclass(frozen=True)
class OneOf(Value):
    """Values that no one column can hold. For each row, exactly one of the conditions is true."""

    cases: tuple[tuple[Node, Value], ...]
    type = object


class Unknown(Value):
    """A value that may be passed around, and keeps the function in Python if it is used."""

    type = object

    def __init__(self, reason: str) -> None:
        self.reason = reason


@dataclass(frozen=True)
class Deferred(Value):
    """A value that is worked out where it is read, since it may never be."""

    compute: Callable[[], Value]
    type = object


NONE = Const(None)
UNBOUND = Unknown("a variable may have no value")


def scalar(node: Node) -> Value:
    return Const(node == TRUE) if node in (TRUE, FALSE) else Scalar(node)


def is_scalar(value: Value) -> bool:
    """Whether a column can hold it."""
    if not isinstance(value, Const):
        return isinstance(value, Scalar)
    if value.type is int:
        return bool(-(2**63) <= value.value < 2**63)
    if value.type is str:
        return not any("\ud800" <= character <= "\udfff" for character in value.value)
    is_naive = getattr(value.value, "tzinfo", None) is None if value.type is datetime else True
    return value.type in CLASSES.values() and is_naive and bool(value.value == value.value)


def node_of(value: Value) -> Node:
    if isinstance(value, Scalar):
        return value.node
    if isinstance(value, Const) and is_scalar(value):
        return constant_of(value.value)
    refuse("a column of", value)


def expr_of(value: Value) -> Expr:
    """A constant stays one, since some functions take nothing else."""
    node = node_of(value)
    return Expr("constant", (), (value.value,)) if isinstance(value, Const) else expression(node)


def constant_in(value: Value, *types: type) -> Any:
    """The object that an argument must be, for all rows."""
    if not (isinstance(value, Const) and value.type in types):
        raise Unsupported(f"this call is translated only with a constant {types[0].__name__}")
    return value.value


def items_of(value: Value) -> Sequence[Value] | None:
    """Those of a tuple or a list, if its length is fixed."""
    if isinstance(value, Const) and value.type in (tuple, list):
        return [*map(Const, value.value)]
    return value.items if isinstance(value, Items) else None


def refuse(action: str, *values: Value) -> NoReturn:
    for value in values:
        if isinstance(value, Unknown):
            raise Unsupported(value.reason)
    names = [
        "a value of several types" if isinstance(v, OneOf) else v.type.__name__ for v in values
    ]
    raise Unsupported(f"{action} {' and '.join(names)}".strip() + " is not translated")


def cases_of(value: Value) -> Sequence[tuple[Node, Value]]:
    return value.cases if isinstance(value, OneOf) else [(TRUE, value)]


def choose(condition: Node, then: Value, otherwise: Value) -> Value:
    return (
        then if then is otherwise else one_of([(condition, then), (negate(condition), otherwise)])
    )


def one_of(cases: Iterable[tuple[Node, Value]]) -> Value:
    """The value whose condition holds. Those of one type share their columns."""
    merged: list[tuple[Node, Value]] = []
    for outer, whole in cases:
        for inner, value in cases_of(whole):
            if (condition := all_of([outer, inner])) != FALSE:
                _merge_into(merged, condition, value)
    return OneOf(tuple(merged)) if len(merged) > 1 else merged[0][1]


def _merge_into(cases: list[tuple[Node, Value]], condition: Node, value: Value) -> None:
    for number, (other_condition, other) in enumerate(cases):
        if both := _merged(other_condition, other, value):
            cases[number] = any_of([other_condition, condition]), both
            return
    cases.append((condition, value))


def _merged(condition: Node, then: Value, otherwise: Value) -> Value | None:
    if then == otherwise or (isinstance(then, Const) and _is_same_object(then, otherwise)):
        return then
    if then.type is not otherwise.type:
        return None
    if is_scalar(then) and is_scalar(otherwise):
        return scalar(select(condition, node_of(then), node_of(otherwise)))
    if then.type is tuple or (then.type is list and not isinstance(then, Const)):
        ours, theirs = items_of(then), items_of(otherwise)
        if ours is not None and theirs is not None and len(ours) == len(theirs):
            return Items(tuple(choose(condition, a, b) for a, b in zip(ours, theirs)), then.type)
    return None


def _is_same_object(constant: Const, other: Value) -> bool:
    return isinstance(other, Const) and constant.value is other.value
