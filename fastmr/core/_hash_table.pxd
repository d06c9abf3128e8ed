cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from fastmr.core._batch cimport BATCH, Vector
from fastmr.core._memory cimport Arena, Buffer


cdef struct Key:
    # Up to 15 bytes, padded with zeros, with their number plus one in the last byte. A longer
    # key has its address in `low` and its hash in `high`, under a last byte of FF.
    uint64_t low
    uint64_t high  # zero in an empty slot


@cython.final
cdef class HashTable:
    cdef Buffer slots  # each is a Key, then a state that starts as zeros
    cdef Buffer spare  # the new slots, during a resize
    cdef size_t capacity, stride  # slots, and the bytes of each
    cdef size_t count
    cdef Arena arena  # long keys, and whatever the states point to
    cdef uint64_t seed, secret  # as it was given, and mixed

    # The rows of the batch.
    cdef Key keys[BATCH]
    cdef uint64_t hashes[BATCH]
    cdef uint8_t* states[BATCH]
    cdef uint32_t long_rows[BATCH + 16]
    cdef uint32_t absent[BATCH + 16]
    cdef size_t long_count

    cdef void hash(self, const Vector* keys, size_t count) noexcept nogil
    cdef Py_ssize_t find(self, const Vector* keys, size_t count, bint adds) except -1 nogil
    cdef size_t probe(self, const Vector* keys, size_t count) noexcept nogil
    cdef void probe_on(self, size_t count, uint8_t* is_miss) noexcept nogil
    cdef void check_long_keys(self, const Vector* keys, uint8_t* is_miss) noexcept nogil
    cdef Key* walk(self, const Vector* keys, size_t row) noexcept nogil
    cdef int add(self, Key* slot, size_t row, const Vector* keys) except -1 nogil
    cdef void keep_absent(self, const Vector* keys, size_t count, Vector* kept) noexcept nogil
    cdef int resize(self, size_t capacity) except -1 nogil
    cdef size_t list_groups(self, size_t* position, Vector* keys) noexcept nogil
    cdef void show_keys(self, size_t count, Vector* keys) noexcept nogil
    cdef void hash_groups(self, size_t count) noexcept nogil
    cdef void clear(self) noexcept nogil
