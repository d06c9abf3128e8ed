from libc.stdint cimport uint8_t, uint32_t, uint64_t

from fastmr.core._batch cimport Vector


cdef size_t count_streaks(const uint64_t* hashes, size_t count) noexcept nogil
cdef size_t list_streaks(const Vector* keys, const uint64_t* hashes, size_t count,
                         uint8_t* is_first, uint32_t* firsts) noexcept nogil
