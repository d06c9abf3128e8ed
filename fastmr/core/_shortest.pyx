"""The decimal of fewest digits that reads back as a float, by Giulietti's Schubfach method.

All the reals that round to a float form an interval. It is scaled by the power of ten that leaves
it between one and ten wide, so it holds at least one integer, and at most one multiple of ten.
"""

from libc.stdint cimport uint64_t

from fastmr.core._bits cimport uint128

cdef enum:
    LEAST_POWER = -292
    MOST_POWER = 324


cdef struct Power:  # the first 128 bits of a power of ten, rounded up
    uint64_t high, low


cdef Power POWERS[MOST_POWER - LEAST_POWER + 1]


cdef inline int binary_exponent(int power) noexcept nogil:
    """The floor of log2(10 ** power)."""
    return power * 1_741_647 >> 19


cdef int fill_powers() except -1:
    cdef object ten_to = 1, one = 1, bits
    cdef int power
    for power in range(MOST_POWER + 1):
        bits = -(-ten_to << 127 >> binary_exponent(power))
        POWERS[power - LEAST_POWER] = Power(bits >> 64, bits & 0xFFFFFFFFFFFFFFFF)
        if -power >= LEAST_POWER:
            bits = -((-one << 127 - binary_exponent(-power)) // ten_to)
            POWERS[-power - LEAST_POWER] = Power(bits >> 64, bits & 0xFFFFFFFFFFFFFFFF)
        ten_to *= 10
    return 0


fill_powers()


cdef inline uint64_t scaled(uint64_t value, Power power) noexcept nogil:
    """The top word of their product. It is made odd if inexact, so that comparing it is exact."""
    cdef uint128 product = <uint128>power.high * value + (<uint128>power.low * value >> 64)
    return <uint64_t>(product >> 64) | (<uint64_t>product > 1)


cdef ShortDecimal shortest_decimal(uint64_t bits) noexcept nogil:
    """Of a positive, finite float. Of several it is the nearest, and it may end in zeros."""
    cdef uint64_t fraction = bits & (1ULL << 52) - 1, biased = bits >> 52
    cdef uint64_t quarters = 4 * (fraction | <uint64_t>(biased > 0) << 52), is_odd = bits & 1
    cdef bint is_lopsided = fraction == 0 and biased > 1  # the float below is half as far
    cdef int twos = max(<int>biased, 1) - 1075
    cdef int exponent = (twos * 1_262_611 - is_lopsided * 524_031) >> 22  # log10 of the width
    cdef int shift = twos + binary_exponent(-exponent) + 1
    cdef Power power = POWERS[-exponent - LEAST_POWER]
    # Ties round to even, so the interval of an odd float lacks its ends.
    return ShortDecimal(choose(scaled(quarters - 2 + is_lopsided << shift, power) + is_odd,
                               scaled(quarters << shift, power),
                               scaled(quarters + 2 << shift, power) - is_odd), exponent)


cdef inline uint64_t choose(uint64_t low, uint64_t value, uint64_t high) noexcept nogil:
    """The multiple of ten within some bounds, or else the nearest integer. All are in quarters."""
    cdef uint64_t below = value // 4, tens = below // 10 * 10
    cdef bint has_lower = low <= 4 * tens, has_upper = 4 * (tens + 10) <= high
    cdef bint is_nearer_above = (value & 3) + (below & 1) > 2
    cdef bint goes_up = (low > 4 * below) | (4 * (below + 1) <= high) & is_nearer_above
    cdef uint64_t has_tens = -<uint64_t>((has_lower != has_upper) & (below >= 10))
    return (tens + 10 * has_upper) & has_tens | (below + goes_up) & ~has_tens
