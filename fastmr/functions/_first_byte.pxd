from libc.stdint cimport uint8_t


cdef extern from "hash.h" nogil:
    size_t first_of "fm_first_of" (const uint8_t*, uint8_t, uint8_t, uint8_t)


cdef inline const uint8_t* first_byte(const uint8_t* next, const uint8_t* end, uint8_t limit,
                                      uint8_t a, uint8_t b) noexcept nogil:
    """The first that is below `limit`, or is a or b; or else `end`."""
    cdef size_t passed = 16
    while passed == 16 and next < end:
        passed = first_of(next, limit, a, b)
        next += passed
    return min(next, end)
