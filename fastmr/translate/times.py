"""Python's dates, times and their differences. A column's times have no offset."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import partial
from typing import Any

from fastmr.core.types import DATE, INTEGER, TIME
from fastmr.expr.node import Node
from fastmr.functions._time_fields import Slot
from fastmr.translate.arithmetic import COMPARISONS
from fastmr.translate.calls import ATTRIBUTES
from fastmr.translate.nodes import is_missing, present
from fastmr.translate.operations import apply, rule, test
from fastmr.translate.strings import is_text
from fastmr.translate.time_spellings import ISO_DATE, ISO_TIME, Spelling, check_locale, spelling_of
from fastmr.translate.trace import Trace
from fastmr.translate.values import (
    NONE,
    Const,
    Scalar,
    Value,
    constant_in,
    expr_of,
    is_scalar,
    node_of,
)

_FIELDS = {
    date: ("year", "month", "day"),
    datetime: ("year", "month", "day", "hour", "minute", "second", "microsecond"),
}
_TYPES = {date: DATE._replace(nullable=True), datetime: TIME._replace(nullable=True)}
_MICROSECOND, _SECOND, _DAY = timedelta(microseconds=1), Const(10**6), Const(86_400 * 10**6)
_PORTABLE = r"(?:[^%\0]|%[YymdHIMSfjaAbBpUWwuGVFTRDe%]|%-[mdHIMS])+"  # among C libraries
_C_INTEGERS = Const(range(-(2**31), 2**31))
_ZERO = Const(0)


@dataclass(frozen=True)
class Aware(Value):
    """A time with an offset, of which only the clock is kept."""

    clock: Value
    type = datetime


@dataclass(frozen=True)
class Duration(Value):
    microseconds: Value
    type = timedelta


def _is_time(value: Value) -> bool:
    return value.type in _FIELDS and is_scalar(value)


def _clock(time: Value) -> Value:
    return time.clock if isinstance(time, Aware) else time


def _field(slot: Slot | None, trace: Trace, time: Value) -> Value:
    type = INTEGER._replace(nullable=False)
    return Scalar(Node("time_field", type, (node_of(_clock(time)),), (slot,)))


for _cls, _names in _FIELDS.items():
    ATTRIBUTES.update({(_cls, name): partial(_field, Slot[name.upper()]) for name in _names})


def _read(cls: type, spelling: Spelling, trace: Trace, text: Value, /) -> Value | None:
    if text.type in (type(None), bool, int, float):
        trace.throw(TypeError)
    if not is_text(text):
        return None
    time = Node("read_time", _TYPES[cls], (node_of(text),), (spelling.parts,))

    def raise_if_unlike() -> None:
        found = apply(trace, re.fullmatch, Const(spelling.loose), text)
        trace.raise_if(test(trace, operator.is_, found, NONE), ValueError)

    if trace.catches(ValueError):
        trace.only_if(is_missing(time), raise_if_unlike)
    return Aware(trace.result(time)) if spelling.has_offset else trace.result(time)


rule(date.fromisoformat)(partial(_read, date, ISO_DATE))
rule(datetime.fromisoformat)(partial(_read, datetime, ISO_TIME))


@rule(datetime.strptime)
def _strptime(trace: Trace, text: Value, format: Value, /) -> Value | None:
    spelling = spelling_of(constant_in(format, str))
    return _read(datetime, spelling, trace, text) if is_text(format) else None


def _make(cls: type, trace: Trace, /, *args: Value, **named: Value) -> Value | None:
    names = _FIELDS[cls]
    given = dict(zip(names, args)) | named
    if len(given) < len(args) + len(named) or not {*names[:3]} <= given.keys() <= {*names}:
        return None
    fields = [given.get(name, _ZERO) for name in names]
    if not all(field.type is int and is_scalar(field) for field in fields):
        return None
    for field in fields if trace.catches(ValueError) else ():  # or it raises OverflowError
        trace.require(test(trace, operator.contains, _C_INTEGERS, field))
    time = Node("make_time", _TYPES[cls], tuple(map(node_of, fields)))
    trace.raise_if_missing(time, ValueError)
    return Scalar(present(time))


rule(date)(partial(_make, date))
rule(datetime)(partial(_make, datetime))
rule(timedelta)(lambda trace: None)  # of constants


def _replace(cls: type, trace: Trace, time: Value, /, **named: Value) -> Value | None:
    if named.get("tzinfo", _ZERO).type is type(None) and cls is datetime:
        time, _ = _clock(time), named.pop("tzinfo")
    if not (isinstance(time, Scalar) and time.type is cls):
        return None
    kept = {name: ATTRIBUTES[cls, name](trace, time) for name in _FIELDS[cls]}
    return _make(cls, trace, **kept | named) if named else time


rule(date.replace)(partial(_replace, date))
rule(datetime.replace)(partial(_replace, datetime))


def _of_clock(meaning: Callable[[Any], Any], trace: Trace, time: Value, /) -> Value | None:
    return trace.result(meaning(expr_of(_clock(time)))) if _is_time(_clock(time)) else None


rule(date.weekday)(partial(_of_clock, lambda time: time.weekday()))
rule(date.isoweekday)(partial(_of_clock, lambda time: time.weekday() + 1))


@rule(datetime.date)
def _date(trace: Trace, time: Value, /) -> Value | None:
    return _of_clock(lambda clock: clock.day(), trace, time) if time.type is datetime else None


@rule(date.strftime)
def _strftime(trace: Trace, time: Value, /, format: Value) -> Value | None:
    """C libraries differ in how they write a year of under four digits."""
    spelling = constant_in(format, str)
    if not (_is_time(_clock(time)) and is_text(format) and re.fullmatch(_PORTABLE, spelling)):
        return None
    check_locale(re.findall("%(.)", spelling))
    trace.require(test(trace, operator.gt, _field(Slot.YEAR, trace, time), Const(1000)))
    return _of_clock(lambda clock: clock.strftime(spelling), trace, time)


@rule(date.isoformat)
def _date_isoformat(trace: Trace, time: Value, /) -> Value | None:
    return apply(trace, str, time) if time.type is date else None


@rule(datetime.isoformat)
def _isoformat(trace: Trace, time: Value, /, sep: Value | None = None) -> Value | None:
    if time.type is not datetime or (sep and len(constant_in(sep, str)) != 1):
        return None
    return apply(trace, str.replace, apply(trace, str, time), Const(" "), sep or Const("T"))


def _microseconds(value: Value) -> Value | None:
    if isinstance(value, Const) and value.type is timedelta:
        return Const(value.value // _MICROSECOND)
    return value.microseconds if isinstance(value, Duration) else None


def _compare(function: Callable[..., Any], trace: Trace, left: Value, right: Value) -> Value | None:
    if (ours := _microseconds(left)) and (theirs := _microseconds(right)):
        return apply(trace, function, ours, theirs)
    if not (_is_time(left) and _is_time(right) and left.type is right.type):
        return None
    return trace.result(function(expr_of(left), expr_of(right)))


for _comparison in COMPARISONS:
    rule(_comparison)(partial(_compare, _comparison))


def _shift(function: Callable[..., Any], trace: Trace, time: Value, delta: Value) -> Value | None:
    if not (_is_time(time) and isinstance(delta, Const) and delta.type is timedelta):
        return None
    return trace.result(function(expr_of(time), delta.value))


rule(operator.add)(partial(_shift, operator.add))
rule(operator.add)(lambda trace, delta, time: _shift(operator.add, trace, time, delta))
rule(operator.sub)(partial(_shift, operator.sub))


@rule(operator.sub)
def _difference(trace: Trace, left: Value, right: Value) -> Value | None:
    if not (_is_time(left) and _is_time(right) and left.type is right.type):
        return None
    return Duration(apply(trace, operator.sub, *(_field(None, trace, t) for t in (left, right))))


@rule(abs)
def _abs(trace: Trace, delta: Value, /) -> Value | None:
    return Duration(apply(trace, abs, delta.microseconds)) if isinstance(delta, Duration) else None


@rule(timedelta.total_seconds)
def _total_seconds(trace: Trace, delta: Value, /) -> Value | None:
    microseconds = _microseconds(delta)
    return microseconds and apply(trace, operator.truediv, microseconds, _SECOND)


def _days(trace: Trace, delta: Duration) -> Value:
    return apply(trace, operator.floordiv, delta.microseconds, _DAY)


def _seconds(trace: Trace, delta: Duration) -> Value:
    within_day = apply(trace, operator.mod, delta.microseconds, _DAY)
    return apply(trace, operator.floordiv, within_day, _SECOND)


ATTRIBUTES[timedelta, "days"], ATTRIBUTES[timedelta, "seconds"] = _days, _seconds
