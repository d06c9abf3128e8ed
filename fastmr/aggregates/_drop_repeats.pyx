"""Where only each key's first row counts, the others need not reach the shuffle."""

cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from fastmr.aggregates._seen_keys cimport (
    ACQUIRE, RELEASE, SeenKeys, load_shared, store_shared,
)
from fastmr.core._batch cimport BATCH, Batch, Column, Step, Vector, set_text
from fastmr.core._hash_table cimport HashTable
from fastmr.core._memory cimport Arena, allocate
from fastmr.core._row_encoding cimport HEADER, put_header

cdef enum:
    TRIAL = 1 << 19  # rows, after which it stops if it drops too few
    ROWS_PER_DROP = 64  # at most


@cython.final
cdef class DropRepeats(Step):
    """Drops a row if any task has let an earlier one with its key through. It may miss some.

    `seen` is shared. Its rows are copies of keys, up to `room` bytes from each task. The word
    before each is the ordinal of a row that went through, which stays true whoever writes it last.
    """

    cdef SeenKeys seen
    cdef HashTable hasher
    cdef Arena copies
    cdef size_t room
    cdef uint64_t rows_seen, rows_dropped

    def __init__(self, Column keys, SeenKeys seen, size_t room, uint64_t seed):
        Step.__init__(self, [keys])
        self.seen, self.room = seen, room
        self.hasher, self.copies = HashTable(0, 1, seed), Arena()
        seen.hold(self.copies)

    cdef int run(self, Batch batch) except -1 nogil:
        cdef const uint8_t* stored[BATCH]
        cdef uint32_t new[BATCH + 16]
        cdef size_t i, new_count
        if self.rows_seen > TRIAL and self.rows_dropped < self.rows_seen // ROWS_PER_DROP:
            return 0
        self.hasher.hash(self.args[0], batch.count)
        new_count = self.seen.list_new(self.args[0], self.hasher.hashes, batch.count, new, stored)
        for i in range(new_count):
            stored[new[i]] = NULL
        self.drop_later_rows(batch, stored)
        return self.remember(batch, new, new_count) if self.copies.used < self.room else 0

    cdef void drop_later_rows(self, Batch batch, const uint8_t** stored) noexcept nogil:
        cdef size_t row, dropped = 0
        cdef uint64_t ordinal
        cdef uint64_t* first
        for row in range(batch.count):
            if stored[row]:
                ordinal, first = batch.first_ordinal + batch.origin[row], <uint64_t*>stored[row] - 1
                if load_shared(first, ACQUIRE) > ordinal:
                    store_shared(first, ordinal, RELEASE)
                else:
                    batch.dropped[row], dropped = True, dropped + 1
        batch.has_dropped = dropped > 0
        self.rows_seen += batch.count
        self.rows_dropped += dropped

    cdef int remember(self, Batch batch, const uint32_t* rows, size_t count) except -1 nogil:
        cdef const Vector* keys = self.args[0]
        cdef Vector copied
        cdef size_t i, row, length
        cdef uint64_t* first
        cdef uint8_t* key
        for i in range(count):
            row, length = rows[i], keys.lengths[rows[i]]
            first = <uint64_t*>allocate(self.copies, sizeof(uint64_t) + HEADER + length)
            first[0] = batch.first_ordinal + batch.origin[row]
            key = put_header(<uint8_t*>(first + 1), length, 0)
            memcpy(key, keys.cells[row].text, length)
            set_text(&copied, row, key, length)
        self.seen.add_rows(&copied, self.hasher.hashes, rows, count)
        return 0
