"""An index of the rows that a shuffle holds in memory, so that it need not hold them twice.

Workers share it with no lock. It may forget a row, which the reduce task then drops instead,
but it never invents one: every pointer in it is to a whole row, and the bytes are compared.
"""

cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from fastmr.core._allocator cimport populate
from fastmr.core._batch cimport BATCH, Vector
from fastmr.core._bits cimport (
    Span, are_equal, bucket_of, bytes_equal, mask_if, prefetch, prefetch_bytes, trailing_zeros,
    vectorized,
)
from fastmr.core._hash_table cimport HashTable
from fastmr.core._memory cimport PADDING, Buffer
from fastmr.core._row_encoding cimport HEADER, key_length, show_rows
from fastmr.core._simd cimport list_flagged

cdef enum:
    WAYS = 7
    LOOKAHEAD = 96  # rows between prefetching a line and reading it
    LEAST_INDEXED = 32  # bytes of a key, below which sending it again costs less than finding it


cdef struct Line:  # of the cache
    uint64_t tags  # a byte of each row's hash, never zero
    uint64_t rows[WAYS]  # their addresses


cdef inline uint8_t tag_of(uint64_t hash) noexcept nogil:
    return max(<uint8_t>(hash >> 24), 1)


@cython.final
cdef class SeenKeys:
    def __cinit__(self, size_t size):
        self.line_count = min(size // sizeof(Line) + 1, 1ULL << 31)
        self.lines, self.owners = Buffer(self.line_count * sizeof(Line)), []

    cdef int hold(self, object owner) except -1:
        """Keep memory alive, before any of its rows is added."""
        cdef size_t size = self.lines.capacity + PADDING
        self.owners.append(owner)
        if len(self.owners) == 1:
            with nogil:
                populate(self.lines.data, size, size)
        return 0

    cdef Py_ssize_t add(self, Buffer segment, uint64_t seed) except -1 with gil:
        """Index and count the long keys of a finished segment."""
        cdef Span rows = Span(segment.data, segment.data + segment.size)
        cdef HashTable hashed = HashTable(0, 1, seed)
        cdef Vector keys, values
        cdef uint32_t listed[BATCH]
        cdef size_t row, count, long_count, total = 0
        self.hold(segment)
        with nogil:
            while rows.start < rows.end:
                count, long_count = show_rows(&rows, &keys, &values), 0
                for row in range(count):
                    listed[long_count] = row
                    long_count += keys.lengths[row] >= LEAST_INDEXED
                if long_count:
                    hashed.hash(&keys, count)
                    self.add_rows(&keys, hashed.hashes, listed, long_count)
                total += long_count
        return total

    cdef void add_rows(self, const Vector* keys, const uint64_t* hashes, const uint32_t* rows,
                       size_t count) noexcept nogil:
        """Index the listed keys, each of which follows its row's header."""
        cdef Line* lines[BATCH + LOOKAHEAD]
        cdef size_t i, row, way
        cdef uint64_t tags
        for i in range(count):
            lines[i] = <Line*>self.lines.data + bucket_of(hashes[rows[i]], self.line_count)
        prefetch_first(lines, count)
        for i in range(count):
            prefetch(lines[i + LOOKAHEAD])
            row, tags = rows[i], load_shared(&lines[i].tags, ACQUIRE)
            way = trailing_zeros(bytes_equal(tags, 0)) >> 3
            if way < WAYS:
                tags |= <uint64_t>tag_of(hashes[row]) << 8 * way
                store_shared(&lines[i].rows[way], <uint64_t>keys.cells[row].text - HEADER, RELEASE)
                store_shared(&lines[i].tags, tags, RELEASE)

    cdef size_t list_new(self, const Vector* keys, const uint64_t* hashes, size_t count,
                         uint32_t* rows, const uint8_t** stored) noexcept nogil:
        """List and count the rows whose keys are not known here. The others' are in `stored`."""
        cdef Line* lines[BATCH + LOOKAHEAD]
        cdef uint8_t is_tagged[BATCH]
        cdef uint8_t is_new[BATCH]
        cdef size_t row, way
        cdef uint64_t found, address
        for row in range(count):
            lines[row] = <Line*>self.lines.data + bucket_of(hashes[row], self.line_count)
        prefetch_first(lines, count)
        for row in range(count):
            prefetch(lines[row + LOOKAHEAD])
            found = bytes_equal(load_shared(&lines[row].tags, ACQUIRE), tag_of(hashes[row]))
            way = trailing_zeros(found | 1ULL << 8 * WAYS - 1) >> 3
            address = load_shared(&lines[row].rows[way], ACQUIRE)
            stored[row] = <uint8_t*>(address & mask_if(found != 0))
            is_tagged[row], is_new[row] = stored[row] != NULL, True
        compare_stored(keys, stored, rows, list_flagged(is_tagged, count, rows), is_new)
        return list_flagged(is_new, count, rows)


cdef inline void prefetch_first(Line** lines, size_t count) noexcept nogil:
    """Start a loop that prefetches ahead, and give it something to prefetch at its end."""
    cdef size_t i
    for i in range(LOOKAHEAD):
        lines[count + i] = <Line*>lines
        prefetch(lines[i])


cdef vectorized compare_stored(const Vector* keys, const uint8_t** stored, const uint32_t* rows,
                               size_t count, uint8_t* is_new) noexcept nogil:
    cdef size_t i, row, length
    for i in range(count + LOOKAHEAD // 2):
        if i < count:
            prefetch_bytes(stored[rows[i]], HEADER + keys.lengths[rows[i]])
        if i >= LOOKAHEAD // 2:
            row = rows[i - LOOKAHEAD // 2]
            length = keys.lengths[row]
            is_new[row] = not (key_length(stored[row]) == length
                               and are_equal(stored[row] + HEADER, keys.cells[row].text, length))
