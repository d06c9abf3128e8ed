cimport cython
from libc.stdint cimport uint8_t, uint32_t

from fastmr.core._batch cimport Vector
from fastmr.core._memory cimport Buffer, ObjectArray


@cython.final
cdef class RawRows:
    cdef ObjectArray aggregators
    cdef Buffer inputs  # their vectors: first those whose values a row holds
    cdef size_t width, input_count  # of those first, and of all
    cdef bint has_texts
    cdef Buffer packed

    cdef int pack(self, const uint32_t* rows, size_t count, Vector* out) except -1 nogil
    cdef int pack_words(self, const uint32_t* rows, size_t count, Vector* out) except -1 nogil
    cdef int pack_whole(self, const uint32_t* rows, size_t count, Vector* out) except -1 nogil
    cdef uint8_t* pack_row(self, size_t row, uint8_t* start) noexcept nogil
    cdef int update(self, const Vector* values, uint8_t** groups, const uint32_t* rows,
                    size_t count) except -1 nogil
    cdef void unpack_rest(self, const uint8_t* value, size_t row) noexcept nogil


cdef RawRows raw_rows(aggregators, size_t state_size)


cdef inline bint is_raw(size_t size, size_t state_size) noexcept nogil:
    """Whether a stored value of this size is a raw row. Stored states have an even one."""
    return (size < state_size) | size & 1
