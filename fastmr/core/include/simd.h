/* Every vector instruction that fastmr uses.
 *
 * Text is seen as blocks of 64 bytes, and a block as one 64-bit mask whose bit i stands for
 * byte i. Each instruction set supplies the same few whole-buffer operations, so the choice
 * between them costs one indirect call a buffer. The scalar set is the others' twin in tests.
 */
#ifndef FASTMR_SIMD_H
#define FASTMR_SIMD_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define FM_INLINE static inline __attribute__((always_inline))

typedef struct {
    const char *name;
    /* Marks the bytes that equal a or b. Returns the union of the masks. */
    uint64_t (*match)(const uint8_t *text, size_t blocks, uint8_t a, uint8_t b, uint64_t *masks);
    size_t (*count)(const uint64_t *masks, size_t blocks);
    /* Lists where the set bits are. Returns their number, and may write 16 entries more. */
    size_t (*positions)(const uint64_t *masks, size_t blocks, uint32_t *out);
    /* Lists, for each bit of subset, how many bits of masks precede it. Overshoots likewise. */
    size_t (*ranks)(const uint64_t *subset, const uint64_t *masks, size_t blocks, uint32_t *out);
    int (*is_utf8)(const uint8_t *text, size_t length);
} fm_simd;

/* Whether UTF-8 forbids the byte at p, given the three before it. */
FM_INLINE uint8_t fm_misplaced(const uint8_t *p) {
    uint8_t byte = p[0], before = p[-1];
    uint8_t continues = (int8_t)byte < (int8_t)0xC0;
    uint8_t must_continue = (before >= 0xC0) | (p[-2] >= 0xE0) | (p[-3] >= 0xF0);
    uint8_t never_used = ((before & 0xFE) == 0xC0) | (before > 0xF4);
    uint8_t overlong = ((before == 0xE0) & (byte < 0xA0)) | ((before == 0xF0) & (byte < 0x90));
    uint8_t no_character = ((before == 0xED) & (byte > 0x9F)) | ((before == 0xF4) & (byte > 0x8F));
    return (continues ^ must_continue) | never_used | overlong | no_character;
}

/* Checks the bytes from `start` on, and the ends, as if zeros stood round the text. */
FM_INLINE int fm_finish_utf8(const uint8_t *text, size_t start, size_t length) {
    uint8_t bad = 0, head[6] = {0}, tail[4] = {0};
    size_t edge = length < 3 ? length : 3;
    for (size_t i = start; i < length; i++) bad |= fm_misplaced(text + i);
    memcpy(head + 3, text, edge);
    memcpy(tail + 3 - edge, text + length - edge, edge);
    for (size_t i = 3; i < 6; i++) bad |= fm_misplaced(head + i);
    return !(bad | fm_misplaced(tail + 3));
}

FM_INLINE int fm_is_ascii(const uint8_t *text, size_t length) {
    uint8_t all = 0;
    for (size_t i = 0; i < length; i++) all |= text[i];
    return all < 0x80;
}

FM_INLINE int fm_utf8_by_rules(const uint8_t *text, size_t length) {
    return fm_is_ascii(text, length) || fm_finish_utf8(text, 3, length);
}

/* The same rules by the method of Keiser and Lemire. Each bit is one way for a pair of bytes to be
 * wrong; it is when the tables for the first's two nibbles and the second's high one all have it. */
enum {
    FM_CUT = 1,        /* a lead byte, then no continuation */
    FM_STRAY = 2,      /* ASCII, then a continuation */
    FM_C0_C1 = 4,      /* and a continuation */
    FM_E0_LOW = 8,     /* E0, then 80 to 9F */
    FM_ED_HIGH = 16,   /* ED, then A0 to BF */
    FM_F_LOW = 32,     /* F0 or above F4, then 80 to 8F */
    FM_F_HIGH = 64,    /* F4 or above, then 90 to BF */
    FM_RUNS_ON = 128,  /* two continuations, which is right just after a long lead */
    FM_ANY = FM_CUT | FM_STRAY | FM_RUNS_ON,
    FM_BEYOND = FM_ANY | FM_F_LOW | FM_F_HIGH,
    FM_FOLLOWS = FM_STRAY | FM_RUNS_ON | FM_C0_C1,
};
static const uint8_t fm_utf8_tables[3][16] = {
    {FM_STRAY, FM_STRAY, FM_STRAY, FM_STRAY, FM_STRAY, FM_STRAY, FM_STRAY, FM_STRAY, FM_RUNS_ON,
     FM_RUNS_ON, FM_RUNS_ON, FM_RUNS_ON, FM_CUT | FM_C0_C1, FM_CUT, FM_CUT | FM_E0_LOW | FM_ED_HIGH,
     FM_CUT | FM_F_LOW | FM_F_HIGH},
    {FM_ANY | FM_C0_C1 | FM_E0_LOW | FM_F_LOW, FM_ANY | FM_C0_C1, FM_ANY, FM_ANY,
     FM_ANY | FM_F_HIGH, FM_BEYOND, FM_BEYOND, FM_BEYOND, FM_BEYOND, FM_BEYOND, FM_BEYOND,
     FM_BEYOND, FM_BEYOND, FM_BEYOND | FM_ED_HIGH, FM_BEYOND, FM_BEYOND},
    {FM_CUT, FM_CUT, FM_CUT, FM_CUT, FM_CUT, FM_CUT, FM_CUT, FM_CUT,
     FM_FOLLOWS | FM_E0_LOW | FM_F_LOW, FM_FOLLOWS | FM_E0_LOW | FM_F_HIGH,
     FM_FOLLOWS | FM_ED_HIGH | FM_F_HIGH, FM_FOLLOWS | FM_ED_HIGH | FM_F_HIGH, FM_CUT, FM_CUT,
     FM_CUT, FM_CUT},
};

/* Defines fm_utf8_NAME for vectors of WIDTH bytes, given a table lookup, a subtraction that stops
 * at zero, and a test for high bits. It lists the vectors that ASCII does not settle, with no
 * branch, and checks only those. */
enum { FM_LISTED = 128 };
#define FM_UTF8_BY_TABLES(NAME, TARGET, WIDTH, LOOKUP, SUBTRACT, HAS_HIGH)                    \
    typedef uint8_t NAME##_bytes __attribute__((vector_size(WIDTH), aligned(1), may_alias));  \
    TARGET FM_INLINE NAME##_bytes NAME##_misplaced(const uint8_t *at) {                       \
        NAME##_bytes back[4], zeros = {0};                                                    \
        for (int n = 0; n < 4; n++) back[n] = *(const NAME##_bytes *)(at - n);                \
        NAME##_bytes long_lead =                                                              \
            (NAME##_bytes)(SUBTRACT(back[2], zeros + 0x60) | SUBTRACT(back[3], zeros + 0x70)); \
        return (long_lead & FM_RUNS_ON) ^                                                     \
               (NAME##_bytes)(LOOKUP(fm_utf8_tables[0], back[1] >> 4) &                       \
                              LOOKUP(fm_utf8_tables[1], back[1] & 15) &                       \
                              LOOKUP(fm_utf8_tables[2], back[0] >> 4));                       \
    }                                                                                         \
    TARGET FM_INLINE int fm_utf8_##NAME(const uint8_t *text, size_t length) {                 \
        NAME##_bytes bad = {0}, zeros = {0};                                                  \
        size_t listed[FM_LISTED], i = 3;                                                      \
        while (i + WIDTH <= length) {                                                         \
            size_t count = 0, vectors = (length - i) / WIDTH;                                 \
            for (size_t n = vectors < FM_LISTED ? vectors : FM_LISTED; n; n--, i += WIDTH) {  \
                listed[count] = i;                                                            \
                count += HAS_HIGH(*(const NAME##_bytes *)(text + i - 1) |                     \
                                  *(const NAME##_bytes *)(text + i));                         \
            }                                                                                 \
            for (size_t n = 0; n < count; n++) bad |= NAME##_misplaced(text + listed[n]);     \
        }                                                                                     \
        return !memcmp(&bad, &zeros, WIDTH) && fm_finish_utf8(text, i, length);               \
    }

/* Writing a fixed number of entries, needed or not, keeps the loop's branch predictable. */
FM_INLINE size_t fm_unpack_by(int stride, uint64_t mask, uint32_t base, uint32_t *out) {
    size_t count = (size_t)__builtin_popcountll(mask), done = 0;
    do {
        for (int i = 0; i < stride; i++, mask &= mask - 1)
            out[done++] = base + (uint32_t)__builtin_ctzll(mask | 1ULL << 63);
    } while (done < count);
    return count;
}

FM_INLINE size_t fm_unpack(uint64_t mask, uint32_t base, uint32_t *out) {
    return fm_unpack_by(6, mask, base, out);
}

FM_INLINE size_t fm_rank(int stride, uint64_t subset, uint64_t mask, uint32_t base, uint32_t *out) {
    size_t count = (size_t)__builtin_popcountll(subset), done = 0;
    do {
        for (int i = 0; i < stride; i++, subset &= subset - 1)
            out[done++] = base + (uint32_t)__builtin_popcountll(mask & ~subset & (subset - 1));
    } while (done < count);
    return count;
}

/* The bits in a sample of eight blocks decide how a mask is listed. */
enum { FM_SPARSE = 8 }; /* below this, two entries a block will nearly always do */
enum { FM_FEW = 13 };   /* likewise for the ends of rows, which are spaced more evenly */
enum { FM_DENSE = 48 }; /* from this on, a list is made in a way that has no branch */

/* Defines the set fm_NAME from its operations on one block, and its check of UTF-8. */
#define FM_DEFINE(NAME, TARGET, MATCH, UNPACK, DENSE, RANK, UTF8)                                 \
    TARGET static uint64_t NAME##_match(const uint8_t *text, size_t blocks, uint8_t a, uint8_t b, \
                                        uint64_t *masks) {                                        \
        uint64_t any = 0;                                                                         \
        if (a == b) /* which halves the comparisons */                                            \
            for (size_t i = 0; i < blocks; i++) any |= masks[i] = MATCH(text + 64 * i, a, a);     \
        else                                                                                      \
            for (size_t i = 0; i < blocks; i++) any |= masks[i] = MATCH(text + 64 * i, a, b);     \
        return any;                                                                               \
    }                                                                                             \
    TARGET static size_t NAME##_count(const uint64_t *masks, size_t blocks) {                     \
        size_t count = 0;                                                                         \
        for (size_t i = 0; i < blocks; i++) count += (size_t)__builtin_popcountll(masks[i]);      \
        return count;                                                                             \
    }                                                                                             \
    TARGET static size_t NAME##_sample(const uint64_t *masks, size_t blocks) {                    \
        return blocks < 8 ? FM_FEW : NAME##_count(masks + blocks / 2 - 4, 8);                     \
    }                                                                                             \
    TARGET static size_t NAME##_positions(const uint64_t *masks, size_t blocks, uint32_t *out) {  \
        size_t count = 0, sample = NAME##_sample(masks, blocks);                                  \
        if (sample < FM_SPARSE)                                                                   \
            for (size_t i = 0; i < blocks; i++)                                                   \
                count += fm_unpack_by(2, masks[i], 64 * i, out + count);                          \
        else if (sample >= FM_DENSE)                                                              \
            for (size_t i = 0; i < blocks; i++) count += DENSE(masks[i], 64 * i, out + count);    \
        else                                                                                      \
            for (size_t i = 0; i < blocks; i++) count += UNPACK(masks[i], 64 * i, out + count);   \
        return count;                                                                             \
    }                                                                                             \
    TARGET static size_t NAME##_ranks(const uint64_t *subset, const uint64_t *masks,              \
                                      size_t blocks, uint32_t *out) {                             \
        size_t count = 0, before = 0;                                                             \
        if (NAME##_sample(subset, blocks) < FM_FEW)                                               \
            for (size_t i = 0; i < blocks; before += (size_t)__builtin_popcountll(masks[i++]))    \
                count += RANK(2, subset[i], masks[i], before, out + count);                       \
        else                                                                                      \
            for (size_t i = 0; i < blocks; before += (size_t)__builtin_popcountll(masks[i++]))    \
                count += RANK(4, subset[i], masks[i], before, out + count);                       \
        return count;                                                                             \
    }                                                                                             \
    TARGET static int NAME##_is_utf8(const uint8_t *text, size_t length) {                        \
        return UTF8(text, length);                                                                \
    }                                                                                             \
    static const fm_simd fm_##NAME = {#NAME,            NAME##_match, NAME##_count,               \
                                      NAME##_positions, NAME##_ranks, NAME##_is_utf8};

FM_INLINE uint64_t fm_match_scalar(const uint8_t *block, uint8_t a, uint8_t b) {
    uint64_t mask = 0;
    for (int i = 0; i < 64; i++) mask |= (uint64_t)(block[i] == a || block[i] == b) << i;
    return mask;
}
FM_DEFINE(scalar, , fm_match_scalar, fm_unpack, fm_unpack, fm_rank, fm_utf8_by_rules)

#if defined(__x86_64__)
#include <immintrin.h>
#define FM_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#define FM_AVX512 __attribute__((target("avx512bw,avx512vl,avx512vbmi2,bmi,bmi2,popcnt")))

FM_INLINE uint64_t fm_match_sse2(const uint8_t *block, uint8_t a, uint8_t b) {
    uint64_t mask = 0;
    for (int i = 0; i < 64; i += 16) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)(block + i));
        __m128i hits = _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8((char)a)),
                                    _mm_cmpeq_epi8(bytes, _mm_set1_epi8((char)b)));
        mask |= (uint64_t)_mm_movemask_epi8(hits) << i;
    }
    return mask;
}
FM_DEFINE(sse2, , fm_match_sse2, fm_unpack, fm_unpack, fm_rank, fm_utf8_by_rules)

FM_AVX2 FM_INLINE uint64_t fm_match_avx2(const uint8_t *block, uint8_t a, uint8_t b) {
    uint64_t mask = 0;
    for (int i = 0; i < 64; i += 32) {
        __m256i bytes = _mm256_loadu_si256((const __m256i *)(block + i));
        __m256i hits = _mm256_or_si256(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8((char)a)),
                                       _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8((char)b)));
        mask |= (uint64_t)(uint32_t)_mm256_movemask_epi8(hits) << i;
    }
    return mask;
}

/* For each byte, the places of its set bits, a byte each. */
#define FM_PLACE(B, I) ((uint64_t)((B) >> (I) & 1) * (I) << 8 * __builtin_popcount((B) & ((1 << (I)) - 1)))
#define FM_PLACES(B) (FM_PLACE(B, 1) | FM_PLACE(B, 2) | FM_PLACE(B, 3) | FM_PLACE(B, 4) | \
                      FM_PLACE(B, 5) | FM_PLACE(B, 6) | FM_PLACE(B, 7))
#define FM_PLACES_4(B) FM_PLACES(B), FM_PLACES(B + 1), FM_PLACES(B + 2), FM_PLACES(B + 3)
#define FM_PLACES_16(B) FM_PLACES_4(B), FM_PLACES_4(B + 4), FM_PLACES_4(B + 8), FM_PLACES_4(B + 12)
#define FM_PLACES_64(B) FM_PLACES_16(B), FM_PLACES_16(B + 16), FM_PLACES_16(B + 32), FM_PLACES_16(B + 48)
static const uint64_t fm_places[256] = {FM_PLACES_64(0), FM_PLACES_64(64), FM_PLACES_64(128),
                                        FM_PLACES_64(192)};

FM_AVX2 FM_INLINE size_t fm_unpack_avx2(uint64_t mask, uint32_t base, uint32_t *out) {
    __m256i start = _mm256_set1_epi32((int)base);
    size_t count = 0;
#pragma GCC unroll 8
    for (int i = 0; i < 64; i += 8) {
        uint8_t byte = (uint8_t)(mask >> i);
        __m256i places = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)(fm_places + byte)));
        _mm256_storeu_si256((__m256i *)(out + count), _mm256_add_epi32(places, start));
        start = _mm256_add_epi32(start, _mm256_set1_epi32(8));
        count += (size_t)__builtin_popcount(byte);
    }
    return count;
}

#define FM_TABLE(TABLE) _mm_loadu_si128((const __m128i *)(TABLE))
#define FM_LOOKUP_AVX2(T, I) _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(FM_TABLE(T)), (__m256i)(I))
#define FM_SUBTRACT_AVX2(A, B) _mm256_subs_epu8((__m256i)(A), (__m256i)(B))
#define FM_HAS_HIGH_AVX2(A) (_mm256_movemask_epi8((__m256i)(A)) != 0)
FM_UTF8_BY_TABLES(avx2, FM_AVX2, 32, FM_LOOKUP_AVX2, FM_SUBTRACT_AVX2, FM_HAS_HIGH_AVX2)
FM_DEFINE(avx2, FM_AVX2, fm_match_avx2, fm_unpack, fm_unpack_avx2, fm_rank, fm_utf8_avx2)

FM_AVX512 FM_INLINE uint64_t fm_match_avx512(const uint8_t *block, uint8_t a, uint8_t b) {
    __m512i bytes = _mm512_loadu_si512(block);
    return _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8((char)a)) |
           _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8((char)b));
}

FM_AVX512 FM_INLINE size_t fm_unpack_avx512(uint64_t mask, uint32_t base, uint32_t *out) {
    const __m512i zero_to_63 = _mm512_set_epi64(
        0x3F3E3D3C3B3A3938, 0x3736353433323130, 0x2F2E2D2C2B2A2928, 0x2726252423222120,
        0x1F1E1D1C1B1A1918, 0x1716151413121110, 0x0F0E0D0C0B0A0908, 0x0706050403020100);
    __m512i packed = _mm512_mask_compress_epi8(zero_to_63, mask, zero_to_63);
    size_t count = (size_t)__builtin_popcountll(mask), done = 0;
    do {
        __m512i wide = _mm512_cvtepu8_epi32(_mm512_castsi512_si128(packed));
        _mm512_storeu_si512(out + done, _mm512_add_epi32(wide, _mm512_set1_epi32((int)base)));
        packed = _mm512_alignr_epi32(packed, packed, 4);
    } while ((done += 16) < count);
    return count;
}

FM_AVX512 FM_INLINE size_t fm_rank_avx512(int stride, uint64_t subset, uint64_t mask,
                                          uint32_t base, uint32_t *out) {
    (void)stride; /* 16 entries cost no more than 2 */
    return fm_unpack_avx512(_pext_u64(subset, mask), base, out);
}

#define FM_LOOKUP_AVX512(T, I) _mm512_shuffle_epi8(_mm512_broadcast_i32x4(FM_TABLE(T)), (__m512i)(I))
#define FM_SUBTRACT_AVX512(A, B) _mm512_subs_epu8((__m512i)(A), (__m512i)(B))
#define FM_HAS_HIGH_AVX512(A) (_mm512_movepi8_mask((__m512i)(A)) != 0)
FM_UTF8_BY_TABLES(avx512, FM_AVX512, 64, FM_LOOKUP_AVX512, FM_SUBTRACT_AVX512, FM_HAS_HIGH_AVX512)
FM_DEFINE(avx512, FM_AVX512, fm_match_avx512, fm_unpack_avx512, fm_unpack_avx512, fm_rank_avx512,
          fm_utf8_avx512)

#elif defined(__aarch64__)
#include <arm_neon.h>

FM_INLINE uint64_t fm_match_neon(const uint8_t *block, uint8_t a, uint8_t b) {
    /* NEON has no movemask: give each lane its bit's weight, and add neighbours three times. */
    const uint8x16_t weights = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201));
    uint8x16_t hits[4];
    for (int i = 0; i < 4; i++) {
        uint8x16_t bytes = vld1q_u8(block + 16 * i);
        hits[i] = vorrq_u8(vceqq_u8(bytes, vdupq_n_u8(a)), vceqq_u8(bytes, vdupq_n_u8(b)));
        hits[i] = vandq_u8(hits[i], weights);
    }
    uint8x16_t sums = vpaddq_u8(vpaddq_u8(hits[0], hits[1]), vpaddq_u8(hits[2], hits[3]));
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)), 0);
}

#define FM_LOOKUP_NEON(T, I) vqtbl1q_u8(vld1q_u8(T), (uint8x16_t)(I))
#define FM_SUBTRACT_NEON(A, B) vqsubq_u8((uint8x16_t)(A), (uint8x16_t)(B))
#define FM_HAS_HIGH_NEON(A) (vmaxvq_u8((uint8x16_t)(A)) >> 7)
FM_UTF8_BY_TABLES(neon, , 16, FM_LOOKUP_NEON, FM_SUBTRACT_NEON, FM_HAS_HIGH_NEON)
FM_DEFINE(neon, , fm_match_neon, fm_unpack, fm_unpack, fm_rank, fm_utf8_neon)
#endif

/* Lists the sets that this processor runs, slowest first. Returns their number, at most 4. */
static inline size_t fm_supported(const fm_simd **sets) {
    size_t count = 0;
    sets[count++] = &fm_scalar;
#if defined(__x86_64__)
    sets[count++] = &fm_sse2;
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2")) return count;
    sets[count++] = &fm_avx2;
    if (__builtin_cpu_supports("avx512vbmi2")) sets[count++] = &fm_avx512;
#elif defined(__aarch64__)
    sets[count++] = &fm_neon;
#endif
    return count;
}

#endif
