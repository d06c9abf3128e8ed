cimport cython
from libc.stdint cimport uint32_t, uint64_t

from fastmr.core._batch cimport Column, Reader, Vector
from fastmr.core._memory cimport ObjectArray


@cython.final
cdef class Shape:
    cdef Column column  # the value; or with parts, which of the two it is; or None
    cdef ObjectArray parts  # of a tuple or a choice
    cdef bint is_pickle  # whether the column has the value's pickle


cdef class Half:
    cdef Vector** outs
    cdef size_t size  # of the text that it holds

    cdef int put(self, size_t row, object item) except -1
    cdef int take(self, size_t row, Shape shape, const uint32_t* rows,
                  size_t count) except -1 nogil
    cdef void end_batch(self, size_t count) noexcept nogil
    cdef list seen(self)


@cython.final
cdef class PairReader(Reader):
    cdef Half keys, values
    cdef size_t count  # of the pairs that wait to be pushed
    cdef bint needs_numbers
    cdef bint has_gil  # whether the caller of `take` does

    cdef int add(self, object pair) except -1
    cdef int take(self, Shape key, Shape value, const uint32_t* rows, size_t count) except -1 nogil
    cdef int push_without_gil(self) except -1 with gil
    cdef int push_pending(self) except -1 nogil
