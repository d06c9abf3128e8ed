cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from fastmr._bits cimport copy_padded, unlikely
from fastmr._memory cimport Buffer, reserve
from fastmr._rows cimport HEADER, put_header


cdef struct Staged:
    uint32_t offset, bucket


@cython.final
cdef class Shuffler:
    cdef size_t buckets, capacity
    cdef Buffer rows, staged  # the rows since the last segment, and a Staged for each
    cdef Buffer order, segment
    cdef object keep

    cdef int make_room(self, size_t size) except -1 nogil
    cdef int seal(self) except -1 nogil
    cdef int scatter(self, uint32_t* bounds, uint32_t* counts) except -1 nogil
    cdef int hand_over(self, size_t tables) except -1 with gil


cdef inline size_t bucket_of(uint64_t hash, size_t buckets) noexcept nogil:
    """Hashes in rising order, as a table gives them, fall in buckets in rising order."""
    return (hash >> 32) * buckets >> 32


cdef inline uint8_t* add_row(Shuffler shuffler, size_t bucket, const uint8_t* key,
                             size_t key_length, size_t value_length) except NULL nogil:
    """Stage a row, and return where its value goes. That may be written in whole strides."""
    cdef size_t size = HEADER + key_length + value_length
    cdef uint8_t* row
    if unlikely(shuffler.rows.size + size > min(shuffler.capacity, shuffler.rows.capacity)):
        shuffler.make_room(size)
    (<Staged*>reserve(shuffler.staged, sizeof(Staged)))[0] = Staged(shuffler.rows.size, bucket)
    shuffler.staged.size += sizeof(Staged)
    row = shuffler.rows.data + shuffler.rows.size
    shuffler.rows.size += size
    return copy_padded(put_header(row, key_length, value_length), key, key_length)
