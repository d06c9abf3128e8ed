from libc.stdint cimport uint8_t

from fastmr.core._bits cimport Span
from fastmr.core._memory cimport Buffer


cdef extern from "hash.h" nogil:
    size_t first_of "fm_first_of" (const uint8_t*, uint8_t, uint8_t, uint8_t)


cdef uint8_t* unescape(Span text, uint8_t* out) noexcept nogil
cdef const uint8_t* end_of_scalar(const uint8_t* next, const uint8_t* end) noexcept nogil
cdef int is_json(Span text, Buffer stack) except -1 nogil


cdef inline const uint8_t* end_of_plain(const uint8_t* next, const uint8_t* end) noexcept nogil:
    """The first quote, backslash or control character, or else `end`."""
    cdef size_t plain = 16
    while plain == 16 and next < end:
        plain = first_of(next, 0x20, c'"', c'\\')
        next += plain
    return min(next, end)
