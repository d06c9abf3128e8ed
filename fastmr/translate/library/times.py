"""Python's dates, times and their differences. A `Scalar` time has no offset."""

from __future__ import annotations

import calendar
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, timezone
from functools import partial
from typing import Any

from fastmr.core.types import DATE, INTEGER, TIME, Type
from fastmr.expr.node import Node
from fastmr.functions._time_fields import Slot
from fastmr.translate.arithmetic import COMPARISONS
from fastmr.translate.calls import ATTRIBUTES
from fastmr.translate.library.time_spellings import (
    ISO_DATE,
    ISO_TIME,
    Spelling,
    check_locale,
    spelling_of,
)
from fastmr.translate.nodes import is_missing, present
from fastmr.translate.operations import apply, rule, test, truth
from fastmr.translate.strings import is_text
from fastmr.translate.trace import Trace
from fastmr.translate.values import (
    NONE,
    Const,
    Items,
    Scalar,
    Value,
    choose,
    constant_in,
    expr_of,
    is_scalar,
    node_of,
)

_FIELDS: dict[type, tuple[str, ...]] = {
    date: ("year", "month", "day"),
    datetime: ("year", "month", "day", "hour", "minute", "second", "microsecond"),
}
_TYPES: dict[type, Type] = {
    date: DATE._replace(nullable=True),
    datetime: TIME._replace(nullable=True),
}
MICROSECOND, SECOND, DAY = timedelta(microseconds=1), Const(10**6), Const(86_400 * 10**6)
_PORTABLE = r"(?:[^%\0]|%[YymdHIMSfjaAbBpUWwuGVFTRDez%]|%-[mdHIMS])+"  # among C libraries
_C_INTEGERS = Const(range(-(2**31), 2**31))
_ZERO = Const(0)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_UNITS = ("days", "seconds", "microseconds", "milliseconds", "minutes", "hours", "weeks")
_IsoCalendarDate = type(date.min.isocalendar())


@dataclass(frozen=True)
class Aware(Value):
    """A time that has a fixed offset. Its zone's name is not kept, so it cannot be yielded."""

    time: Scalar
    type = datetime
    is_parsed = True  # so that where only some times are such, Python may take just those


@dataclass(frozen=True)
class Duration(Value):
    microseconds: Value
    type = timedelta


def time_column(value: Value) -> Value | None:
    """What holds a date or a time, with any offset."""
    if isinstance(value, Aware):
        return value.time
    return value if value.type in _FIELDS and is_scalar(value) else None


def _like(model: Value, time: Scalar) -> Value:
    return Aware(time) if isinstance(model, Aware) else time


def _offset(time: Node) -> Node:
    """Its code, which is 0 for none."""
    return Node("offset", INTEGER._replace(nullable=False), (time,))


def time_field(slot: Slot | None, trace: Trace, time: Value) -> Value:
    type = INTEGER._replace(nullable=False)
    return Scalar(Node("time_field", type, (node_of(time_column(time) or time),), (slot,)))


for _cls, _names in _FIELDS.items():
    ATTRIBUTES.update({(_cls, name): partial(time_field, Slot[name.upper()]) for name in _names})


def _read(cls: type, spelling: Spelling, trace: Trace, text: Value, /) -> Scalar | None:
    if text.type in (type(None), bool, int, float):
        trace.throw(TypeError)
    if not is_text(text):
        return None
    time = Node(
        "read_time", _TYPES[cls], (node_of(text),), (spelling.parts, spelling.before_offset)
    )

    def raise_if_unlike() -> None:
        found = apply(trace, re.fullmatch, Const(spelling.loose), text)
        trace.raise_if(test(trace, operator.is_, found, NONE), ValueError)

    if trace.catches(ValueError):
        trace.only_if(is_missing(time), raise_if_unlike)
    return trace.result(time)


def _has_offset(trace: Trace, time: Scalar) -> Node:
    return truth(trace, Scalar(_offset(time.node)))


rule(date.fromisoformat)(partial(_read, date, ISO_DATE))


@rule(datetime.fromisoformat)
def _from_iso(trace: Trace, text: Value, /) -> Value | None:
    time = _read(datetime, ISO_TIME, trace, text)
    return time and choose(_has_offset(trace, time), Aware(time), time)


@rule(datetime.strptime)
def _strptime(trace: Trace, text: Value, format: Value, /) -> Value | None:
    spelling = spelling_of(constant_in(format, str))
    time = _read(datetime, spelling, trace, text) if is_text(format) else None
    if time is None or spelling.before_offset is None:
        return time
    trace.require(_has_offset(trace, time))
    return Aware(time)


def _make(cls: type, offset: Node, trace: Trace, /, *args: Value, **named: Value) -> Scalar | None:
    names = _FIELDS[cls]
    given = dict(zip(names, args)) | named
    if len(given) < len(args) + len(named) or not {*names[:3]} <= given.keys() <= {*names}:
        return None
    fields = [given.get(name, _ZERO) for name in names]
    if not all(field.type is int and is_scalar(field) for field in fields):
        return None
    for field in fields if trace.catches(ValueError) else ():  # or it raises OverflowError
        trace.require(test(trace, operator.contains, _C_INTEGERS, field))
    time = Node("make_time", _TYPES[cls], (offset, *map(node_of, fields)))
    trace.raise_if_missing(time, ValueError)
    return Scalar(present(time))


rule(date)(partial(_make, date, node_of(_ZERO)))
rule(datetime)(partial(_make, datetime, node_of(_ZERO)))


def from_epoch(trace: Trace, microseconds: Value, offset: int | None = None) -> Scalar:
    return trace.result(Node("from_epoch", _TYPES[datetime], (node_of(microseconds),), (offset,)))


def _replace(cls: type, trace: Trace, time: Value, /, **named: Value) -> Value | None:
    if time.type is not cls or not time_column(time):
        return None
    kept = {name: ATTRIBUTES[cls, name](trace, time) for name in _FIELDS[cls]}
    if cls is datetime and named.get("tzinfo", _ZERO).type is type(None):
        time = named.pop("tzinfo")
    offset = _offset(time.time.node) if isinstance(time, Aware) else node_of(_ZERO)
    made = _make(cls, offset, trace, **kept | named)
    return made and _like(time, made)


rule(date.replace)(partial(_replace, date))
rule(datetime.replace)(partial(_replace, datetime))


def _of_clock(meaning: Callable[[Any], Any], trace: Trace, time: Value, /) -> Value | None:
    return (column := time_column(time)) and trace.result(meaning(expr_of(column)))


rule(date.weekday)(partial(_of_clock, lambda time: time.weekday()))
rule(date.isoweekday)(partial(_of_clock, lambda time: time.weekday() + 1))


@rule(datetime.date)
def _date(trace: Trace, time: Value, /) -> Value | None:
    return _of_clock(lambda clock: clock.day(), trace, time) if time.type is datetime else None


@rule(date.strftime)
def _strftime(trace: Trace, time: Value, /, format: Value) -> Value | None:
    """C libraries differ in how they write a year of under four digits."""
    spelling = constant_in(format, str)
    if not (time_column(time) and is_text(format) and re.fullmatch(_PORTABLE, spelling)):
        return None
    check_locale(re.findall("%(.)", spelling))
    trace.require(test(trace, operator.gt, time_field(Slot.YEAR, trace, time), Const(1000)))
    return _of_clock(lambda clock: clock.strftime(spelling), trace, time)


@rule(date.isocalendar)
def _isocalendar(trace: Trace, time: Value, /) -> Value:
    texts = (apply(trace, date.strftime, time, Const(field)) for field in ("%G", "%V", "%u"))
    return Items(tuple(apply(trace, int, text) for text in texts), _IsoCalendarDate)


for _place, _name in enumerate(("year", "week", "weekday")):
    ATTRIBUTES[_IsoCalendarDate, _name] = partial(lambda i, trace, week: week.items[i], _place)


@rule(str)
def _str(trace: Trace, time: Value, /) -> Value | None:
    return apply(trace, str, time.time) if isinstance(time, Aware) else None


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
        return Const(value.value // MICROSECOND)
    return value.microseconds if isinstance(value, Duration) else None


def _instants(trace: Trace, *times: Value) -> list[Value] | None:
    """Their microseconds since 1970. Python gets a time with an offset beside one with none."""
    are_aware = {isinstance(time, Aware) or _is_aware_constant(time) for time in times}
    are_known = all(time_column(time) or _is_aware_constant(time) for time in times)
    if len({time.type for time in times}) > 1 or not are_known:
        return None
    if len(are_aware) > 1:
        trace.give_up()
    return [
        Const((time.value - _EPOCH) // MICROSECOND)
        if isinstance(time, Const) and _is_aware_constant(time)
        else time_field(None, trace, time)
        for time in times
    ]


def _is_aware_constant(time: Value) -> bool:
    return isinstance(time, Const) and time.type is datetime and type(time.value.tzinfo) is timezone


def _compare(function: Callable[..., Any], trace: Trace, left: Value, right: Value) -> Value | None:
    if (ours := _microseconds(left)) and (theirs := _microseconds(right)):
        return apply(trace, function, ours, theirs)
    instants = _instants(trace, left, right)
    return apply(trace, function, *instants) if instants else None


for _comparison in COMPARISONS:
    rule(_comparison)(partial(_compare, _comparison))


@rule(timedelta)
def _timedelta(trace: Trace, /, *args: Value, **named: Value) -> Value | None:
    given = dict(zip(_UNITS, args)) | named
    total: Value = _ZERO
    if len(given) < len(args) + len(named) or not given.keys() <= {*_UNITS}:
        return None
    for unit, count in given.items():
        if count.type is not int:
            return None
        part = apply(trace, operator.mul, count, Const(timedelta(**{unit: 1}) // MICROSECOND))
        total = apply(trace, operator.add, total, part)
    return Duration(total)


def _shift(function: Callable[..., Any], trace: Trace, time: Value, delta: Value) -> Value | None:
    if not (column := time_column(time)):
        return None
    if isinstance(delta, Const) and delta.type is timedelta:
        return _like(time, trace.result(function(expr_of(column), delta.value)))
    if not isinstance(delta, Duration) or isinstance(time, Aware):
        return None
    step = delta.microseconds
    if time.type is date:
        step = apply(trace, operator.mul, _days(trace, delta), DAY)
    moved = from_epoch(trace, apply(trace, function, time_field(None, trace, time), step))
    return _date(trace, moved) if time.type is date else moved


rule(operator.add)(partial(_shift, operator.add))
rule(operator.add)(lambda trace, delta, time: _shift(operator.add, trace, time, delta))
rule(operator.sub)(partial(_shift, operator.sub))


@rule(operator.sub)
def _difference(trace: Trace, left: Value, right: Value) -> Value | None:
    instants = _instants(trace, left, right)
    return Duration(apply(trace, operator.sub, *instants)) if instants else None


@rule(abs)
def _abs(trace: Trace, delta: Value, /) -> Value | None:
    return Duration(apply(trace, abs, delta.microseconds)) if isinstance(delta, Duration) else None


@rule(timedelta.total_seconds)
def _total_seconds(trace: Trace, delta: Value, /) -> Value | None:
    microseconds = _microseconds(delta)
    return microseconds and apply(trace, operator.truediv, microseconds, SECOND)


def _days(trace: Trace, delta: Duration) -> Value:
    return apply(trace, operator.floordiv, delta.microseconds, DAY)


def _seconds(trace: Trace, delta: Duration) -> Value:
    within_day = apply(trace, operator.mod, delta.microseconds, DAY)
    return apply(trace, operator.floordiv, within_day, SECOND)


ATTRIBUTES[timedelta, "days"], ATTRIBUTES[timedelta, "seconds"] = _days, _seconds


@rule(operator.getitem)
def _calendar_name(trace: Trace, names: Value, number: Value) -> Value | None:
    tables = (calendar.day_name, calendar.day_abbr, calendar.month_name, calendar.month_abbr)
    if not (isinstance(names, Const) and any(names.value is table for table in tables)):
        return None
    return apply(trace, operator.getitem, Const(list(names.value)), number)
