"""The nodes that a translation is made of. None of them makes a record bad."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import cast

from fastmr.core.types import BOOLEAN, INTEGER, Kind, Type
from fastmr.expr.expr import Expr
from fastmr.expr.node import Node, constant
from fastmr.functions import python_methods  # noqa: F401 (it adds its entries)
from fastmr.functions.encoding import constant_of
from fastmr.functions.registry import FUNCTIONS, Call

TRUE, FALSE = constant_of(True), constant_of(False)


def argument(number: int, type: Type) -> Node:
    """A column that translated code is given."""
    return Node("argument", type, (), (number,))


def as_arguments(nodes: Sequence[Node]) -> dict[Node, Node]:
    """The node that each argument stands for."""
    return {argument(number, node.type): node for number, node in enumerate(nodes)}


def expression(node: Node) -> Expr:
    return Expr("bound", (), (node,))


def bind(expr: Expr) -> Node:
    """The node of an expression over nodes. It is missing where a step would reject a row."""
    if expr.op == "bound":
        return cast(Node, expr.params[0])
    function = FUNCTIONS[expr.op]
    assert function.bind
    args = tuple(map(bind, expr.args))
    node = function.bind(Call(expr, args))
    return node if node in args else attempted(node)


def attempted(node: Node) -> Node:
    """The same node, but missing where it would reject a row."""
    can_reject = node.op in FUNCTIONS and FUNCTIONS[node.op].explain
    if not can_reject or node.kind is Kind.LIST:  # pieces are only iterated, and never made a list
        return node
    return Node("attempt", node.type._replace(nullable=True), node.args, (node.op, *node.params))


def present(node: Node) -> Node:
    """The same column, for rows in which it is known to have a value."""
    return Node("retype", Type(node.kind, nullable=False), (node,))


def is_missing(node: Node) -> Node:
    return Node("is_missing", BOOLEAN, (node,))


def is_present(node: Node) -> Node:
    return negate(is_missing(node))


def negate(condition: Node) -> Node:
    if condition in (TRUE, FALSE):
        return FALSE if condition == TRUE else TRUE
    if condition.op == "__invert__":
        return condition.args[0]
    return Node("__invert__", BOOLEAN, (condition,))


def all_of(conditions: Iterable[Node]) -> Node:
    return _joined("&", conditions, neutral=TRUE)


def any_of(conditions: Iterable[Node]) -> Node:
    return _joined("|", conditions, neutral=FALSE)


def _joined(op: str, conditions: Iterable[Node], neutral: Node) -> Node:
    terms = dict.fromkeys(condition for condition in conditions if condition != neutral)
    if negate(neutral) in terms or any(negate(term) in terms for term in terms):
        return negate(neutral)
    return reduce(lambda a, b: Node(op, BOOLEAN, (a, b)), terms) if terms else neutral


def conjuncts(condition: Node) -> list[Node]:
    """Conditions that all hold where this one does, and nowhere else."""
    if condition.op == "&":
        return [term for arg in condition.args for term in conjuncts(arg)]
    if condition.op == "__invert__" and condition.args[0].op == "|":
        return [term for arg in condition.args[0].args for term in conjuncts(negate(arg))]
    return [] if condition == TRUE else [condition]


def select(condition: Node, then: Node, otherwise: Node) -> Node:
    """One of two nodes of the same kind."""
    if condition in (TRUE, FALSE) or then == otherwise:
        return otherwise if condition == FALSE else then
    if then.kind is Kind.BOOLEAN:
        return _select_condition(condition, then, otherwise)
    nullable = then.type.nullable or otherwise.type.nullable
    return Node("when", then.type._replace(nullable=nullable), (condition, then, otherwise))


def _select_condition(condition: Node, then: Node, otherwise: Node) -> Node:
    if then in (TRUE, condition):
        return any_of([condition, otherwise])
    if otherwise == TRUE:
        return any_of([negate(condition), then])
    return any_of([all_of([condition, then]), all_of([negate(condition), otherwise])])


def only_where(condition: Node, node: Node) -> Node:
    """It is missing for the other rows, which most steps then pass over."""
    if condition == TRUE:
        return node
    type = node.type._replace(nullable=True)
    return Node("when", type, (condition, node, constant(None, type)))


def certainty(checks: Iterable[tuple[Node, Node]]) -> Node | None:
    """A node that is missing for the rows that fail a check. With no checks, there is none.

    Each is a guard and a node. Where the guard holds, a condition must be true, and any other node
    must have a value.
    """
    args = tuple(node for check in dict.fromkeys(checks) for node in check)
    return Node("certain", INTEGER, args) if args else None
