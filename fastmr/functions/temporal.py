"""Functions of dates and times."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import timedelta
from functools import partial

from fastmr.core._batch import Column, Step
from fastmr.core.bad_records import shown
from fastmr.core.types import DATE, INTEGER, NOUNS, NUMBER, TEMPORAL, TEXT, TIME, Kind, Type
from fastmr.errors import JobError
from fastmr.expr.expr import Expr
from fastmr.expr.node import Node
from fastmr.functions._strftime import FormatTime
from fastmr.functions._temporal import (
    AtOffset,
    DropOffset,
    Elapsed,
    Floor,
    InZone,
    Localize,
    Offset,
    Shift,
    Truncate,
    Weekday,
)
from fastmr.functions.registry import FUNCTIONS, Call, ScalarFunction
from fastmr.functions.strftime import format_parts
from fastmr.functions.zones import find_zone, offsets_on

_CONVERT = "convert it with .date() or .time() first"
_MICROSECOND, _DAY, _WEEK = timedelta(microseconds=1), timedelta(days=1), timedelta(weeks=1)
_FIRST_MONDAY = timedelta(days=4)  # of 1970
_AGES = timedelta(days=4_000_000)  # longer than the calendar, and within 64 bits of microseconds


def _on_time(returns: Type) -> Callable[[Call], Node]:
    def bind(call: Call) -> Node:
        call.expect(TEMPORAL, _CONVERT)
        return call.node(returns)

    return bind


def is_timedelta(expr: Expr) -> bool:
    return expr.op == "constant" and isinstance(expr.params[0], timedelta)


def bind_time_arithmetic(call: Call) -> Node:
    """An operator that has a date or a time on either side, or a text that should be one."""
    op, pairs = call.expr.op, list(zip(call.expr.args, call.args))
    if op == "-" and all(arg.kind in TEMPORAL for arg in call.args):
        return Node("elapsed", NUMBER, call.args)
    (operand, time), (other, _) = pairs[::-1] if op == "+" and is_timedelta(pairs[0][0]) else pairs
    if op not in ("+", "-") or not is_timedelta(other):
        raise JobError(
            f"{call.expr!r} has no meaning: a date or a time takes + and - a timedelta, "
            "and - another date or time"
        )
    Call(Expr(op, [operand]), (time,)).expect(TEMPORAL, _CONVERT)
    delta = max(-_AGES, min(other.params[0], _AGES))
    if time.kind is Kind.DATE:
        delta = timedelta(days=delta.days)  # as Python's dates do
    return Node("shift", Type(time.kind), (time,), (delta if op == "+" else -delta,))


def _bind_floor(call: Call) -> Node:
    is_date = call.args[0].kind is Kind.DATE and not call.expr.params[0] % _DAY
    return _on_time(DATE if is_date else TIME)(call)


def _make_floor(node: Node, args: list[Column]) -> Step:
    [step] = node.params
    origin = 0 if step % _WEEK else _FIRST_MONDAY // _MICROSECOND
    return Floor(args, node.type, node, min(step, _AGES) // _MICROSECOND, origin)


def _bind_strftime(call: Call) -> Node:
    [format] = call.expr.params
    if not isinstance(format, str):
        raise JobError(f"strftime() takes a format such as '%d/%m/%Y', not {format!r}")
    format_parts(format)  # which raises its mistakes
    return _on_time(TEXT)(call)


def _explain_range(node: Node, value: bytes) -> str:
    cause = "floor()" if node.op == "floor" else "a timedelta"
    return f"{cause} takes {NOUNS[node.kind]} outside the years 1 to 9999"


def _bind_in_zone(call: Call) -> Node:
    call.expect([Kind.TIME], "convert it with .time() first")
    [zone] = call.expr.params
    if zone is None:
        return without_offset(call.args[0])
    return Node("in_zone", TIME, call.args, (find_zone(zone),))


def without_offset(time: Node) -> Node:
    return Node("drop_offset", TIME, (time,))


def at_offset(instant: Node, offset: Node, type: Type) -> Node:
    """A time, from the integer that stood for it in a key, and its "offset" node."""
    return Node("at_offset", type, (instant, offset))


def _explain_in_zone(node: Node, value: bytes) -> str:
    if re.search(rb"[+-]", value[len("2017-11-28") :]):
        return f"{shown(value)} is outside the calendar in {node.params[0]}"
    return f"{shown(value)} has no offset to move from: give it one with .time(zone=)"


for _unit, _type in {
    "year": DATE,
    "month": DATE,
    "day": DATE,
    "hour": TIME,
    "minute": TIME,
}.items():
    FUNCTIONS[_unit] = ScalarFunction(
        bind=_on_time(_type), make_step=lambda node, args: Truncate(args[0], node.type, node.op)
    )
FUNCTIONS["floor"] = ScalarFunction(_make_floor, _bind_floor, _explain_range)
FUNCTIONS["shift"] = ScalarFunction(
    lambda node, args: Shift(args, node.type, node, node.params[0]), explain=_explain_range
)
FUNCTIONS["weekday"] = ScalarFunction(
    bind=_on_time(INTEGER), make_step=lambda node, args: Weekday(args[0], node.type)
)
FUNCTIONS["strftime"] = ScalarFunction(
    bind=_bind_strftime,
    make_step=lambda node, args: FormatTime(args[0], node.type, format_parts(node.params[0])),
)
FUNCTIONS["in_zone"] = ScalarFunction(
    bind=_bind_in_zone,
    make_step=lambda node, args: InZone(
        args[0], node.type, partial(offsets_on, node.params[0], True), node
    ),
    explain=_explain_in_zone,
)
FUNCTIONS["localize"] = ScalarFunction(
    lambda node, args: Localize(args[0], node.type, partial(offsets_on, node.params[0], False))
)
FUNCTIONS["drop_offset"] = ScalarFunction(lambda node, args: DropOffset(args[0], node.type))
FUNCTIONS["elapsed"] = ScalarFunction(lambda node, args: Elapsed(args[0], args[1], node.type))
FUNCTIONS["offset"] = ScalarFunction(lambda node, args: Offset(args[0], node.type))
FUNCTIONS["at_offset"] = ScalarFunction(lambda node, args: AtOffset(args[0], args[1], node.type))
