"""Exact arithmetic on numbers of many words, and rounding their ratios to floats."""

from libc.math cimport ldexp, sqrt
from libc.stdint cimport int64_t, uint64_t

from fastmr.core._batch cimport Cell
from fastmr.core._bits cimport int128, uint128

cdef enum:
    MAX_WORDS = 160  # for the product of two sums of squares of any floats, and one more factor
    FRACTION_BITS = 52  # of a float
    EXPONENT_BIAS = 1075  # of a float whose digits are an integer
    INFINITE_EXPONENT = 0x7FF


cdef struct BigNumber:
    int low  # words[i] counts 2 ** (64 * (low + i))
    int size  # the last word is not zero, so zero has none
    bint is_negative
    uint64_t words[MAX_WORDS]


cdef struct FloatParts:  # digits * 2 ** (exponent - EXPONENT_BIAS)
    int64_t digits
    int exponent


cdef inline FloatParts parts_of(int64_t bits) noexcept nogil:
    cdef int exponent = bits >> FRACTION_BITS & INFINITE_EXPONENT
    cdef int64_t digits = bits & ((1LL << FRACTION_BITS) - 1)
    digits |= <int64_t>(exponent > 0) << FRACTION_BITS
    return FloatParts((digits ^ bits >> 63) - (bits >> 63), max(exponent, 1))


cdef inline void shift_left(int128 value, int bits, uint64_t* words) noexcept nogil:
    """Write three words of two's complement. The shift is under 64."""
    cdef uint64_t low = <uint64_t>value, high = <uint64_t>(value >> 64)
    words[0] = low << bits
    words[1] = high << bits | low >> 1 >> (63 - bits)
    words[2] = <int64_t>high >> 1 >> (63 - bits)


cdef inline void assign(BigNumber* number, const uint64_t* words, int size, int low) noexcept nogil:
    """Read two's complement. The words may be the number's own."""
    while size > 1 and not words[0]:
        words, size, low = words + 1, size - 1, low + 1
    cdef uint64_t sign = <int64_t>words[size - 1] >> 63
    cdef int i
    for i in range(size):  # the first word is not zero, so negating carries no further
        number.words[i] = (words[i] ^ sign) + (sign & (i == 0))
    number.low, number.size, number.is_negative = low, size, sign != 0
    trim(number)


cdef inline void trim(BigNumber* number) noexcept nogil:
    while number.size and not number.words[number.size - 1]:
        number.size -= 1


cdef inline int top_of(const BigNumber* number) noexcept nogil:
    return number.low + number.size


cdef inline uint64_t word_at(const BigNumber* number, int place) noexcept nogil:
    return number.words[place - number.low] if number.low <= place < top_of(number) else 0


cdef inline void multiply(const BigNumber* a, const BigNumber* b, BigNumber* out) noexcept nogil:
    cdef int i, j
    cdef uint128 carry
    for i in range(a.size):
        carry = 0
        for j in range(b.size):
            carry += <uint128>a.words[i] * b.words[j] + (out.words[i + j] if i else 0)
            out.words[i + j], carry = <uint64_t>carry, carry >> 64
        out.words[i + b.size] = <uint64_t>carry
    out.low, out.size = a.low + b.low, a.size + b.size if a.size and b.size else 0
    out.is_negative = a.is_negative != b.is_negative
    trim(out)


cdef inline void subtract(const BigNumber* a, const BigNumber* b, BigNumber* out) noexcept nogil:
    cdef int i, low = min(a.low, b.low), size = max(top_of(a), top_of(b)) + 1 - low
    cdef int128 left, right, carry = 0
    for i in range(size):
        left, right = word_at(a, low + i), word_at(b, low + i)
        carry += (-left if a.is_negative else left) - (-right if b.is_negative else right)
        out.words[i], carry = <uint64_t>carry, carry >> 64
    assign(out, out.words, size, low)


cdef inline int compare(const BigNumber* a, const BigNumber* b) noexcept nogil:
    """The sign of the difference between two positive numbers."""
    cdef int place
    for place in range(max(top_of(a), top_of(b)) - 1, min(a.low, b.low) - 1, -1):
        if word_at(a, place) != word_at(b, place):
            return 1 if word_at(a, place) > word_at(b, place) else -1
    return 0


cdef struct Ratio:  # over / under, or the square root of that, times 2 ** scale
    const BigNumber* over
    const BigNumber* under
    bint is_root
    int scale


cdef inline double rounded(Ratio ratio) noexcept nogil:
    """The nearest float, and the even one of a tie. Exact comparisons correct an estimate."""
    cdef int64_t infinity = <int64_t>INFINITE_EXPONENT << FRACTION_BITS
    cdef Cell result
    if not ratio.over.size:
        return 0
    result.number = estimate(ratio)
    cdef int64_t estimated = result.integer
    while result.integer < infinity and rounds_above(ratio, result.integer):
        result.integer += 1
    while 0 < result.integer <= estimated and not rounds_above(ratio, result.integer - 1):
        result.integer -= 1
    return result.number


cdef inline double estimate(Ratio ratio) noexcept nogil:
    cdef double leading = leading_words(ratio.over) / leading_words(ratio.under)
    cdef int bits = 64 * (top_of(ratio.over) - top_of(ratio.under))
    if ratio.is_root:
        leading, bits = sqrt(leading), bits // 2
    return ldexp(leading, bits + ratio.scale)


cdef inline double leading_words(const BigNumber* number) noexcept nogil:
    return word_at(number, top_of(number) - 1) * 2.0 ** 64 + word_at(number, top_of(number) - 2)


cdef inline bint rounds_above(Ratio ratio, int64_t bits) noexcept nogil:
    """Whether it rounds to a higher float than this one, as the midpoint to the next decides."""
    cdef FloatParts parts = parts_of(bits)
    cdef int128 digits = 2 * parts.digits + 1
    cdef int exponent = parts.exponent - EXPONENT_BIAS - 1 - ratio.scale
    cdef BigNumber midpoint, product
    if ratio.is_root:
        digits, exponent = digits * digits, 2 * exponent
    shift_left(digits, exponent & 63, midpoint.words)
    assign(&midpoint, midpoint.words, 3, exponent >> 6)
    multiply(&midpoint, ratio.under, &product)
    return compare(ratio.over, &product) + (bits & 1) > 0
