cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t

from fastmr.core._batch cimport Cell, Column, Reader, Vector
from fastmr.core._bits cimport Span
from fastmr.core._memory cimport Arena, Buffer, ObjectArray


@cython.final
cdef class Cursor:
    # The arrays of an ArrayData, or NULL for those that it lacks.
    cdef const Cell* values
    cdef const uint8_t* missing
    cdef const uint32_t* utc_offsets
    cdef const int64_t* indices
    cdef const Span* buffers
    cdef Span text
    cdef const uint8_t* values_end

    cdef list borrowed
    cdef Buffer spans
    cdef Arena copies  # of the batch's texts that have no padding where they lie
    cdef Span copied  # the last of those, where it lies
    cdef const uint8_t* copy

    cdef bint has_items  # else a list is missing, or is encoded as a text
    cdef Cursor items
    cdef Column taken  # some of the items
    cdef Buffer lists  # of the batch, encoded

    cdef Span borrow(self, object array)
    cdef int fill(self, Vector* out, size_t start, size_t count) except -1 nogil
    cdef int fill_texts(self, Vector* out, size_t start, size_t count) except -1 nogil
    cdef int fill_lists(self, Vector* out, size_t start, size_t count) except -1 nogil
    cdef void fill_fixed(self, Vector* out, size_t start, size_t count) noexcept nogil
    cdef const uint8_t* padded(self, Span text) except NULL nogil


cdef class ArrayReader(Reader):
    cdef ObjectArray cursors
    cdef size_t next, end  # the rows that are still to be pushed
