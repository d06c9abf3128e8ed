"""Floor division by a positive integer that is known beforehand, as a multiplication."""

from libc.stdint cimport int64_t, uint64_t

from fastmr.core._bits cimport leading_zeros, uint128


cdef struct Divisor:
    int64_t value
    int shift  # the least for which value <= 2**shift
    uint64_t reciprocal  # just over 2**(63 + shift) / value, which is exact for 63-bit dividends


cdef inline Divisor divisor_of(int64_t value) noexcept nogil:
    cdef int shift = 64 - leading_zeros(value - 1) if value > 1 else 0
    return Divisor(value, shift, (<uint128>1 << 63 + shift) // <uint64_t>value + 1)


cdef inline int64_t floor_divide(int64_t dividend, Divisor divisor) noexcept nogil:
    """A negative dividend is inverted, since `a // b` is `~(~a // b)`."""
    cdef uint64_t sign = dividend >> 63, doubled = (dividend ^ sign) << 1
    return <uint64_t>(<uint128>doubled * divisor.reciprocal >> 64) >> divisor.shift ^ sign


cdef inline int64_t floor_remainder(int64_t dividend, Divisor divisor) noexcept nogil:
    return <uint64_t>dividend - <uint64_t>floor_divide(dividend, divisor) * divisor.value
