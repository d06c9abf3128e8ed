"""Comparisons, the logic that joins them, and the choices that they make."""

from __future__ import annotations

import datetime
import json
from collections.abc import Container, Iterator
from typing import Any

from fastmr.core.types import (
    BOOLEAN,
    NOUNS,
    NUMBER,
    NUMERIC,
    TEMPORAL,
    TEXT,
    TIME,
    VARLEN,
    Kind,
    Type,
)
from fastmr.errors import JobError
from fastmr.expr.expr import Expr
from fastmr.expr.node import Node, constant
from fastmr.functions._logic import Choose, Coalesce, Compare, IsMissing, IsNot, Logic, Not
from fastmr.functions.arithmetic import as_number, cast
from fastmr.functions.encoding import constant_of
from fastmr.functions.json_values import tagged, untagged
from fastmr.functions.registry import FUNCTIONS, Call, ScalarFunction, guard_of, is_opaque
from fastmr.functions.string import checked

_NESTING = 3  # of choices and `&`, `|`, within which two branches' common nodes are looked for


def is_present(node: Node) -> Node:
    return Node("__invert__", BOOLEAN, (Node("is_missing", BOOLEAN, (node,)),))


def as_time(value: Any) -> Any:
    """A constant that is compared with a time may be spelled as text."""
    try:
        return datetime.datetime.fromisoformat(value) if isinstance(value, str) else value
    except ValueError:
        raise JobError(f"{value!r} is not a date such as '2017-11-28'") from None


def are_comparable(left: Kind, right: Kind) -> bool:
    kinds = {left, right}
    is_plain = len(kinds) == 1 and left not in (Kind.LIST, Kind.OBJECT)
    return is_plain or kinds in (set(NUMERIC), set(TEMPORAL))


def mismatch(expr: Expr, left: Kind, right: Kind) -> JobError:
    advice = ": convert the text with .integer(), .number() or .date()" * (
        Kind.TEXT in (left, right)
    )
    if {left, right} == {Kind.TEXT, Kind.BOOLEAN}:
        advice = ": compare it with a text, such as 'true'"
    return JobError(f"{expr!r} compares {NOUNS[left]} with {NOUNS[right]}{advice}")


def _bind_comparison(call: Call) -> Node:
    left, right = call.args
    for operand, node in zip(call.expr.args, call.args):
        if operand.op == "constant" and node.params[0] is None:
            raise JobError(f"nothing equals {operand!r}: use .is_missing()")
    if left.kind in TEMPORAL and right.op == "constant":
        right = constant_of(as_time(right.params[0]))
    if not are_comparable(left.kind, right.kind):
        raise mismatch(call.expr, left.kind, right.kind)
    if {left.kind, right.kind} == set(NUMERIC):
        return call.node(BOOLEAN, as_number(left), as_number(right))
    return call.node(BOOLEAN, left, right)


def _bind_logic(call: Call) -> Node:
    call.expect([Kind.BOOLEAN], "& and | need each comparison in parentheses")
    return call.node(BOOLEAN)


def _undecided(node: Node, number: int) -> Node | None:
    """The right side matters only where the left has not decided the result."""
    return Node("is_not", BOOLEAN, node.args[:1], (node.op == "|",)) if number else None


def when(condition: Node, then: Node, otherwise: Node | None = None) -> Node:
    """`then` where the condition is true, and else `otherwise`, which None makes missing.

    Each is evaluated only for the rows that take it. The node's arguments are the condition, what
    both branches need, and then the branches.
    """
    otherwise = otherwise or constant_of(None)
    if _is_none(then) or _is_none(otherwise):
        kept = otherwise if _is_none(then) else then
        type = _common_type(kept, kept)._replace(nullable=True)
        none = constant(None, TEXT if kept.kind in VARLEN else type)  # no constant is a list
        branches = (none, kept) if _is_none(then) else (kept, none)
        return Node("when", type, (condition, *branches))
    then, otherwise = _unified(then, otherwise)
    shared = _needed_by_both(then, otherwise)
    return Node("when", _common_type(then, otherwise), (condition, *shared, then, otherwise))


def _unified(one: Node, other: Node) -> tuple[Node, Node]:
    """Two branches, as values of one kind."""
    if one.type.is_json or other.type.is_json:
        one, other = _as_json(one), _as_json(other)
    kinds = {one.kind, other.kind}
    if kinds in (set(NUMERIC), set(TEMPORAL)):
        wider = NUMBER if Kind.NUMBER in kinds else TIME
        one, other = (n if n.kind is wider.kind else cast(n, wider) for n in (one, other))
    if one.type.leaf.is_json != other.type.leaf.is_json:
        one, other = untagged(one), untagged(other)
    if len({(n.type.leaf.kind, n.type.depth) for n in (one, other)}) > 1:
        advice = ": convert one of them" * (len(kinds) > 1)
        raise JobError(f"a value cannot be {NOUNS[one.kind]} or else {NOUNS[other.kind]}{advice}")
    return one, other


def _is_none(node: Node) -> bool:
    return node.op == "constant" and node.params[0] is None


def _as_json(node: Node) -> Node:
    """Beside a JSON value, a text is a string, and a constant is what JSON makes of it."""
    if node.op == "constant" and node.kind in (*NUMERIC, Kind.BOOLEAN):
        value = {Kind.INTEGER: int, Kind.NUMBER: float, Kind.BOOLEAN: bool}[node.kind]
        return tagged(constant_of(json.dumps(value(node.params[0]))), constant_of(True))
    is_plain = node.kind is Kind.TEXT and not node.type.is_json
    return tagged(node, constant_of(False)) if is_plain else node


def _common_type(one: Node, other: Node) -> Type:
    """A constant takes on the other side's unit."""
    a, b = one.type.leaf, other.type.leaf
    units = {node.type.unit for node in (one, other) if node.op != "constant"}
    leaf = Type(
        a.kind,
        nullable=a.nullable or b.nullable,
        unit=units.pop() if len(units) == 1 else "",
        is_bytes=a.is_bytes or b.is_bytes,
        is_raw=a.is_raw or b.is_raw,
        is_json=a.is_json,
        has_order=a.has_order and b.has_order,
    )
    return one.type.with_leaf(leaf)._replace(nullable=one.type.nullable or other.type.nullable)


def _needed_by_both(then: Node, otherwise: Node) -> list[Node]:
    """What is computed once, before the branches. Else `x = when(c, x + 1, x)` would double it."""
    if "constant" in (then.op, otherwise.op):
        return []
    first = set(_always_needed(then, ()))
    both = (node for node in _always_needed(otherwise, first) if node in first)
    return [node for node in both if node.args]


def _always_needed(root: Node, leaves: Container[Node]) -> Iterator[Node]:
    """The nodes that every row of `root` needs. The search is shallow, so a chain is linear."""
    found, seen = [(root, 0)], {root}
    for node, nesting in found:
        yield node
        needed = [arg for number, arg in enumerate(node.args) if guard_of(node, number) is None]
        nesting += len(needed) < len(node.args)
        if node not in leaves and nesting < _NESTING and not is_opaque(node):
            found += [(arg, nesting) for arg in dict.fromkeys(needed) if arg not in seen]
            seen.update(needed)


def _branch_guard(node: Node, number: int) -> Node | None:
    condition, last = node.args[0], len(node.args) - 1
    if number < last - 1 or node.args[number].op == "constant":
        return None
    return Node("is_not", BOOLEAN, (condition,), (True,)) if number == last else condition


def _branch(node: Node) -> Node:
    """A JSON value is only handed on, so it keeps its type, and may be an array or an object."""
    if node.op == "json_scalar":
        return tagged(*node.args)
    return node if node.type.is_json else checked(node)


def _bind_when(call: Call) -> Node:
    condition, then, otherwise = call.args
    if condition.kind is not Kind.BOOLEAN:
        found = NOUNS[condition.kind]
        raise JobError(f"when() takes a condition first, and {call.expr.args[0]!r} is {found}")
    if _is_none(then) and _is_none(otherwise):
        return then
    return when(condition, _branch(then), _branch(otherwise))


def _bind_fill_missing(call: Call) -> Node:
    value, filling = map(_branch, call.args)
    filled = when(is_present(value), value, filling)
    return filled.with_type(filled.type._replace(nullable=filling.type.nullable))


for _operator in ("==", "!=", "<", "<=", ">", ">="):
    FUNCTIONS[_operator] = ScalarFunction(
        bind=_bind_comparison,
        make_step=lambda node, args: Compare(args[0], args[1], node.type, node.op),
        takes_json=_operator not in ("==", "!="),  # so that numbers are ordered by value
    )
FUNCTIONS["&"] = FUNCTIONS["|"] = ScalarFunction(
    bind=_bind_logic,
    make_step=lambda node, args: Logic(args[0], args[1], node.type, node.op),
    guard=_undecided,
)
FUNCTIONS["__invert__"] = ScalarFunction(
    bind=_bind_logic, make_step=lambda node, args: Not(args[0], node.type)
)
FUNCTIONS["is_missing"] = ScalarFunction(
    bind=lambda call: call.node(BOOLEAN, untagged(call.args[0])),
    make_step=lambda node, args: IsMissing(args[0], node.type),
    takes_json=True,
)
FUNCTIONS["when"] = ScalarFunction(
    bind=_bind_when,
    make_step=lambda node, args: Choose(args[0], args[-2], args[-1], node.type),
    guard=_branch_guard,
)
FUNCTIONS["fill_missing"] = FUNCTIONS["when"]._replace(bind=_bind_fill_missing)
FUNCTIONS["is_not"] = ScalarFunction(lambda node, args: IsNot(args[0], node.type, *node.params))
FUNCTIONS["coalesce"] = ScalarFunction(lambda node, args: Coalesce(args[0], args[1], node.type))
