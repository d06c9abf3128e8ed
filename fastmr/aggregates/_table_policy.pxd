cimport cython
from libc.stdint cimport uint8_t, uint64_t

from fastmr.core._hash_table cimport HashTable

cdef enum:
    WINDOW = 1 << 16  # rows over which a rate is taken
    MARKS = 1 << 14


@cython.final
cdef class TablePolicy:
    cdef HashTable table
    cdef uint64_t rows_seen
    cdef uint64_t bypass_until  # a value of `rows_seen`
    cdef double early_repeats  # for each key, when the table was last a quarter full

    # Since the table was last empty.
    cdef uint64_t rows_in_table
    cdef uint64_t followers  # those of them that a bypass would have folded into a streak
    cdef uint64_t window_rows, window_hits

    # Of the keys that it did not take.
    cdef uint64_t refused
    cdef uint8_t marks[MARKS]
    cdef size_t marked
    cdef bint has_cycle

    cdef void count(self, size_t rows, size_t hits) noexcept nogil
    cdef bint should_grow(self) noexcept nogil
    cdef double repeats_per_key(self) noexcept nogil
    cdef bint is_stale(self, size_t rows, size_t hits) noexcept nogil
    cdef void give_up_unless_paid(self) noexcept nogil
    cdef bint finds_cycle(self, size_t count, size_t most_keys) noexcept nogil
    cdef void clear(self) noexcept nogil
