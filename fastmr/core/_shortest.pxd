from libc.stdint cimport uint64_t


cdef struct ShortDecimal:  # digits * 10 ** exponent
    uint64_t digits
    int exponent


cdef ShortDecimal shortest_decimal(uint64_t bits) noexcept nogil
