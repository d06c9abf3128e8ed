"""Unix times, and the zones in which they are shown: a fixed one, or the system's."""

from __future__ import annotations

import operator
from datetime import datetime, timezone

from fastmr.core.types import INTEGER
from fastmr.expr.node import Node
from fastmr.functions._time_fields import Slot
from fastmr.translate.arithmetic import is_number
from fastmr.translate.library.times import (
    DAY,
    MICROSECOND,
    SECOND,
    Aware,
    from_epoch,
    time_column,
    time_field,
)
from fastmr.translate.operations import apply, rule
from fastmr.translate.trace import Trace
from fastmr.translate.values import NONE, Const, Value, constant_in, node_of


def _epoch_microseconds(trace: Trace, seconds: Value) -> Value:
    """A fraction is rounded on its own."""
    whole = apply(trace, int, seconds)
    microseconds = apply(trace, operator.mul, whole, SECOND)
    if seconds.type is not float:
        return microseconds
    fraction = apply(trace, operator.mul, apply(trace, operator.sub, seconds, whole), SECOND)
    return apply(trace, operator.add, microseconds, apply(trace, round, fraction))


@rule(datetime.utcfromtimestamp)
def _from_utc_timestamp(trace: Trace, seconds: Value, /) -> Value | None:
    return from_epoch(trace, _epoch_microseconds(trace, seconds)) if is_number(seconds) else None


@rule(datetime.fromtimestamp)
def _from_timestamp(trace: Trace, seconds: Value, /, tz: Value = NONE) -> Value | None:
    zone = constant_in(tz, timezone, type(None))
    if not is_number(seconds):
        return None
    return _in_zone(trace, _epoch_microseconds(trace, seconds), zone)


def _in_zone(trace: Trace, utc: Value, zone: timezone | None) -> Value | None:
    """An instant on a zone's clock, or else on the system's."""
    if zone is None:
        return from_epoch(trace, apply(trace, operator.add, utc, _local_offset(trace, utc)))
    seconds, rest = divmod(ahead := zone.utcoffset(None) // MICROSECOND, SECOND.value)
    clock = apply(trace, operator.add, utc, Const(ahead))
    return None if rest else Aware(from_epoch(trace, clock, seconds))


def _instant(trace: Trace, time: Value) -> Value:
    """A time with no offset is on the system's clock, which must be steady for days round it."""
    microseconds = time_field(None, trace, time)
    if isinstance(time, Aware):
        return microseconds
    offset = _local_offset(trace, microseconds)
    _local_offset(trace, apply(trace, operator.add, microseconds, Const(2 * DAY.value)))
    return apply(trace, operator.sub, microseconds, offset)


@rule(datetime.astimezone)
def _astimezone(trace: Trace, time: Value, /, tz: Value) -> Value | None:
    if time.type is not datetime or not time_column(time):
        return None
    return _in_zone(trace, _instant(trace, time), constant_in(tz, timezone))


@rule(datetime.timestamp)
def _timestamp(trace: Trace, time: Value, /) -> Value | None:
    """Python rounds once for a time with an offset, and twice for one with none."""
    if time.type is not datetime or not time_column(time):
        return None
    if isinstance(time, Aware):
        return apply(trace, operator.truediv, _instant(trace, time), SECOND)
    seconds = apply(trace, operator.floordiv, _instant(trace, time), SECOND)
    fraction = apply(trace, operator.truediv, time_field(Slot.MICROSECOND, trace, time), SECOND)
    return apply(trace, operator.add, seconds, fraction)


def _local_offset(trace: Trace, utc: Value) -> Value:
    """Python gets the days round a change of offset, in which it may mark a time as repeated."""
    days = apply(trace, operator.floordiv, utc, DAY)
    return trace.result(Node("local_offset", INTEGER._replace(nullable=True), (node_of(days),)))
