"""The steps that give `Schema.position`: a record's offset in its source, from that one's base."""

cimport cython
from libc.stdint cimport uint64_t

from fastmr.core._batch cimport Batch, Cell, Column, Step
from fastmr.core._bits cimport GOLDEN_RATIO
from fastmr.formats.text._text_reader cimport TextReader

from fastmr.core.types import INTEGER


cpdef uint64_t position_of(uint64_t source_number, uint64_t offset):
    """Multiples of the golden ratio stay far apart: by over 2**42 for a million sources."""
    return source_number * GOLDEN_RATIO + offset


@cython.final
cdef class TextPosition(Step):
    """The offset is in bytes. `records` must point into the reader's window."""

    cdef TextReader reader

    def __init__(self, TextReader reader, Column records):
        Step.__init__(self, [records], [INTEGER])
        self.reader = reader

    cdef int run(self, Batch batch) except -1 nogil:
        cdef const Cell* records = self.args[0].cells
        cdef uint64_t shift = self.reader.window_position - <uint64_t>self.reader.text
        cdef size_t row
        for row in range(batch.count):
            self.outs[0].cells[row].integer = shift + <uint64_t>records[row].text
        return 0


@cython.final
cdef class RowPosition(Step):
    """The offset is in rows."""

    cdef uint64_t shift  # from an ordinal to a position

    def __init__(self, type=INTEGER):
        Step.__init__(self, (), [type])

    def begin(self, uint64_t source_number, uint64_t first_row, uint64_t first_ordinal):
        self.shift = position_of(source_number, first_row) - first_ordinal

    cdef int run(self, Batch batch) except -1 nogil:
        cdef size_t row
        for row in range(batch.count):
            self.outs[0].cells[row].integer = self.shift + batch.first_ordinal + batch.origin[row]
        return 0
