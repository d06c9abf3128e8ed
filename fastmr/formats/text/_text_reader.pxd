from libc.stdint cimport int32_t, uint8_t, uint64_t

from fastmr.core._batch cimport Reader
from fastmr.core._memory cimport Buffer


cdef struct Census:  # the rare bytes that a text has, so that nothing searches for the others
    bint has_returns
    bint has_nuls
    bint is_ascii
    bint has_wide_leads  # bytes that may start a wide blank or a BOM


cdef class TextReader(Reader):
    # The window: the text that is being parsed, which starts at a record.
    cdef const uint8_t* text
    cdef size_t length
    cdef size_t blocks  # they cover one position more than the text; one of zeros follows
    cdef bint final  # whether a record ends where the window does
    cdef bint starts_anywhere  # whether it may start within a record, as a probe does

    cdef Buffer masks
    cdef uint64_t* breaks  # the last byte of each line ending
    cdef uint64_t* returns  # every CR
    cdef Census census

    cdef Buffer input
    cdef size_t window, limit
    cdef public bint checks_utf8
    cdef readonly uint64_t lines  # before the window, since `begin`
    cdef public uint64_t window_position  # that a record has if it starts where the window does
    cdef readonly size_t part_number  # that `read_parts` is at

    cdef Py_ssize_t consume(self, const uint8_t* text, size_t length, bint final) except -1 nogil
    cdef int look_at(self, const uint8_t* text, size_t length, bint final) except -1 nogil
    cdef uint64_t* mask(self, size_t number) noexcept nogil
    cdef bint match(self, uint8_t a, uint8_t b, uint64_t* out) noexcept nogil
    cdef void match_sequence(self, const uint8_t* sequence, size_t length, uint64_t* out,
                             uint64_t* spare) noexcept nogil
    cdef void find_line_ends(self, uint64_t* out) noexcept nogil
    cdef int32_t* list_room(self, Buffer buffer, const uint64_t* masks) except NULL nogil
    cdef size_t lines_before(self, size_t position) noexcept nogil
    cdef int refuse_long_record(self) except -1 with gil

    # A format supplies these two.
    cdef Py_ssize_t index(self) except -1 nogil
    cdef int emit(self) except -1 nogil


cdef inline uint64_t after(const uint64_t* masks, size_t block) noexcept nogil:
    """The bytes of a block that follow a marked byte. A block of zeros precedes every mask."""
    return masks[block] << 1 | masks[<Py_ssize_t>block - 1] >> 63


cdef inline uint64_t before(const uint64_t* masks, size_t block) noexcept nogil:
    return masks[block] >> 1 | masks[block + 1] << 63


cdef inline bint is_marked(const uint64_t* masks, size_t position) noexcept nogil:
    return masks[position >> 6] >> (position & 63) & 1


cdef inline void mark(uint64_t* masks, size_t position) noexcept nogil:
    masks[position >> 6] |= 1ULL << (position & 63)


cdef inline void unmark(uint64_t* masks, size_t position) noexcept nogil:
    masks[position >> 6] &= ~(1ULL << (position & 63))


cdef inline uint64_t running_xor(uint64_t bits) noexcept nogil:
    """The bits from each odd one that is set, up to the next."""
    bits ^= bits << 1
    bits ^= bits << 2
    bits ^= bits << 4
    bits ^= bits << 8
    bits ^= bits << 16
    return bits ^ bits << 32


cdef inline uint64_t escaped_by(uint64_t escapes, uint64_t* carry) noexcept nogil:
    """The bytes of a block that an escape applies to. `carry` is that bit of the block's first.

    A subtraction borrows along each run of escapes, and so tells whether its length is odd.
    """
    cdef uint64_t odd = 0xAAAAAAAAAAAAAAAAULL, free = escapes & ~carry[0]
    cdef uint64_t pairs = ((free << 1 | odd) - free) ^ odd
    cdef uint64_t escaped = pairs ^ (escapes | carry[0])
    carry[0] = (pairs & escapes) >> 63
    return escaped
