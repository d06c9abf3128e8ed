"""Word-sized operations on bytes. Loads may run into the padding that follows every text."""

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy


cdef extern from "dispatch.h" nogil:
    ctypedef void vectorized "FM_VECTORIZED void"  # the return type of a hot loop
    ctypedef long long int128 "fm_int128"
    ctypedef unsigned long long uint128 "unsigned __int128"
    int trailing_zeros "__builtin_ctzll" (uint64_t)
    int leading_zeros "__builtin_clzll" (uint64_t)
    uint64_t swap_bytes "__builtin_bswap64" (uint64_t)
    void prefetch "__builtin_prefetch" (const void*)
    bint add_overflows "__builtin_add_overflow" (int64_t, int64_t, int64_t*)
    bint subtract_overflows "__builtin_sub_overflow" (int64_t, int64_t, int64_t*)
    bint multiply_overflows "__builtin_mul_overflow" (int64_t, int64_t, int64_t*)
    bint unlikely(bint)


cdef extern from "hash.h" nogil:
    bint are_equal "fm_are_equal" (const uint8_t*, const uint8_t*, size_t)
    uint64_t sum_products "fm_sum_products" (const uint8_t*, size_t, uint64_t)
    bint has_byte_below "fm_has_byte_below" (const uint8_t*, size_t, uint8_t)
    bint has_any_of "fm_has_any_of" (const uint8_t*, size_t, uint8_t, const char*)


cdef extern from "<string.h>" nogil:
    void* memmem(const void*, size_t, const void*, size_t)


cdef extern from *:
    # Odd numbers with well-mixed bits, for hashing.
    const uint64_t GOLDEN_RATIO "0x9E3779B97F4A7C15ULL"
    const uint64_t MULTIPLIER "0xD1342543DE82EF95ULL"


cdef struct Span:
    const uint8_t* start
    const uint8_t* end


cdef inline uint64_t load(const void* source) noexcept nogil:
    cdef uint64_t word = 0
    memcpy(&word, source, 8)
    return word


cdef inline uint32_t load32(const void* source) noexcept nogil:
    cdef uint32_t word = 0
    memcpy(&word, source, 4)
    return word


cdef inline void store(void* target, uint64_t word) noexcept nogil:
    memcpy(target, &word, 8)


cdef inline uint64_t repeat(uint8_t byte) noexcept nogil:
    return 0x0101010101010101ULL * byte


cdef inline uint64_t low_bytes(size_t count) noexcept nogil:
    """A mask of the first `count` bytes of a word; all of them from 8 up."""
    return ((1ULL << (8 * count & 63)) - 1) | mask_if(count >= 8)


cdef inline uint64_t mask_if(bint condition) noexcept nogil:
    return -<uint64_t>condition


cdef inline uint64_t bytes_below(uint64_t word, uint8_t limit) noexcept nogil:
    """Flag the bytes under `limit`. Only the first flag is exact."""
    return (word - repeat(limit)) & ~word & repeat(0x80)


cdef inline uint64_t bytes_equal(uint64_t word, uint8_t byte) noexcept nogil:
    return bytes_below(word ^ repeat(byte), 1)


cdef inline uint64_t key_prefix(const uint8_t* key, size_t length) noexcept nogil:
    """A key's first eight bytes, as a number that never contradicts the keys' order."""
    return swap_bytes(load(key) & low_bytes(length))


cdef inline uint8_t* copy_padded(
    uint8_t* target, const uint8_t* source, size_t length
) noexcept nogil:
    """Copy in whole strides, spoiling up to 64 bytes after the end, which it returns.

    A stride too many costs less than a loop whose end is hard to predict, here and in hashing.
    """
    cdef size_t done = 32
    memcpy(target, source, 32)
    while done < length:
        memcpy(target + done, source + done, 64)
        done += 64
    return target + length


cdef inline void prefetch_bytes(const uint8_t* text, size_t length) noexcept nogil:
    """Prefetch a text, or the start of a long one."""
    cdef size_t done = 128
    prefetch(text)
    prefetch(text + min(length // 2, 64))
    prefetch(text + length)
    while done < min(length, 1024):
        prefetch(text + done)
        done += 64


cdef inline int compare_bytes(
    const uint8_t* a, size_t a_length, const uint8_t* b, size_t b_length
) noexcept nogil:
    cdef int order = memcmp(a, b, min(a_length, b_length))
    return order if order else (a_length > b_length) - (a_length < b_length)


cdef inline size_t shared_length(const uint8_t* a, const uint8_t* b, size_t limit) noexcept nogil:
    """How many of their first `limit` bytes two texts share."""
    cdef size_t done = 0
    cdef uint64_t difference
    while done < limit:
        difference = load(a + done) ^ load(b + done)
        if difference:
            return min(limit, done + (trailing_zeros(difference) >> 3))
        done += 8
    return limit


cdef inline bint is_blank(uint8_t byte) noexcept nogil:
    return byte == c' ' or byte == c'\t'


cdef inline bint is_digit(uint8_t byte) noexcept nogil:
    return <uint8_t>(byte - c'0') < 10


cdef inline bint is_letter(uint8_t byte) noexcept nogil:
    return <uint8_t>((byte | 0x20) - c'a') < 26


cdef inline uint8_t ascii_lower(uint8_t byte) noexcept nogil:
    return byte | (<uint8_t>(byte - c'A') < 26) << 5


cdef inline Span trimmed(const uint8_t* start, const uint8_t* end) noexcept nogil:
    while start < end and is_blank(start[0]):
        start += 1
    while start < end and is_blank(end[-1]):
        end -= 1
    return Span(start, end)


cdef inline uint64_t multiply_mix(uint64_t a, uint64_t b) noexcept nogil:
    """The two halves of a product. Taken from one variable, gcc passes them through memory."""
    return a * b ^ <uint64_t>(<uint128>a * b >> 64)


cdef inline uint64_t hash_bytes(const uint8_t* text, size_t length, uint64_t seed) noexcept nogil:
    """Both factors of every product hold the seed, so no input can zero or swap them at will."""
    cdef uint64_t state = seed * MULTIPLIER + multiply_mix(seed, length + 1)
    if length < 16:
        return multiply_mix((load(text) & low_bytes(length)) ^ seed,
                            (load(text + 8) & low_bytes(length - min(length, 8))) ^ state)
    return multiply_mix(sum_products(text, length, seed) ^ seed, state)


cdef inline size_t bucket_of(uint64_t hash, size_t places) noexcept nogil:
    """Rising hashes get rising places, so a table empties into buckets in their order."""
    return (hash >> 32) * (places & 0xFFFFFFFFULL) >> 32
