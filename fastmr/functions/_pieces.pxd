from libc.stdint cimport uint8_t

from fastmr.core._batch cimport Column, Vector
from fastmr.core._bits cimport Span


cdef class Pieces:
    cdef Span rest  # of the value
    cdef bint is_done  # whether `take` may not be called: it has met the end, or the value is gone
    cdef size_t size  # at least the bytes of the pieces that were taken last
    cdef Column scratch

    cdef int start(self, const uint8_t* value, size_t length) except -1 nogil
    cdef Py_ssize_t take(self, Vector* out, size_t first, size_t end) except -1 nogil
    cdef Py_ssize_t skip(self, size_t count) except -1 nogil
    cdef int take_at(self, const Vector* values, size_t row, size_t index,
                     Vector* out) except -1 nogil
    cdef Py_ssize_t count(self) except -1 nogil
    cdef int release(self) except -1 nogil


cdef inline int start_at(Pieces pieces, const Vector* values, size_t row) except -1 nogil:
    return pieces.start(values.cells[row].text, values.lengths[row])


cdef inline void reset(Pieces pieces, const uint8_t* value, size_t length) noexcept nogil:
    pieces.rest, pieces.size, pieces.is_done = Span(value, value + length), length, False
