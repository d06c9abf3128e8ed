cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from fastmr.core._batch cimport Vector
from fastmr.core._memory cimport Buffer


cdef extern from * nogil:
    enum:
        ACQUIRE "__ATOMIC_ACQUIRE"
        RELEASE "__ATOMIC_RELEASE"
    uint64_t load_shared "__atomic_load_n" (const uint64_t*, int)
    void store_shared "__atomic_store_n" (uint64_t*, uint64_t, int)


@cython.final
cdef class SeenKeys:
    cdef Buffer lines
    cdef size_t line_count
    cdef list owners  # of the memory that the lines point into

    cdef int hold(self, object owner) except -1
    cdef Py_ssize_t add(self, Buffer segment, uint64_t seed) except -1 with gil
    cdef void add_rows(self, const Vector* keys, const uint64_t* hashes, const uint32_t* rows,
                       size_t count) noexcept nogil
    cdef size_t list_new(self, const Vector* keys, const uint64_t* hashes, size_t count,
                         uint32_t* rows, const uint8_t** stored) noexcept nogil
