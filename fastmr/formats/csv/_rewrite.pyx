"""Changes some fields of a record, and keeps every other byte."""

cimport cython
from libc.stdint cimport uint8_t, uint32_t

from fastmr.core._batch cimport Batch, Cell, Elementwise, Step, span_at
from fastmr.core._bits cimport Span, copy_padded
from fastmr.core._memory cimport allocate
from fastmr.formats.csv._cells cimport Syntax, is_quoted, syntax_from, write_cell
from fastmr.functions._string cimport TextStep


@cython.final
cdef class PlaceOf(Elementwise):
    """Where a field lies in its record: its offset, and in the low half its length.

    Unlike the field's address, that holds for a copy of the record too.
    """

    def __init__(self, record, field, type):
        Step.__init__(self, [record, field], [type])

    cdef int compute(self, Batch batch, Cell* out) except -1 nogil:
        cdef size_t row, offset
        for row in range(batch.count):
            offset = self.args[1].cells[row].integer - self.args[0].cells[row].integer
            out[row].integer = offset << 32 | self.args[1].lengths[row]
        return 0


@cython.final
cdef class Rewrite(TextStep):
    """A record with new text for some fields, given as pairs: the field's place, and its text.

    A field keeps its quotes, and gains them if it needs them. A missing text changes nothing.
    """

    cdef Syntax syntax
    cdef object problem

    def __init__(self, record, pairs, type, problem, syntax):
        TextStep.__init__(self, [record, *pairs], type)
        self.syntax, self.problem = syntax_from(syntax), problem

    cdef int apply(self, Batch batch, Span* record, size_t row) except -1 nogil:
        cdef size_t i, next, bound = record.end - record.start
        for i in range(2, self.arg_count, 2):
            bound += 2 * <size_t>self.args[i].lengths[row] + 2
        cdef uint8_t* start = allocate(self.texts, bound)
        cdef uint8_t* out = start
        cdef const uint8_t* done = record.start
        cdef const uint8_t* earliest = record.start
        while True:
            next = self.next_field(row, earliest)
            if not next:
                break
            out = copy_padded(out, done, self.field(next, row).start - done)
            out = self.write_field(batch, out, row, next)
            done = self.field(next, row).end
            earliest = done + 1
        record[0] = Span(start, copy_padded(out, done, record.end - done))
        return 1

    cdef inline Span field(self, size_t arg, size_t row) noexcept nogil:
        cdef size_t place = self.args[arg].cells[row].integer
        cdef const uint8_t* start = self.args[0].cells[row].text + (place >> 32)
        return Span(start, start + <uint32_t>place)

    cdef inline size_t next_field(self, size_t row, const uint8_t* earliest) noexcept nogil:
        """The leftmost field from `earliest` on that has a new text; the last given, if twice."""
        cdef size_t i, best = 0
        for i in range(1, self.arg_count, 2):
            if self.field(i, row).start >= earliest and not self.args[i + 1].missing[row]:
                if not best or self.field(i, row).start <= self.field(best, row).start:
                    best = i
        return best

    cdef uint8_t* write_field(self, Batch batch, uint8_t* out, size_t row,
                              size_t field) except NULL nogil:
        cdef Span old = self.field(field, row), new = span_at(self.args[field + 1], row)
        cdef uint8_t* end = write_cell(&self.syntax, new, is_quoted(&self.syntax, old), out)
        if not end:
            batch.reject(row, self.problem, new.start, new.end - new.start)
        return end if end else out
