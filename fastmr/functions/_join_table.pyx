"""The hash table of a join's build side. Threads fill it together, and then only read it.

Its rows lie in one buffer, and those of a key follow each other. Only the first has the key: the
others have REPEAT for its length. A slot holds the first one's offset under the low bits of its
hash. There are no pointers, so the same bytes serve in another process.
"""

cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from fastmr.core._batch cimport (
    BATCH, Batch, Column, Step, Vector, clear_missing, set_missing, set_text, span_at,
)
from fastmr.core._bits cimport (
    GOLDEN_RATIO, Span, are_equal, bucket_of, hash_bytes, multiply_mix, prefetch, unlikely,
    vectorized,
)
from fastmr.core._expand cimport Expand
from fastmr.core._memory cimport Buffer
from fastmr.core._row_encoding cimport HEADER, key_length, put_header, value_length, value_of


cdef extern from * nogil:
    bint compare_and_swap "__sync_bool_compare_and_swap" (uint64_t*, uint64_t, uint64_t)
    const uint32_t REPEAT "UINT32_MAX"
    const uint64_t OFFSET_MASK "0xFFFFFFFFFFULL"


cdef enum:
    OFFSET_BITS = 40
    SLOTS_PER_ROW = 3  # in a sparse table, most probes end at their first slot
    LEAST_SLOTS = 1024
    GAP = 8  # zero bytes before each run of rows: they end the last run, and no offset is zero

MOST_ROWS = 2**32 // SLOTS_PER_ROW - LEAST_SLOTS


def table_size(size_t rows, size_t size, size_t runs):
    """The bytes of a table for so many stored rows, of this size in all."""
    return slot_count(rows) * sizeof(uint64_t) + size + runs * GAP


cdef size_t slot_count(size_t rows) noexcept:
    return SLOTS_PER_ROW * rows + LEAST_SLOTS


@cython.final
cdef class JoinTable:
    """Has room for `rows` rows of `size` bytes in all, which come in so many `runs`."""

    cdef Buffer slots, rows
    cdef size_t capacity  # slots
    cdef uint64_t seed
    cdef readonly bint has_repeats
    cdef readonly size_t longest  # of its values

    def __cinit__(self, size_t rows, size_t size, size_t runs, uint64_t seed):
        self.capacity, self.seed = slot_count(rows), seed
        self.slots, self.rows = Buffer(self.capacity * sizeof(uint64_t)), Buffer(size + runs * GAP)
        self.slots.size = self.capacity * sizeof(uint64_t)

    def __reduce__(self):
        state = self.slots.array(), self.rows.array(), self.has_repeats, self.longest
        return JoinTable, (0, 0, 0, self.seed), state

    def __setstate__(self, state):
        slots, rows, self.has_repeats, self.longest = state
        self.slots, self.rows = Buffer().assign(slots), Buffer().assign(rows)
        self.capacity = self.slots.size // sizeof(uint64_t)

    cdef inline void insert(self, uint64_t hash, const uint8_t* row) noexcept nogil:
        """Add a key that is not there. Other threads may be adding theirs."""
        cdef uint64_t* slots = <uint64_t*>self.slots.data
        cdef uint64_t entry = hash << OFFSET_BITS | <uint64_t>(row - self.rows.data)
        cdef size_t place = bucket_of(hash, self.capacity)
        while not compare_and_swap(slots + place, 0, entry):
            place = self.after(place)

    cdef inline size_t after(self, size_t place) noexcept nogil:
        return place + 1 if place + 1 < self.capacity else 0

    cdef inline const uint8_t* candidate(self, uint64_t hash, size_t* place) noexcept nogil:
        """Step to the next slot that has the hash's bits, and return its row; or NULL."""
        cdef const uint64_t* slots = <uint64_t*>self.slots.data
        while slots[place[0]] and (slots[place[0]] ^ hash << OFFSET_BITS) > OFFSET_MASK:
            place[0] = self.after(place[0])
        return self.rows.data + (slots[place[0]] & OFFSET_MASK) if slots[place[0]] else NULL


cdef inline bint has_key(const uint8_t* row, Span key) noexcept nogil:
    cdef size_t length = key.end - key.start
    return key_length(row) == length and are_equal(row + HEADER, key.start, length)


cdef inline uint64_t hash_of(Span key, uint64_t seed) noexcept nogil:
    return multiply_mix(hash_bytes(key.start, key.end - key.start, seed), GOLDEN_RATIO)


@cython.final
cdef class FillTable(Step):
    """Adds runs of rows to a table. A key's rows must be neighbours in one run."""

    cdef JoinTable table
    cdef uint8_t* free
    cdef const uint8_t* first  # the row that has the last key, or NULL

    def __init__(self, Column key, Column value, JoinTable table):
        Step.__init__(self, [key, value])
        self.table = table

    def begin(self, size_t size):
        """Take room for a run whose stored rows have `size` bytes. The GIL is the lock."""
        cdef Buffer rows = self.table.rows
        if rows.size + GAP + size > rows.capacity:
            raise OverflowError("more rows than the table was made for")
        self.free, self.first = rows.data + rows.size + GAP, NULL
        rows.size += GAP + size

    cdef int run(self, Batch batch) except -1 nogil:
        cdef size_t row, key_size, value_size
        cdef bint is_repeat
        cdef Span key
        for row in range(batch.count):
            key, value_size = span_at(self.args[0], row), self.args[1].lengths[row]
            is_repeat = self.first != NULL and has_key(self.first, key)
            key_size = 0 if is_repeat else key.end - key.start
            put_header(self.free, REPEAT if is_repeat else key_size, value_size)
            memcpy(self.free + HEADER, key.start, key_size)
            memcpy(self.free + HEADER + key_size, self.args[1].cells[row].text, value_size)
            if not is_repeat:
                self.first = self.free
                self.table.insert(hash_of(key, self.table.seed), self.free)
            elif not self.table.has_repeats:
                self.table.has_repeats = True
            self.free += HEADER + key_size + value_size
            if unlikely(value_size > self.table.longest):
                with gil:
                    self.table.longest = max(self.table.longest, value_size)
        return 0


@cython.final
cdef class Probe(Step):
    """The value of the first row that has each key; missing if none has."""

    cdef JoinTable table

    def __init__(self, Column key, type, JoinTable table):
        Step.__init__(self, [key], [type])
        self.table = table

    cdef int run(self, Batch batch) except -1 nogil:
        clear_missing(self.outs[0])
        probe(self.table, self.args[0], batch.count, self.outs[0])
        return 0


cdef vectorized probe(JoinTable table, const Vector* keys, size_t count,
                      Vector* out) noexcept nogil:
    """Each loop prefetches what the next one reads: first the slots, and then the rows."""
    cdef uint64_t hashes[BATCH]
    cdef size_t places[BATCH]
    cdef const uint8_t* rows[BATCH]
    cdef const uint8_t* row
    cdef size_t i
    for i in range(count):
        hashes[i] = hash_of(span_at(keys, i), table.seed)
        places[i] = bucket_of(hashes[i], table.capacity)
        prefetch(<uint64_t*>table.slots.data + places[i])
    for i in range(count):
        rows[i] = table.candidate(hashes[i], &places[i])
        prefetch(rows[i])
        prefetch(<void*>(<size_t>rows[i] + 48))
    for i in range(count):
        row = rows[i]
        while row and unlikely(not has_key(row, span_at(keys, i))):
            places[i] = table.after(places[i])
            row = table.candidate(hashes[i], &places[i])
        if row:
            set_text(out, i, value_of(row), value_length(row))
        else:
            set_missing(out, i)


@cython.final
cdef class ExpandMatches(Expand):
    """Gives a row for each value of a key, from the first, which `Probe` has found.

    With `keeps_unmatched`, a key that has none gives one row, whose value is missing.
    """

    cdef bint keeps_unmatched

    def __init__(self, Column first, types, bint keeps_unmatched):
        Expand.__init__(self, [first], types)
        self.keeps_unmatched = keeps_unmatched

    cdef int expand(self, size_t parent) except -1 nogil:
        cdef const uint8_t* value = self.args[0].cells[parent].text
        cdef size_t length = self.args[0].lengths[parent]
        if self.args[0].missing[parent]:
            if self.keeps_unmatched:
                set_missing(self.outs[1], self.pending)
                self.emit(0)
            return 0
        while True:
            set_text(self.outs[1], self.pending, value, length)
            if not self.emit(length) or key_length(value + length) != REPEAT:
                return 0
            value, length = value + length + HEADER, value_length(value + length)


@cython.final
cdef class HashBucket(Step):
    """Each key's bucket. A table with the same seed has one bucket's keys in adjacent slots."""

    cdef size_t buckets
    cdef uint64_t seed

    def __init__(self, Column key, type, size_t buckets, uint64_t seed):
        Step.__init__(self, [key], [type])
        self.buckets, self.seed = buckets, seed

    cdef int run(self, Batch batch) except -1 nogil:
        cdef size_t row
        for row in range(batch.count):
            self.outs[0].cells[row].integer = bucket_of(
                hash_of(span_at(self.args[0], row), self.seed), self.buckets)
        return 0
