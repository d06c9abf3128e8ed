"""Exact quantiles. A group keeps its values, as unsigned words that order as they do."""

cimport cython
from libc.math cimport NAN, isfinite, isnan
from libc.stdint cimport INT64_MIN, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from fastmr.aggregates._base cimport Aggregator, Blob
from fastmr.aggregates._select cimport select
from fastmr.core._batch cimport (
    NUMBER, Batch, Cell, Column, Elementwise, Step, Vector, set_missing, set_text,
)
from fastmr.core._bits cimport load, store, unlikely
from fastmr.core._memory cimport PADDING, BorrowedBytes, Buffer, scratch
from fastmr.core._row_encoding cimport sortable

cdef enum:
    WORD = 8  # bytes


cdef struct Cut:
    double q
    bint is_median


@cython.final
cdef class Quantiles(Aggregator):
    """Gives a group one float for each of the rising `cuts`, end to end, with NaN for none.

    A cut is a q, and whether it is the median. It lies between two neighbours in the values' order.
    """

    cdef bint is_float
    cdef Buffer cuts, ranks  # for each, a Cut and the rank of its lower neighbour
    cdef size_t cut_count
    cdef Buffer results  # of the batch that was finished last
    # For a group that has outgrown its table.
    cdef object on_block
    cdef Buffer block
    cdef size_t block_size, spilled_count
    cdef BorrowedBytes neighbours  # of each cut, once they are found

    def __init__(self, Column column, cuts):
        cdef Cut cut
        Step.__init__(self, [column])
        self.size, self.has_blob, self.is_float = sizeof(Blob), True, self.args[0].kind == NUMBER
        self.takes_raw_rows = self.reads_cells = self.keeps_every_row = True
        self.cuts, self.cut_count = Buffer(), len(cuts)
        for cut.q, cut.is_median in cuts:
            self.cuts.append(&cut, sizeof(cut))
        self.ranks = Buffer(self.cut_count * sizeof(size_t))
        self.results, self.block = Buffer(), Buffer()

    def spill_to(self, on_block, size_t size):
        """Name the callback that takes a large group's words, in arrays of up to `size` bytes."""
        self.on_block, self.block_size = on_block, (size - PADDING) // WORD * WORD

    def end_spill(self):
        """Hand over the last block, and return the ranks of each cut's two neighbours in turn."""
        if not self.spilled_count:
            return []
        self.hand_over()
        self.find_ranks(self.spilled_count)
        lower = [(<size_t*>self.ranks.data)[i] for i in range(self.cut_count)]
        return [min(rank + step, self.spilled_count - 1) for rank in lower for step in (0, 1)]

    def finish_with(self, neighbours):
        """Give an array of the words that have those ranks."""
        self.neighbours = BorrowedBytes(neighbours)

    cdef int update(self, uint8_t** groups, size_t count) except -1 nogil:
        cdef const Vector* values = self.args[0]
        cdef size_t row, offset = self.offset
        cdef bint is_float = self.is_float
        cdef Blob* words
        for row in range(count):
            if not values.missing[row]:
                words = <Blob*>(groups[row] + offset)
                if unlikely(words.size + WORD > words.capacity):
                    self.extend(words, words.size // 2 + WORD)
                store(words.data + words.size, to_word(values.cells[row], is_float))
                words.size += WORD
        return 0

    cdef int merge(self, uint8_t* state, const uint8_t* other) except -1 nogil:
        cdef const Blob* more = <Blob*>other
        if more.size:
            memcpy(self.extend(<Blob*>state, more.size), more.data, more.size)
            (<Blob*>state).size += more.size
        return 0

    cdef void take_piece(self, uint8_t* state, uint8_t* piece, size_t size) noexcept nogil:
        """It comes from the end."""
        cdef Blob* words = <Blob*>state
        size = min(words.size, size // WORD * WORD + WORD)
        words.size -= size
        (<Blob*>piece)[0] = Blob(words.data + words.size, size, 0)

    cdef int spill(self, uint8_t* state) except -1 nogil:
        cdef Blob* words = <Blob*>state
        cdef size_t size
        self.spilled_count += words.size // WORD
        while words.size:
            if self.block.size == self.block_size:
                self.hand_over()
            if not self.block.size:
                self.block.renew(self.block_size, True)
            size = min(words.size, self.block_size - self.block.size)
            words.size -= size
            self.block.append(words.data + words.size, size)
        return 0

    cdef int hand_over(self) except -1 with gil:
        block, self.block = self.block, Buffer()
        self.on_block(block.array("uint64"))
        return 0

    cdef void find_ranks(self, size_t count) noexcept nogil:
        cdef size_t i
        for i in range(self.cut_count):
            (<size_t*>self.ranks.data)[i] = <size_t>((count - 1) * (<Cut*>self.cuts.data)[i].q)

    cdef int finish(self, uint8_t** groups, size_t count, Vector* out) except -1 nogil:
        cdef size_t row, size = self.cut_count * sizeof(double)
        cdef uint8_t* results = scratch(self.results, count * size)
        for row in range(count):
            set_text(out, row, results + row * size, size)
            if self.spilled_count:
                self.finish_spilled(<double*>(results + row * size))
            else:
                self.finish_held(<Blob*>(groups[row] + self.offset),
                                 <double*>(results + row * size))
        return 0

    cdef void finish_held(self, Blob* blob, double* results) noexcept nogil:
        cdef uint64_t* words = <uint64_t*>blob.data
        cdef const size_t* ranks = <size_t*>self.ranks.data
        cdef size_t i, count = blob.size // WORD
        if count:
            self.find_ranks(count)
            select(words, 0, count, ranks, self.cut_count)
        for i in range(self.cut_count):
            results[i] = NAN if not count else self.interpolate(
                i, count, words[ranks[i]], words[min(ranks[i] + 1, count - 1)])

    cdef void finish_spilled(self, double* results) noexcept nogil:
        cdef const uint64_t* words = <uint64_t*>self.neighbours.data
        cdef size_t i
        for i in range(self.cut_count):
            results[i] = self.interpolate(i, self.spilled_count, words[2 * i], words[2 * i + 1])

    cdef inline double interpolate(self, size_t i, size_t count, uint64_t lower,
                                   uint64_t upper) noexcept nogil:
        """A cut's value, rounded at the same steps as in numpy's `median` and `quantile`."""
        cdef Cut cut = (<Cut*>self.cuts.data)[i]
        cdef double weight = (count - 1) * cut.q - (<size_t*>self.ranks.data)[i]
        cdef double low = from_word(lower, self.is_float), high = from_word(upper, self.is_float)
        cdef double result, gap = high - low if self.is_float else upper - lower
        if not weight or lower == upper:
            return low
        if cut.is_median:
            result = (low + high) / 2
        else:
            result = low + gap * weight if weight < 0.5 else high - gap * (1 - weight)
        return result if isfinite(result) else low * (1 - weight) + high * weight


cdef inline uint64_t to_word(Cell value, bint is_float) noexcept nogil:
    if is_float:
        value.number += 0.0  # -0.0 is 0.0
        value.integer = sortable(value.integer)
    return value.integer ^ INT64_MIN


cdef inline double from_word(uint64_t word, bint is_float) noexcept nogil:
    cdef int64_t integer = word ^ INT64_MIN
    cdef Cell value
    value.integer = sortable(integer)
    return value.number if is_float else integer


@cython.final
cdef class NumberAt(Elementwise):
    """One of the floats that `Quantiles` gives."""

    cdef size_t place

    def __init__(self, Column results, type, size_t place):
        Step.__init__(self, [results], [type])
        self.place = place

    cdef int compute(self, Batch batch, Cell* out) except -1 nogil:
        cdef size_t row
        for row in range(batch.count):
            out[row].integer = load(self.args[0].cells[row].text + self.place * sizeof(double))
            if isnan(out[row].number):
                set_missing(self.outs[0], row)
        return 0
