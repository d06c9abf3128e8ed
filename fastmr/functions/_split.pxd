from libc.stdint cimport uint8_t, uint64_t

from fastmr.core._simd cimport Simd
from fastmr.functions._pieces cimport Pieces

cdef enum:
    BLOCK = 64


cdef struct Cuts:
    const uint8_t* block
    uint64_t mask  # those of the block that are still to come


cdef class Splitter(Pieces):
    cdef Cuts cuts
    cdef const Simd* simd
    # What may stand between texts that are cut as one, or None. Its last byte is a cut.
    cdef readonly bytes glue

    cdef uint64_t cuts_in(self, const uint8_t* block) noexcept nogil
    cdef int mark(self, const uint8_t* text, size_t length, uint64_t* masks) except -1 nogil
