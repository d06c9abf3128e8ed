"""Python's dates, times and their differences. A `Scalar` time has no offset."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, timedelta, timezone
from functools import partial
from typing import Any

from fastmr.core.types import DATE, INTEGER, TIME, Type
from fastmr.expr.node import Node
from fastmr.functions._time_fields import Slot
from fastmr.translate.arithmetic import COMPARISONS, is_number
from fastmr.translate.calls import ATTRIBUTES
from fastmr.translate.nodes import is_missing, present
from fastmr.translate.operations import apply, rule, test, truth
from fastmr.translate.strings import is_text
from fastmr.translate.time_spellings import (
    ISO_DATE,
    ISO_TIME,
    Spelling,
    check_locale,
    spelling_of,
)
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
_MICROSECOND, _SECOND, _DAY = timedelta(microseconds=1), Const(10**6), Const(86_400 * 10**6)
_PORTABLE = r"(?:[^%\0]|%[YymdHIMSfjaAbBpUWwuGVFTRDez%]|%-[mdHIMS])+"  # among C libraries
_C_INTEGERS = Const(range(-(2**31), 2**31))
_ZERO = Const(0)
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


def _column(value: Value) -> Value | None:
    """What holds a date or a time, with any offset."""
    if isinstance(value, Aware):
        return value.time
    return value if value.type in _FIELDS and is_scalar(value) else None


def _like(model: Value, time: Scalar) -> Value:
    return Aware(time) if isinstance(model, Aware) else time


def _offset(time: Node) -> Node:
    """Its code, which is 0 for none."""
    return Node("offset", INTEGER._replace(nullable=False), (time,))


def _field(slot: Slot | None, trace: Trace, time: Value) -> Value:
    type = INTEGER._replace(nullable=False)
    return Scalar(Node("time_field", type, (node_of(_column(time) or time),), (slot,)))


for _cls, _names in _FIELDS.items():
    ATTRIBUTES.update({(_cls, name): partial(_field, Slot[name.upper()]) for name in _names})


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
rule(timedelta)(lambda trace: None)  # of constants


def _from_epoch(trace: Trace, microseconds: Value, offset: int | None = None) -> Scalar:
    return trace.result(Node("from_epoch", _TYPES[datetime], (node_of(microseconds),), (offset,)))


def _epoch_microseconds(trace: Trace, seconds: Value) -> Value:
    """A fraction is rounded on its own."""
    whole = apply(trace, int, seconds)
    microseconds = apply(trace, operator.mul, whole, _SECOND)
    if seconds.type is not float:
        return microseconds
    fraction = apply(trace, operator.mul, apply(trace, operator.sub, seconds, whole), _SECOND)
    return apply(trace, operator.add, microseconds, apply(trace, round, fraction))


@rule(datetime.utcfromtimestamp)
def _from_utc_timestamp(trace: Trace, seconds: Value, /) -> Value | None:
    return _from_epoch(trace, _epoch_microseconds(trace, seconds)) if is_number(seconds) else None


@rule(datetime.fromtimestamp)
def _from_timestamp(trace: Trace, seconds: Value, /, tz: Value = NONE) -> Value | None:
    zone = constant_in(tz, timezone, type(None))
    if not is_number(seconds) or (zone and zone.utcoffset(None).microseconds):
        return None
    utc = _epoch_microseconds(trace, seconds)
    if zone is None:
        return _from_epoch(trace, apply(trace, operator.add, utc, _local_offset(trace, utc)))
    ahead = zone.utcoffset(None) // _MICROSECOND
    return Aware(_from_epoch(trace, apply(trace, operator.add, utc, Const(ahead)), ahead // 10**6))


def _local_offset(trace: Trace, utc: Value) -> Value:
    """Python gets the days round a change of offset, in which it may mark a time as repeated."""
    days = apply(trace, operator.floordiv, utc, _DAY)
    return trace.result(Node("local_offset", INTEGER._replace(nullable=True), (node_of(days),)))


def _replace(cls: type, trace: Trace, time: Value, /, **named: Value) -> Value | None:
    if time.type is not cls or not _column(time):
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
    return (column := _column(time)) and trace.result(meaning(expr_of(column)))


rule(date.weekday)(partial(_of_clock, lambda time: time.weekday()))
rule(date.isoweekday)(partial(_of_clock, lambda time: time.weekday() + 1))


@rule(datetime.date)
def _date(trace: Trace, time: Value, /) -> Value | None:
    return _of_clock(lambda clock: clock.day(), trace, time) if time.type is datetime else None


@rule(date.strftime)
def _strftime(trace: Trace, time: Value, /, format: Value) -> Value | None:
    """C libraries differ in how they write a year of under four digits."""
    spelling = constant_in(format, str)
    if not (_column(time) and is_text(format) and re.fullmatch(_PORTABLE, spelling)):
        return None
    check_locale(re.findall("%(.)", spelling))
    trace.require(test(trace, operator.gt, _field(Slot.YEAR, trace, time), Const(1000)))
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
        return Const(value.value // _MICROSECOND)
    return value.microseconds if isinstance(value, Duration) else None


def _instants(trace: Trace, *times: Value) -> list[Value] | None:
    """Their microseconds since 1970. Python gets a time with an offset beside one with none."""
    if len({time.type for time in times}) > 1 or not all(map(_column, times)):
        return None
    if len({isinstance(time, Aware) for time in times}) > 1:
        trace.give_up()
    return [_field(None, trace, time) for time in times]


def _compare(function: Callable[..., Any], trace: Trace, left: Value, right: Value) -> Value | None:
    if (ours := _microseconds(left)) and (theirs := _microseconds(right)):
        return apply(trace, function, ours, theirs)
    instants = _instants(trace, left, right)
    return apply(trace, function, *instants) if instants else None


for _comparison in COMPARISONS:
    rule(_comparison)(partial(_compare, _comparison))


def _shift(function: Callable[..., Any], trace: Trace, time: Value, delta: Value) -> Value | None:
    if not ((column := _column(time)) and isinstance(delta, Const) and delta.type is timedelta):
        return None
    return _like(time, trace.result(function(expr_of(column), delta.value)))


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
    return microseconds and apply(trace, operator.truediv, microseconds, _SECOND)


def _days(trace: Trace, delta: Duration) -> Value:
    return apply(trace, operator.floordiv, delta.microseconds, _DAY)


def _seconds(trace: Trace, delta: Duration) -> Value:
    within_day = apply(trace, operator.mod, delta.microseconds, _DAY)
    return apply(trace, operator.floordiv, within_day, _SECOND)


ATTRIBUTES[timedelta, "days"], ATTRIBUTES[timedelta, "seconds"] = _days, _seconds
