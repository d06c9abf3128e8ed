"""Dates and times as text, by a format that strftime.py has turned into tables."""

cimport cython
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcpy

from fastmr.core._batch cimport (
    TIME, Batch, Column, Step, Vector, clear_missing, set_missing, set_text,
)
from fastmr.core._bits cimport copy_padded
from fastmr.core._calendar cimport UTC_OFFSET, DateTime, date_of, day_number, unpack
from fastmr.core._memory cimport Buffer, scratch
from fastmr.core._to_text cimport MAX_SCALAR, write_offset
from fastmr.functions._weeks cimport day_of_year, weekday


cpdef enum Field:  # of a time. The last three are written out, and have no table
    NOTHING, CENTURY, SHORT_YEAR, MONTH, DAY, HOUR, MINUTE, SECOND, MILLISECOND, MICROSECOND,
    WEEKDAY, DAY_OF_YEAR, SUNDAY_WEEK, MONDAY_WEEK, ISO_CENTURY, ISO_SHORT_YEAR, ISO_WEEK,
    OFFSET, COMPACT_OFFSET, ZONE_NAME


cdef struct Part:
    Field field
    uint32_t table  # its first entry


@cython.final
cdef class FormatTime(Step):
    """Each of `parts` is a field, and a table of the text to write for each of its values."""

    cdef Buffer parts, entries, starts, texts  # `starts` are those of the entries, and their end
    cdef size_t longest

    def __init__(self, Column time, type, parts):
        Step.__init__(self, [time], [type])
        self.parts, self.entries, self.starts, self.texts = Buffer(), Buffer(), Buffer(), Buffer()
        cdef Part part
        cdef bytes entry
        self.starts.append(&self.entries.size, sizeof(size_t))
        for field, table in parts:
            part = Part(field, self.starts.size // sizeof(size_t) - 1)
            self.parts.append(&part, sizeof(Part))
            self.longest += max(map(len, table), default=MAX_SCALAR)
            for entry in table:
                self.entries.append(<char*>entry, len(entry))
                self.starts.append(&self.entries.size, sizeof(size_t))

    cdef int run(self, Batch batch) except -1 nogil:
        cdef const Vector* times = self.args[0]
        cdef uint8_t* out = scratch(self.texts, self.longest * batch.count)
        cdef uint8_t* end
        cdef uint32_t offset
        cdef size_t row
        clear_missing(self.outs[0])
        for row in range(batch.count):
            if times.missing[row]:
                set_missing(self.outs[0], row)
                continue
            offset = times.lengths[row] if times.kind == TIME else 0
            end = self.write(out, unpack(times.cells[row].integer), offset)
            set_text(self.outs[0], row, out, end - out)
            out = end
        return 0

    cdef inline uint8_t* write(self, uint8_t* out, DateTime m, uint32_t offset) noexcept nogil:
        cdef const Part* parts = <Part*>self.parts.data
        cdef const uint8_t* entries = self.entries.data
        cdef const size_t* starts = <size_t*>self.starts.data
        cdef size_t i, entry
        for i in range(self.parts.size // sizeof(Part)):
            if parts[i].field < OFFSET:
                entry = parts[i].table + value_of(parts[i].field, m)
                out = copy_padded(out, entries + starts[entry], starts[entry + 1] - starts[entry])
            elif offset:
                out = write_zone(out, parts[i].field, offset)
        return out


cdef inline unsigned value_of(Field field, DateTime m) noexcept nogil:
    if field == CENTURY:
        return m.year // 100
    elif field == SHORT_YEAR:
        return m.year % 100
    elif field == MONTH:
        return m.month
    elif field == DAY:
        return m.day
    elif field == HOUR:
        return m.hour
    elif field == MINUTE:
        return m.minute
    elif field == SECOND:
        return m.second
    elif field == MILLISECOND:
        return m.microsecond // 1000
    elif field == MICROSECOND:
        return m.microsecond % 1000
    elif field == NOTHING:
        return 0
    return counted_value_of(field, m)


cdef unsigned counted_value_of(Field field, DateTime m) noexcept nogil:
    """A field that takes counting days. ISO's week belongs to the year of its Thursday."""
    if field == WEEKDAY:
        return weekday(m)
    elif field == DAY_OF_YEAR:
        return day_of_year(m) + 1
    elif field == SUNDAY_WEEK:
        return (day_of_year(m) + 7 - (weekday(m) + 1) % 7) // 7
    elif field == MONDAY_WEEK:
        return (day_of_year(m) + 7 - weekday(m)) // 7
    m = unpack(date_of(day_number(m) - weekday(m) + 3))
    if field == ISO_WEEK:
        return day_of_year(m) // 7 + 1
    return m.year // 100 if field == ISO_CENTURY else m.year % 100


cdef uint8_t* write_zone(uint8_t* out, Field field, uint32_t offset) noexcept nogil:
    """`+08:00`, `+0800`, or `UTC+08:00`, which is what Python names a fixed offset."""
    if field == ZONE_NAME:
        memcpy(out, b"UTC", 3)
        return out + 3 if offset == UTC_OFFSET else write_offset(out + 3, offset)
    cdef uint8_t* end = write_offset(out, offset)
    cdef uint8_t* kept = out
    if field == OFFSET:
        return end
    while out < end:
        kept[0] = out[0]
        kept, out = kept + (out[0] != c':'), out + 1
    return kept
