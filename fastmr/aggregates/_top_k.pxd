cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from fastmr._shuffle cimport Shuffler
from fastmr._sort cimport SortEntry
from fastmr.aggregates._base cimport Aggregator, Blob
from fastmr.core._batch cimport Vector
from fastmr.core._bits cimport Span, compare_bytes, load32
from fastmr.core._memory cimport Arena, BorrowedBytes, Buffer
from fastmr.core._row_encoding cimport HEADER, Encode, row_size, value_of

cdef enum:
    # An entry is a row. Its key is its rank, lowest best. Its value is its rank prefix, the length
    # of its identity, its identity, and its payload. These are offsets in the value.
    IDENTITY_LENGTH = 8
    IDENTITY = 12


cdef struct Candidates:
    Blob entries
    uint64_t threshold  # no row of lower rank_prefix can be among the best
    uint32_t count
    uint32_t settled  # the count after the last pruning


@cython.final
cdef class TopK(Aggregator):
    cdef Encode rank, identity, payload
    cdef size_t k
    cdef bint expands
    cdef Buffer items, spare, slots  # scratch
    cdef Arena lists  # of the batch that was finished last
    cdef Shuffler spilled  # takes the entries of a group that has outgrown its table
    cdef BorrowedBytes loaded  # that group's result, or its next block, once it is read back

    cdef size_t list_contenders(self, uint8_t** groups, size_t count, uint32_t* rows,
                                uint64_t* prefixes) noexcept nogil
    cdef size_t drop_outranked(self, uint8_t** groups, size_t count, uint32_t* rows,
                               uint64_t* prefixes) noexcept nogil
    cdef int admit(self, Candidates* candidates, size_t row, uint64_t rank_prefix) except -1 nogil
    cdef int insert(self, Candidates* candidates, const uint8_t* entry) except -1 nogil
    cdef bint is_in_order(self) noexcept nogil
    cdef int prune_if_due(self, Candidates* candidates) except -1 nogil
    cdef int prune(self, Candidates* candidates) except -1 nogil
    cdef Py_ssize_t keep_distinct(self, SortEntry* items, size_t count) except -1 nogil
    cdef int finish_list(self, Span entries, Vector* out, size_t row) except -1 nogil
    cdef int settle(self, Candidates* candidates) except -1 nogil
    cdef int spill_by_identity(self, const uint8_t* entry) except -1 nogil


cdef inline Span rank_of(const uint8_t* entry) noexcept nogil:
    return Span(entry + HEADER, value_of(entry))


cdef inline Span identity_of(const uint8_t* entry) noexcept nogil:
    cdef const uint8_t* start = value_of(entry) + IDENTITY
    return Span(start, start + load32(value_of(entry) + IDENTITY_LENGTH))


cdef inline Span payload_of(const uint8_t* entry) noexcept nogil:
    return Span(identity_of(entry).end, entry + row_size(entry))


cdef inline bint is_same(Span a, Span b) noexcept nogil:
    return compare_bytes(a.start, a.end - a.start, b.start, b.end - b.start) == 0
