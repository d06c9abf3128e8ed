"""Functions of dates and times. _calendar.pxd says how a time holds its offset."""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy

from fastmr.core._batch cimport (
    BATCH, TIME, Batch, Cell, Column, Elementwise, Step, Value, Vector, set_value, value_at,
)
from fastmr.core._bits cimport vectorized
from fastmr.core._calendar cimport (
    DAY, DAY_SECONDS, EPOCH, HOUR, MINUTE, MONTH, UTC_OFFSET, YEAR, DateTime, clock_of, date_of,
    day_number, epoch_microseconds, from_epoch_microseconds, instant_key, is_valid, offset_seconds,
    pack_date, second_of_day, shifted, unpack,
)
from fastmr.core._memory cimport Buffer
from fastmr.core._py_values cimport value_from
from fastmr.core._to_text cimport MAX_SCALAR, write_scalar
from fastmr.functions._arithmetic cimport Partial
from fastmr.functions._divisor cimport Divisor, divisor_of, floor_remainder
from fastmr.functions._weeks cimport weekday

cdef enum:
    MILLION = 1_000_000
    CACHED_DAYS = 1 << 15  # about 90 years


@cython.final
cdef class Truncate(Elementwise):
    """The start of a time's year, month, day, hour or minute, by its clock."""

    cdef int64_t kept_bits, first_bits

    def __init__(self, Column time, type, unit):
        Step.__init__(self, [time], [type])
        cdef int shift = {"year": YEAR, "month": MONTH, "day": DAY, "hour": HOUR,
                          "minute": MINUTE}[unit]
        self.kept_bits = -(1LL << shift)
        self.first_bits = pack_date(0, 1, 1) & ~self.kept_bits

    cdef int compute(self, Batch batch, Cell* out) except -1 nogil:
        set_bits(self.args[0].cells, batch.count, self.kept_bits, self.first_bits, out)
        keep_offsets(self, batch.count)
        return 0


cdef inline void keep_offsets(Step step, size_t count) noexcept nogil:
    if step.args[0].kind == step.outs[0].kind == TIME:
        memcpy(step.outs[0].lengths, step.args[0].lengths, count * sizeof(uint32_t))


cdef vectorized set_bits(const Cell* times, size_t count, int64_t kept, int64_t added,
                         Cell* out) noexcept nogil:
    cdef size_t row
    for row in range(count):
        out[row].integer = times[row].integer & kept | added


@cython.final
cdef class Floor(Partial):
    """The start of a time's interval, by its clock. One starts `origin` after the start of 1970.

    Both that and `step` are microseconds.
    """

    cdef Divisor step
    cdef int64_t origin
    cdef bint is_within_day  # whole seconds, that divide a day

    def __init__(self, inputs, type, problem, int64_t step, int64_t origin):
        Partial.__init__(self, inputs, type, problem)
        self.step, self.origin = divisor_of(step), origin
        self.is_within_day = step % MILLION == 0 and DAY_SECONDS % (step // MILLION) == 0

    cdef int attempt(self, size_t count, Cell* out, uint8_t* failed) except -1 nogil:
        cdef const Cell* times = self.args[0].cells
        cdef int64_t clock
        cdef size_t row
        keep_offsets(self, count)
        if self.is_within_day:
            floor_clocks(times, count, self.step.value // MILLION, out)
            return 0
        for row in range(count):
            clock = epoch_microseconds(times[row].integer)
            clock -= floor_remainder(clock - self.origin, self.step)
            failed[row] = clock < epoch_microseconds(pack_date(1, 1, 1))
            out[row].integer = 0 if failed[row] else from_epoch_microseconds(clock)
        return 0


cdef vectorized floor_clocks(const Cell* times, size_t count, int32_t step,
                             Cell* out) noexcept nogil:
    """Vector units divide only floats, whose quotient is near enough to truncate rightly."""
    cdef int32_t second
    cdef size_t row
    for row in range(count):
        second = second_of_day(unpack(times[row].integer))
        second = <int32_t>(<float>second / <float>step) * step
        out[row].integer = times[row].integer & -(1LL << DAY) | clock_of(second)


cdef struct Delta:  # as in a timedelta, only the days may be negative
    int32_t days
    uint32_t seconds, microseconds


@cython.final
cdef class Shift(Partial):
    """A date or a time that is a timedelta later, at the same offset."""

    cdef Delta delta

    def __init__(self, inputs, type, problem, delta):
        Partial.__init__(self, inputs, type, problem)
        self.delta = Delta(delta.days, delta.seconds, delta.microseconds)

    cdef int attempt(self, size_t count, Cell* out, uint8_t* failed) except -1 nogil:
        keep_offsets(self, count)
        add_delta(self.args[0].cells, count, self.delta, out, failed)
        return 0


cdef vectorized add_delta(const Cell* times, size_t count, Delta delta, Cell* out,
                          uint8_t* failed) noexcept nogil:
    cdef uint32_t days[BATCH]
    cdef uint32_t first = day_number(unpack(pack_date(1, 1, 1)))
    cdef uint32_t last = day_number(unpack(pack_date(9999, 12, 31)))
    cdef uint32_t microsecond, second, carry
    cdef DateTime m
    cdef size_t row
    for row in range(count):
        m = unpack(times[row].integer)
        microsecond = m.microsecond + delta.microseconds
        carry = microsecond >= MILLION
        microsecond -= carry * MILLION
        second = second_of_day(m) + delta.seconds + carry
        carry = second >= DAY_SECONDS
        days[row] = day_number(m) + delta.days + carry
        out[row].integer = clock_of(second - carry * DAY_SECONDS) | microsecond
    for row in range(count):
        out[row].integer |= date_of(min(days[row], last))
    for row in range(count):
        failed[row] = days[row] - first > last - first


@cython.final
cdef class Weekday(Elementwise):
    def __init__(self, Column time, type):
        Step.__init__(self, [time], [type])

    cdef int compute(self, Batch batch, Cell* out) except -1 nogil:
        weekdays(self.args[0].cells, batch.count, out)
        return 0


cdef vectorized weekdays(const Cell* times, size_t count, Cell* out) noexcept nogil:
    cdef size_t row
    for row in range(count):
        out[row].integer = weekday(unpack(times[row].integer))


@cython.final
cdef class Elapsed(Elementwise):
    """The seconds from the right time to the left: between instants if both have an offset."""

    def __init__(self, Column left, Column right, type):
        Step.__init__(self, [left, right], [type])

    cdef int compute(self, Batch batch, Cell* out) except -1 nogil:
        cdef const Vector* left = self.args[0]
        cdef const Vector* right = self.args[1]
        cdef int64_t microseconds
        cdef size_t row
        for row in range(batch.count):
            microseconds = (epoch_microseconds(left.cells[row].integer)
                            - epoch_microseconds(right.cells[row].integer))
            if left.kind == right.kind == TIME and left.lengths[row] and right.lengths[row]:
                microseconds -= (<int64_t>left.lengths[row] - right.lengths[row]) * 1000000
            out[row].number = microseconds / 1e6
        return 0


@cython.final
cdef class InstantKey(Elementwise):
    """The integer that stands for each time in a key."""

    def __init__(self, Column time, type):
        Step.__init__(self, [time], [type])

    cdef int compute(self, Batch batch, Cell* out) except -1 nogil:
        cdef const Vector* times = self.args[0]
        cdef uint32_t has_offsets = 0
        cdef size_t row
        plain_keys(times, batch.count, out, &has_offsets)
        for row in range(batch.count if has_offsets and times.kind == TIME else 0):
            out[row].integer = instant_key(times.cells[row].integer, times.lengths[row])
        return 0


cdef vectorized plain_keys(const Vector* times, size_t count, Cell* out,
                           uint32_t* has_offsets) noexcept nogil:
    """The keys that times have without their offsets."""
    cdef uint32_t found = 0
    cdef size_t row
    for row in range(count):
        out[row].integer = instant_key(times.cells[row].integer, 0)
    for row in range(count):
        found |= times.lengths[row]
    has_offsets[0] = found


def instant_key_of(time):
    """What `InstantKey` gives for a Python date or datetime."""
    cdef Value value = value_from(time, TIME)
    return instant_key(value.cell.integer, value.length)


@cython.final
cdef class Offset(Step):
    """The code of each time's offset. That of a missing time is 0, as if it had none."""

    def __init__(self, Column time, type):
        Step.__init__(self, [time], [type])

    cdef int run(self, Batch batch) except -1 nogil:
        cdef const Vector* times = self.args[0]
        cdef Cell* out = self.outs[0].cells
        cdef size_t row
        for row in range(batch.count):
            out[row].integer = times.lengths[row] & <uint32_t>(times.missing[row] - 1)
        return 0


@cython.final
cdef class AtOffset(Elementwise):
    """A time, from what `InstantKey` and `Offset` made of it."""

    def __init__(self, Column key, Column offset, type):
        Step.__init__(self, [key, offset], [type])

    cdef int compute(self, Batch batch, Cell* out) except -1 nogil:
        cdef uint32_t offset
        cdef size_t row
        for row in range(batch.count):
            self.outs[0].lengths[row] = offset = self.args[1].cells[row].integer
            out[row].integer = shifted(self.args[0].cells[row].integer >> 1, offset_seconds(offset))
        return 0


cdef struct ZoneDay:  # a zone's offset on one day, in which it changes once at most
    int32_t tag  # its `day_number`, which is never 0
    int32_t change  # the second from which `after` holds
    int32_t before, after


cdef class ZoneStep(Elementwise):
    """Asks Python for a zone's offsets a day at a time, and remembers them.

    `offsets_on` takes a day's number since 1970, and gives the last three fields of a ZoneDay.
    """

    cdef object offsets_on
    cdef Buffer days

    def __init__(self, Column time, type, offsets_on):
        Step.__init__(self, [time], [type])
        self.offsets_on, self.days = offsets_on, Buffer(CACHED_DAYS * sizeof(ZoneDay))

    cdef inline int64_t offset_at(self, int64_t time) except? -1 nogil:
        cdef DateTime m = unpack(time)
        cdef int32_t tag = day_number(m)
        cdef ZoneDay* day = <ZoneDay*>self.days.data + tag % CACHED_DAYS
        if day.tag != tag:
            with gil:
                day.change, day.before, day.after = self.offsets_on(tag - EPOCH)
            day.tag = tag
        return day.before if <int32_t>second_of_day(m) < day.change else day.after


@cython.final
cdef class Localize(ZoneStep):
    """Gives a time that has no offset the one that a zone has at that clock."""

    cdef int compute(self, Batch batch, Cell* out) except -1 nogil:
        cdef const Vector* times = self.args[0]
        cdef uint32_t offset
        cdef size_t row
        for row in range(batch.count):
            out[row], offset = times.cells[row], times.lengths[row] if times.kind == TIME else 0
            if not (offset or times.missing[row]):
                offset = UTC_OFFSET + self.offset_at(out[row].integer)
            self.outs[0].lengths[row] = offset
        return 0


@cython.final
cdef class InZone(ZoneStep):
    """Moves each instant to a zone's clock. A time that has no offset is a bad record."""

    cdef object problem

    def __init__(self, time, type, offsets_on, problem):
        ZoneStep.__init__(self, time, type, offsets_on)
        self.problem = problem

    cdef int compute(self, Batch batch, Cell* out) except -1 nogil:
        cdef uint8_t text[MAX_SCALAR]
        cdef Value time
        cdef size_t row
        for row in range(batch.count):
            time = value_at(self.args[0], row)
            if not time.missing and not (time.length and self.move(&time)):
                batch.reject(row, self.problem, text, write_scalar(text, TIME, time) - text)
            set_value(self.outs[0], row, time)
        return 0

    cdef int move(self, Value* time) except -1 nogil:
        """Return false if the new clock is outside the calendar."""
        cdef int64_t utc = shifted(time.cell.integer, -offset_seconds(time.length))
        cdef int64_t seconds = self.offset_at(utc), clock = shifted(utc, seconds)
        if not is_valid(unpack(clock)):
            return False
        time.cell.integer, time.length = clock, UTC_OFFSET + seconds
        return True


@cython.final
cdef class DropOffset(Elementwise):
    def __init__(self, Column time, type):
        Step.__init__(self, [time], [type])

    cdef int compute(self, Batch batch, Cell* out) except -1 nogil:
        memcpy(out, self.args[0].cells, batch.count * sizeof(Cell))
        return 0
