from libc.stdint cimport int32_t, uint8_t, uint64_t

from fastmr.core._bits cimport Span, ascii_lower, load, repeat, trailing_zeros
from fastmr.core._memory cimport Buffer
from fastmr.functions._first_byte cimport first_byte
from fastmr.functions._parse_number cimport non_digits


cdef uint8_t* unescape(Span text, uint8_t* out) noexcept nogil
cdef int32_t code_unit(const uint8_t* escape, const uint8_t* end) noexcept nogil
cdef const uint8_t* end_of_scalar(const uint8_t* next, const uint8_t* end) noexcept nogil
cdef int is_json(Span text, Buffer stack) except -1 nogil


cdef inline const uint8_t* end_of_plain(const uint8_t* next, const uint8_t* end) noexcept nogil:
    """The first quote, backslash or control character, or else `end`."""
    return first_byte(next, end, 0x20, c'"', c'\\')


cdef inline const uint8_t* end_of_number(const uint8_t* next, const uint8_t* end) noexcept nogil:
    if next < end and next[0] == c'-':
        next += 1
    next = next + 1 if next < end and next[0] == c'0' else end_of_digits(next, end)
    if next and next < end and next[0] == c'.':
        next = end_of_digits(next + 1, end)
    if next and next < end and ascii_lower(next[0]) == c'e':
        next = end_of_digits(next + 1 + (next + 1 < end and next[1] in b"+-"), end)
    return next


cdef inline const uint8_t* end_of_digits(const uint8_t* start, const uint8_t* end) noexcept nogil:
    """Of one or more. It takes 16 bytes at a time, so that no branch depends on a usual length."""
    cdef const uint8_t* next = start
    cdef size_t first, count = 16
    while count == 16 and next < end:
        first = leading_digits(load(next))
        count = first + (leading_digits(load(next + 8)) & -(first >> 3))
        next += count
    next = min(next, end)
    return next if next > start else NULL


cdef inline size_t leading_digits(uint64_t word) noexcept nogil:
    cdef uint64_t others = non_digits(word ^ repeat(c'0'))
    return trailing_zeros(others >> 7 | 1ULL << 63) + 1 >> 3
