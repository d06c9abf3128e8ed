from libc.stdint cimport uint8_t

from fastmr.core._batch cimport Cell, Elementwise


cdef class Partial(Elementwise):
    cdef object problem

    cdef int attempt(self, size_t count, Cell* out, uint8_t* failed) except -1 nogil
    cdef bint is_undefined(self, size_t row) noexcept nogil
