"""Operators and functions of numbers, and casts between numeric types.

A result is missing where Python has none, and one that does not fit its type is a bad record.
"""

from __future__ import annotations

from fastmr.core._batch import Column, Step
from fastmr.core.types import INTEGER, NOUNS, NUMBER, NUMERIC, TEMPORAL, Kind, Type
from fastmr.expr.node import Node, constant
from fastmr.functions._arithmetic import Arithmetic, Cast, FloorDivision, Power
from fastmr.functions._math import (
    ChangeSign,
    RealFunction,
    RoundInteger,
    RoundNumber,
    RoundToInteger,
)
from fastmr.functions.registry import FUNCTIONS, Call, ScalarFunction
from fastmr.functions.string import bind_concatenation
from fastmr.functions.temporal import bind_time_arithmetic, is_timedelta

_CONVERT = "convert it with .integer() or .number()"


def cast(node: Node, type: Type, is_lenient: bool = False) -> Node:
    """With `is_lenient`, a number that is no integer is missing."""
    if node.op == "constant" and (node.kind, type.kind) == (Kind.INTEGER, Kind.NUMBER):
        return constant(node.params[0], type)
    return node if node.type == type else Node("cast", type, (node,), (is_lenient,))


def as_number(node: Node) -> Node:
    return node if node.kind is Kind.NUMBER else cast(node, NUMBER)


def _bind_operator(call: Call) -> Node:
    kinds, op = {arg.kind for arg in call.args}, call.expr.op
    if len(call.args) == 1:
        call.expect(NUMERIC, _CONVERT)
        return Node("negate", Type(call.args[0].kind), call.args)
    is_unconverted = Kind.TEXT in kinds and any(map(is_timedelta, call.expr.args))
    if is_unconverted or not kinds.isdisjoint(TEMPORAL):
        return bind_time_arithmetic(call)
    if op == "+" and Kind.TEXT in kinds:
        return bind_concatenation(call)
    call.expect(NUMERIC, _CONVERT)
    is_fraction = op == "/" or (op == "**" and _constant_integer(call.args[1]) < 0)
    if kinds == {Kind.INTEGER} and not is_fraction:
        return call.node(INTEGER)
    return call.node(NUMBER, *map(as_number, call.args))


def _constant_integer(node: Node) -> int:
    """Its value if it is one, and else 0."""
    return int(node.params[0] or 0) if node.op == "constant" and node.kind is Kind.INTEGER else 0


def _make_floor_division(node: Node, args: list[Column]) -> Step:
    divisor = max(_constant_integer(node.args[1]), 0)
    return FloorDivision(args, node.type, node, node.op == "%", divisor)


def _bind_real(call: Call) -> Node:
    call.expect(NUMERIC, _CONVERT)
    return call.node(NUMBER, as_number(call.args[0]))


def _bind_abs(call: Call) -> Node:
    call.expect(NUMERIC, _CONVERT)
    return call.node(Type(call.args[0].kind, unit=call.args[0].type.unit))


def _bind_round(call: Call) -> Node:
    call.expect(NUMERIC, _CONVERT)
    [value], [digits] = call.args, call.expr.params
    if value.kind is Kind.INTEGER:
        return call.node(INTEGER) if digits and digits < 0 else value
    return call.node(INTEGER if digits is None else NUMBER._replace(unit=value.type.unit))


def _make_round(node: Node, args: list[Column]) -> Step:
    [digits] = node.params
    if digits is None:
        return RoundToInteger(args, node.type, node)
    kernel = RoundInteger if node.kind is Kind.INTEGER else RoundNumber
    return kernel(args, node.type, node, digits)


def _explain(node: Node, value: bytes) -> str:
    name = "-" if node.op == "negate" else f"{node.op}()" if node.op.isidentifier() else node.op
    if node.op == "**" and node.kind is Kind.INTEGER:
        return "the result of ** is no integer of 64 bits: convert one side with .number()"
    return f"the result of {name} is too large for {NOUNS[node.kind]}"


for _operator in ("+", "-", "*", "/"):
    FUNCTIONS[_operator] = ScalarFunction(
        lambda node, args: Arithmetic(args, node.type, node, node.op), _bind_operator, _explain
    )
FUNCTIONS["//"] = FUNCTIONS["%"] = ScalarFunction(_make_floor_division, _bind_operator, _explain)
FUNCTIONS["**"] = ScalarFunction(
    lambda node, args: Power(args, node.type, node), _bind_operator, _explain
)
FUNCTIONS["negate"] = ScalarFunction(
    lambda node, args: ChangeSign(args, node.type, node, True), explain=_explain
)
FUNCTIONS["abs"] = ScalarFunction(
    lambda node, args: ChangeSign(args, node.type, node, False), _bind_abs, _explain
)
FUNCTIONS["round"] = ScalarFunction(_make_round, _bind_round, _explain)
FUNCTIONS["log"] = FUNCTIONS["exp"] = FUNCTIONS["sqrt"] = ScalarFunction(
    lambda node, args: RealFunction(args, node.type, node, node.op), _bind_real, _explain
)
FUNCTIONS["cast"] = ScalarFunction(
    make_step=lambda node, args: Cast(args, node.type, None if node.params[0] else node),
    explain=lambda node, _: "a number is not a whole one of 64 bits",
)
