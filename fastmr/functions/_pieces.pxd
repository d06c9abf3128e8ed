from fastmr.core._batch cimport Column, Vector
from fastmr.core._bits cimport Span


cdef class Pieces:
    cdef Span rest  # of the value
    cdef bint is_done  # whether `take` may not be called: it has met the end, or the value is gone
    cdef size_t size  # at least the bytes of the pieces that were taken last
    cdef Column scratch

    cdef int start(self, Span value) except -1 nogil
    cdef Py_ssize_t take(self, Vector* out, size_t first, size_t end) except -1 nogil
    cdef Py_ssize_t skip(self, size_t count) except -1 nogil
    cdef Py_ssize_t count(self) except -1 nogil
    cdef int release(self) except -1 nogil
