"""Counts, and the least and the greatest of values of a fixed size."""

cimport cython
from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t, uint8_t, uint64_t

from fastmr.aggregates._base cimport Aggregator, count_present
from fastmr.core._batch cimport NUMBER, Cell, Step, Value, Vector, set_missing, set_value, value_at
from fastmr.core._bits cimport unlikely
from fastmr.core._row_encoding cimport sortable


@cython.final
cdef class Count(Aggregator):
    """Counts rows or, given a column, its values that are not missing, or that are true."""

    cdef bint counts_true

    def __init__(self, columns, bint counts_true):
        Step.__init__(self, columns)
        self.size, self.counts_true = sizeof(int64_t), counts_true
        self.takes_raw_rows, self.reads_cells = True, counts_true

    cdef int update(self, uint8_t** groups, size_t count) except -1 nogil:
        cdef size_t row, offset = self.offset
        if self.counts_true:
            for row in range(count):
                (<int64_t*>(groups[row] + offset))[0] += self.args[0].cells[row].integer
        elif self.arg_count and self.args[0].has_missing:
            for row in range(count):
                (<int64_t*>(groups[row] + offset))[0] += not self.args[0].missing[row]
        else:
            for row in range(count):
                (<int64_t*>(groups[row] + offset))[0] += 1
        return 0

    cdef int update_one(self, uint8_t** groups, size_t count) except -1 nogil:
        if self.counts_true:
            return self.update(groups, count)
        (<int64_t*>(groups[0] + self.offset))[0] += (
            count_present(self.args[0], count) if self.arg_count else count)
        return 0

    cdef int merge(self, uint8_t* state, const uint8_t* other) except -1 nogil:
        (<int64_t*>state)[0] += (<int64_t*>other)[0]
        return 0

    cdef int finish(self, uint8_t** groups, size_t count, Vector* out) except -1 nogil:
        cdef size_t row
        for row in range(count):
            out.cells[row].integer = (<int64_t*>(groups[row] + self.offset))[0]
        return 0


cdef struct ExtremeState:
    uint64_t rank  # the value, mapped so that higher is better and zero is worst
    uint64_t is_set


@cython.final
cdef class Extreme(Aggregator):
    """The least or the greatest value."""

    cdef uint64_t flip
    cdef bint is_float

    def __init__(self, column, bint is_greatest):
        Step.__init__(self, [column])
        self.size, self.is_float = sizeof(ExtremeState), self.args[0].kind == NUMBER
        self.takes_raw_rows = self.reads_cells = True
        self.flip = <uint64_t>INT64_MIN if is_greatest else <uint64_t>INT64_MAX

    cdef int update(self, uint8_t** groups, size_t count) except -1 nogil:
        cdef const Vector* values = self.args[0]
        cdef size_t row, offset = self.offset
        cdef uint64_t rank, flip = self.flip
        cdef bint is_float = self.is_float, has_missing = values.has_missing
        cdef ExtremeState* state
        for row in range(count):
            if not (has_missing and values.missing[row]):
                rank = values.cells[row].integer
                rank = (<uint64_t>sortable(rank) if is_float else rank) ^ flip
                state = <ExtremeState*>(groups[row] + offset)
                if unlikely(rank >= state.rank):
                    state[0] = ExtremeState(rank, True)
        return 0

    cdef int merge(self, uint8_t* state, const uint8_t* other) except -1 nogil:
        (<ExtremeState*>state).rank = max((<ExtremeState*>state).rank, (<ExtremeState*>other).rank)
        (<ExtremeState*>state).is_set |= (<ExtremeState*>other).is_set
        return 0

    cdef int finish(self, uint8_t** groups, size_t count, Vector* out) except -1 nogil:
        cdef size_t row
        cdef const ExtremeState* state
        cdef int64_t bits
        for row in range(count):
            state = <ExtremeState*>(groups[row] + self.offset)
            bits = state.rank ^ self.flip
            out.cells[row].integer = sortable(bits) if self.is_float else bits
            if not state.is_set:
                set_missing(out, row)
        return 0


cdef struct ArgExtremeState:
    uint64_t rank  # as in ExtremeState, and never zero once it is set
    int64_t ordinal
    Value value


@cython.final
cdef class ArgExtreme(Aggregator):
    """The value of the row with the least or the greatest key, and of those rows the first.

    Its columns are a value of a fixed size, an integer key of 63 bits, and the ordinals.
    """

    cdef uint64_t flip

    def __init__(self, columns, bint is_greatest):
        Step.__init__(self, columns)
        self.size = sizeof(ArgExtremeState)
        self.takes_raw_rows = self.reads_cells = True
        self.flip = <uint64_t>INT64_MIN if is_greatest else <uint64_t>INT64_MAX

    cdef int update(self, uint8_t** groups, size_t count) except -1 nogil:
        cdef const Vector* keys = self.args[1]
        cdef const Cell* ordinals = self.args[2].cells
        cdef size_t row, offset = self.offset
        cdef uint64_t rank, flip = self.flip
        cdef ArgExtremeState* state
        for row in range(count):
            state, rank = <ArgExtremeState*>(groups[row] + offset), keys.cells[row].integer ^ flip
            if unlikely(beats(rank, ordinals[row].integer, state)) and not keys.missing[row]:
                state[0] = ArgExtremeState(rank, ordinals[row].integer, value_at(self.args[0], row))
        return 0

    cdef int merge(self, uint8_t* state, const uint8_t* other) except -1 nogil:
        cdef const ArgExtremeState* more = <ArgExtremeState*>other
        if beats(more.rank, more.ordinal, <ArgExtremeState*>state):
            (<ArgExtremeState*>state)[0] = more[0]
        return 0

    cdef int finish(self, uint8_t** groups, size_t count, Vector* out) except -1 nogil:
        cdef const ArgExtremeState* state
        cdef size_t row
        for row in range(count):
            state = <ArgExtremeState*>(groups[row] + self.offset)
            set_value(out, row, state.value)
            if not state.rank:
                set_missing(out, row)
        return 0


cdef inline bint beats(uint64_t rank, int64_t ordinal, const ArgExtremeState* state) noexcept nogil:
    return (rank > state.rank) | (rank == state.rank) & (ordinal < state.ordinal)
