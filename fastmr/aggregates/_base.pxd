from libc.stdint cimport uint8_t, uint32_t

from fastmr.core._batch cimport Step, Vector
from fastmr.core._memory cimport Arena


cdef struct Blob:
    # The part of a state that varies in size. It comes first in the state, if there is one.
    uint8_t* data
    uint32_t size, capacity


cdef class Aggregator(Step):
    cdef size_t size  # of its state, which starts as zeros; a multiple of 8
    cdef bint has_blob
    cdef bint keeps_every_row  # in its blob, so holding a partial state longer saves nothing
    cdef bint takes_raw_rows  # it needs no more of a row than its inputs' values
    cdef bint reads_cells  # of those inputs, and not only whether they are missing
    cdef size_t offset  # of its state among a group's
    cdef Arena arena  # for blobs

    cdef int update(self, uint8_t** groups, size_t count) except -1 nogil
    cdef int update_one(self, uint8_t** groups, size_t count) except -1 nogil
    cdef int merge(self, uint8_t* state, const uint8_t* other) except -1 nogil
    cdef int merge_all(self, uint8_t** groups, const uint8_t* others, size_t stride,
                       size_t count) except -1 nogil
    cdef int finish(self, uint8_t** groups, size_t count, Vector* out) except -1 nogil
    cdef void take_piece(self, uint8_t* state, uint8_t* piece, size_t size) noexcept nogil
    cdef int spill(self, uint8_t* state) except -1 nogil
    cdef uint8_t* extend(self, Blob* blob, size_t extra) except NULL nogil


cdef int fail(const char* reason) except -1 with gil
cdef size_t count_present(const Vector* values, size_t count) noexcept nogil
