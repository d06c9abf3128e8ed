"""When a hash table should grow, start afresh or be bypassed, going by how its keys repeat.

These choices change only the speed: whatever a table misses is merged after the shuffle.
"""

cimport cython
from libc.math cimport log1p
from libc.stdint cimport UINT64_MAX, uint64_t

from fastmr.core._bits cimport unlikely
from fastmr.core._hash_table cimport HashTable

cdef enum:
    ROWS_TO_GROW = 3  # for each key, which repay a table that the cache does not hold
    BACKOFF = 2  # a bypass lasts until so many times the rows so far have come,
    RETRY_COST = 8  # and so many more for each row that the table took in vain
    KEYS_PER_SAMPLE = 256

cdef double MIN_HIT_RATE = 0.25  # for a full table to keep its keys
cdef double MIN_REPEATS = 0.5  # for each key, for a partial aggregation to pay
cdef double MIN_RISE = 1.03  # in the repeats for each key as the keys double, which is not chance


@cython.final
cdef class TablePolicy:
    def __cinit__(self, HashTable table):
        self.table = table

    cdef void count(self, size_t rows, size_t hits) noexcept nogil:
        """Count a batch's rows, and those of them that the table took."""
        self.rows_seen += rows
        self.rows_in_table += hits
        if self.table.count <= self.table.capacity // 4:
            self.early_repeats = self.repeats_per_key()

    cdef bint should_grow(self) noexcept nogil:
        """Whether the input has had several rows for each of its keys, by the birthday estimate.

        Repeats that do not rise as the table first fills may be a hot key's, which it has already.
        """
        cdef double repeats = self.repeats_per_key()
        if self.rows_in_table == self.rows_seen and repeats <= MIN_RISE * self.early_repeats:
            return False
        return self.has_cycle or ROWS_TO_GROW * self.table.count < 2 * repeats * self.rows_seen

    cdef inline double repeats_per_key(self) noexcept nogil:
        return <double>(self.rows_in_table - self.followers) / max(self.table.count, 1) - 1

    cdef bint is_stale(self, size_t rows, size_t hits) noexcept nogil:
        """Count a full table's batch. At the end of a window, tell whether too few rows hit."""
        self.window_rows += rows
        self.window_hits += hits
        if self.window_rows < WINDOW:
            return False
        cdef bint is_stale = self.window_hits < self.window_rows * MIN_HIT_RATE
        self.window_rows = self.window_hits = 0
        return is_stale

    cdef void give_up_unless_paid(self) noexcept nogil:
        """If the table's keys had few repeats, later rows bypass it.

        The pause at least doubles each time, so distinct keys cost O(log n) retries.
        """
        if self.repeats_per_key() < MIN_REPEATS:
            self.bypass_until = BACKOFF * self.rows_seen + RETRY_COST * self.rows_in_table

    cdef bint finds_cycle(self, size_t count, size_t most_keys) noexcept nogil:
        """Count the table's `hashes` as refused, and tell, once, if a larger one would have paid.

        The keys are estimated by linear counting, on a sample that their hashes choose.
        """
        cdef const uint64_t* hashes = self.table.hashes
        cdef size_t row, place
        if self.has_cycle or self.bypass_until == UINT64_MAX:
            return False
        for row in range(count):
            if unlikely(hashes[row] % KEYS_PER_SAMPLE == 0):
                place = hashes[row] // KEYS_PER_SAMPLE % MARKS
                self.marked += not self.marks[place]
                self.marks[place] = True
        self.refused += count
        cdef double keys = -log1p(-<double>self.marked / MARKS) * MARKS * KEYS_PER_SAMPLE
        if self.refused > max(ROWS_TO_GROW * keys, WINDOW) and keys < most_keys:
            self.has_cycle, self.bypass_until = True, 0
        return self.has_cycle

    cdef void clear(self) noexcept nogil:
        self.rows_in_table = self.followers = self.window_rows = self.window_hits = 0
