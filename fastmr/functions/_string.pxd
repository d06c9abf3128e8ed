from libc.stdint cimport uint64_t

from fastmr.core._batch cimport Batch, Step
from fastmr.core._bits cimport Span, load, low_bytes, repeat
from fastmr.core._memory cimport Arena

cdef enum:
    LONGEST = 1 << 30  # bytes of a text that is made, since rows have 32-bit lengths


cdef class TextStep(Step):
    cdef Arena texts

    cdef int apply(self, Batch batch, Span* text, size_t row) except -1 nogil


cdef inline bint is_ascii(Span text) noexcept nogil:
    """It has no branch that the length of a short text decides."""
    cdef uint64_t bits = 0
    while text.start + 16 < text.end:
        bits |= load(text.start) | load(text.start + 8)
        text.start += 16
    cdef size_t length = text.end - text.start
    bits |= load(text.start) & low_bytes(length)
    return not (bits | load(text.start + 8) & low_bytes(length - min(length, 8))) & repeat(0x80)
