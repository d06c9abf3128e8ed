from libc.stdint cimport uint8_t


cdef extern from "platform.h" nogil:
    const size_t HUGE_PAGE "FM_HUGE_PAGE"


cdef uint8_t* allocate_block(size_t size, bint fills) except NULL nogil
cdef void populate(void* block, size_t size, size_t filled) noexcept nogil
cdef void release_block(void* block, size_t size) noexcept nogil
