"""The offset from UTC of each group's first time."""

cimport cython
from libc.stdint cimport INT64_MAX, int64_t, uint8_t, uint64_t

from fastmr.aggregates._base cimport Aggregator
from fastmr.core._batch cimport Cell, Step, Vector


cdef struct Earliest:
    uint64_t precedence  # higher for an earlier row, and zero until one has an offset
    int64_t offset


@cython.final
cdef class FirstOffset(Aggregator):
    """Its columns are the offsets, as _calendar.pxd codes them, and the ordinals."""

    def __init__(self, columns):
        Step.__init__(self, columns)
        self.size, self.takes_raw_rows, self.reads_cells = sizeof(Earliest), True, True

    cdef int update(self, uint8_t** groups, size_t count) except -1 nogil:
        cdef const Cell* offsets = self.args[0].cells
        cdef const Cell* ordinals = self.args[1].cells
        cdef Earliest earliest
        cdef size_t row
        for row in range(count):
            if offsets[row].integer:  # a group's times all have one, or none has
                earliest = Earliest(<uint64_t>(INT64_MAX - ordinals[row].integer) + 1,
                                    offsets[row].integer)
                self.merge(groups[row] + self.offset, <uint8_t*>&earliest)
        return 0

    cdef int merge(self, uint8_t* state, const uint8_t* other) except -1 nogil:
        if (<Earliest*>other).precedence > (<Earliest*>state).precedence:
            (<Earliest*>state)[0] = (<Earliest*>other)[0]
        return 0

    cdef int finish(self, uint8_t** groups, size_t count, Vector* out) except -1 nogil:
        cdef size_t row
        for row in range(count):
            out.cells[row].integer = (<Earliest*>(groups[row] + self.offset)).offset
        return 0
