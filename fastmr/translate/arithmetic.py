"""Python's numbers. Python gets an integer that leaves 64 bits, and a float that overflows."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from fastmr.core.types import INTEGER, NUMBER, Kind
from fastmr.expr.expr import Expr
from fastmr.expr.node import Node
from fastmr.functions.arithmetic import cast
from fastmr.translate.nodes import all_of, bind, expression, is_missing, negate, only_where, select
from fastmr.translate.operations import apply, rule
from fastmr.translate.trace import Trace
from fastmr.translate.values import (
    NONE,
    Const,
    Items,
    Scalar,
    Value,
    constant_in,
    is_scalar,
    node_of,
)

EXACT = 2**53  # floats hold every integer up to this
COMPARISONS = (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge)
# Python surely refuses a text that is no plain number, unless it holds one of these.
_MAY_CONVERT = {
    int: r"[^ -~]|_|[0-9]{18}",
    float: r"(?i)[^ -~]|_|inf|nan|[0-9]{99}|e\+?[0-9]{3}",
}


def is_number(value: Value) -> bool:
    return value.type in (int, float, bool) and is_scalar(value)


def as_number(value: Value, is_float: bool = False) -> Expr:
    """A boolean as its integer, and with `is_float` any number as the nearest float."""
    if isinstance(value, Const):
        return Expr(
            "constant", (), ((float if is_float or value.type is float else int)(value.value),)
        )
    node = node_of(value)
    if node.kind is Kind.NUMBER or (node.kind is Kind.INTEGER and not is_float):
        return expression(node)
    return expression(cast(node, NUMBER if is_float else INTEGER))


def _as_exact_float(trace: Trace, value: Value) -> Expr:
    """Python compares and divides integers without rounding them first."""
    if isinstance(value, Const) and value.type is int and abs(value.value) > EXACT:
        trace.give_up()
    if isinstance(value, Scalar) and value.type is int:
        trace.require(bind((as_number(value) <= EXACT) & (as_number(value) >= -EXACT)))
    return as_number(value, is_float=True)


def _operate(function: Callable[..., Any], trace: Trace, left: Value, right: Value) -> Value | None:
    if not (is_number(left) and is_number(right)):
        return None
    is_float = float in (left.type, right.type)
    a, b = as_number(left, is_float), as_number(right, is_float)
    if function is operator.truediv and not is_float:
        a, b = _as_exact_float(trace, left), _as_exact_float(trace, right)
    divides = function in (operator.truediv, operator.floordiv, operator.mod)
    if divides and trace.catches(ZeroDivisionError):
        trace.raise_if(bind(b == 0), ZeroDivisionError)
    return trace.result(function(a, b))


for _function in (
    operator.add,
    operator.sub,
    operator.mul,
    operator.truediv,
    operator.floordiv,
    operator.mod,
    operator.pow,
):
    rule(_function)(partial(_operate, _function))


def _compare(function: Callable[..., Any], trace: Trace, left: Value, right: Value) -> Value | None:
    if not (is_number(left) and is_number(right)):
        return None
    if float in (left.type, right.type):
        return trace.result(function(_as_exact_float(trace, left), _as_exact_float(trace, right)))
    return trace.result(function(as_number(left), as_number(right)))


for _function in COMPARISONS:
    rule(_function)(partial(_compare, _function))


def _on_one(function: Callable[[Expr], Expr], trace: Trace, value: Value, /) -> Value | None:
    return trace.result(function(as_number(value))) if is_number(value) else None


rule(operator.neg)(partial(_on_one, operator.neg))
rule(operator.pos)(partial(_on_one, lambda number: number))
rule(abs)(partial(_on_one, abs))
rule(math.log)(partial(_on_one, Expr.log))
rule(math.exp)(partial(_on_one, Expr.exp))
rule(math.sqrt)(partial(_on_one, Expr.sqrt))
rule(math.floor)(partial(_on_one, lambda number: round(number // 1)))
rule(math.ceil)(partial(_on_one, lambda number: -round(-number // 1)))


@rule(pow)
def _pow(trace: Trace, base: Value, exp: Value) -> Value:
    return apply(trace, operator.pow, base, exp)


@rule(divmod)
def _divmod(trace: Trace, a: Value, b: Value, /) -> Value | None:
    if not (is_number(a) and is_number(b)):
        return None
    return Items((apply(trace, operator.floordiv, a, b), apply(trace, operator.mod, a, b)))


@rule(round)
def _round(trace: Trace, number: Value, ndigits: Value = NONE) -> Value | None:
    if not is_number(number):
        return None
    return trace.result(round(as_number(number), constant_in(ndigits, int, type(None))))


@rule(operator.truth)
def _truth(trace: Trace, value: Value) -> Value | None:
    if not is_number(value):
        return None
    return value if value.type is bool else trace.result(as_number(value) != 0)


@rule(int, math.trunc)
def _truncate(trace: Trace, value: Value, /) -> Value | None:
    if not is_number(value):
        return None
    number = as_number(value)
    if value.type is not float:
        return trace.result(number)
    whole = round(abs(number) // 1)
    return trace.result(select(bind(number < 0), bind(-whole), bind(whole)))


@rule(float)
def _to_float(trace: Trace, value: Value, /) -> Value | None:
    return trace.result(as_number(value, is_float=True)) if is_number(value) else None


def _parse(cls: type, trace: Trace, text: Value, /) -> Value | None:
    if text.type is not str:
        return None
    number = parsed_number(node_of(text), cls)
    if trace.catches(ValueError):
        failed = only_where(is_missing(number), node_of(text))
        may_convert = bind(expression(failed).matches(_MAY_CONVERT[cls]))
        trace.raise_if(all_of([is_missing(number), negate(may_convert)]), ValueError)
    trace.require(number)
    return Scalar(number)


def parsed_number(text: Node, cls: type) -> Node:
    """As `int` or `float` reads its usual spellings. It is missing for any other text."""
    return Node(
        "python_number", (INTEGER if cls is int else NUMBER)._replace(nullable=False), (text,)
    )


rule(int)(partial(_parse, int))
rule(float)(partial(_parse, float))


def _for_floats(answer: Callable[[Expr], Expr], trace: Trace, value: Value, /) -> Value | None:
    return trace.result(answer(as_number(value, is_float=True))) if is_number(value) else None


rule(math.isnan)(lambda trace, value, /: Const(False) if is_number(value) else None)
rule(math.isinf)(partial(_for_floats, lambda x: (x == math.inf) | (x == -math.inf)))
rule(math.isfinite)(partial(_for_floats, lambda x: (x != math.inf) & (x != -math.inf)))
rule(math.fabs)(partial(_for_floats, abs))
