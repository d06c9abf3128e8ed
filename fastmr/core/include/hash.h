/* Hashing, comparing and searching texts 32 bytes at a time, in vectors of whatever width the caller
 * is compiled for. The loops take one stride and then pairs, as copy_padded does. */
#ifndef FASTMR_LANES_H
#define FASTMR_LANES_H

#include <stddef.h>
#include <stdint.h>

typedef uint64_t fm_lanes __attribute__((vector_size(32), aligned(1), may_alias));
typedef uint8_t fm_bytes __attribute__((vector_size(16), aligned(1), may_alias));
typedef uint64_t fm_words __attribute__((vector_size(16)));

static const int64_t fm_masks[16] = {-1, -1, -1, -1, -1, -1, -1, -1};

#define FM_AT(TEXT, OFFSET) (*(const fm_lanes *)((const uint8_t *)(TEXT) + (OFFSET)))
#define FM_HALVES_PRODUCT(WORDS) (((WORDS) & 0xFFFFFFFF) * ((WORDS) >> 32))
#define FM_STIRRED(WORDS) ((WORDS) ^ (WORDS) >> 29)

/* How far a is above b. Given a minimum to take, gcc would branch. */
static inline size_t fm_excess(int64_t a, int64_t b) { return (a - b) & (b - a) >> 63; }

/* 64 bytes, of which the first `ones` are set. */
static inline const uint8_t *fm_mask(size_t ones) {
    return (const uint8_t *)fm_masks + fm_excess(64, ones);
}

/* The last stride ends with the texts, since the next line of either may be a cache miss. */
static inline int fm_are_equal(const uint8_t *a, const uint8_t *b, size_t length) {
    fm_lanes differs = (FM_AT(a, 0) ^ FM_AT(b, 0)) & FM_AT(fm_mask(length), 0);
    for (size_t done = 32; done < length; done += 64)
        for (size_t end = done + 32; end <= done + 64; end += 32) {
            size_t at = end - fm_excess(end, length) - 32;
            differs |= FM_AT(a, at) ^ FM_AT(b, at);
        }
    return !(differs[0] | differs[1] | differs[2] | differs[3]);
}

/* UMAC's NH, whose 32-bit products suit vector units. Stirring the sums keeps each pair's place in
 * them. A caller's loop draws the secrets from the seed only once. It reads up to 63 bytes too far. */
static inline uint64_t fm_sum_products(const uint8_t *text, size_t length, uint64_t seed) {
    /* A seed that is one of these would have no secret in its lane, so no kernel seeds with them. */
    const fm_lanes odd = {0xFF51AFD7ED558CCD, 0xC4CEB9FE1A85EC53, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB};
    fm_lanes secrets[3] = {(odd ^ seed) * odd};
    for (int i = 1; i < 3; i++) secrets[i] = FM_STIRRED(secrets[i - 1]) * odd;
    fm_lanes words = (FM_AT(text, 0) & FM_AT(fm_mask(length), 0)) ^ secrets[0];
    fm_lanes sums = FM_HALVES_PRODUCT(words);
    for (size_t done = 32; done < length; done += 64) {
        sums = FM_STIRRED(sums) * (seed | 1);
        for (size_t at = 0; at < 64; at += 32) {
            words = (FM_AT(text, done + at) & FM_AT(fm_mask(length - done), at)) ^ secrets[1 + at / 32];
            sums += FM_HALVES_PRODUCT(words);
        }
    }
    return sums[0] + sums[1] + sums[2] + sums[3];
}

/* Among up to 32 bytes. */
static inline int fm_has_byte_below(const uint8_t *text, size_t length, uint8_t limit) {
    const uint64_t ones = 0x0101010101010101;
    fm_lanes words = FM_AT(text, 0) | ~FM_AT(fm_mask(length), 0);
    fm_lanes found = (words - ones * limit) & ~words;
    return ((found[0] | found[1] | found[2] | found[3]) & ones << 7) != 0;
}

/* Whether a text has a byte below `limit`, or any of four others. */
static inline int fm_has_any_of(const uint8_t *text, size_t length, uint8_t limit,
                                const char *marks) {
    fm_bytes found = {0};
    size_t done = 0;
    do {
        const uint8_t *mask = fm_mask(length - done);
        for (int half = 0; half < 32; half += 16) {
            fm_bytes part = *(const fm_bytes *)(text + done + half), hits = (fm_bytes)(part < limit);
            for (int i = 0; i < 4; i++) hits |= (fm_bytes)(part == (uint8_t)marks[i]);
            found |= hits & *(const fm_bytes *)(mask + half);
        }
    } while ((done += 32) < length);
    return (((fm_words)found)[0] | ((fm_words)found)[1]) != 0;
}

/* Of 16 bytes, the place of the first that is below `limit`, or is a or b; else 16. */
static inline size_t fm_first_of(const uint8_t *text, uint8_t limit, uint8_t a, uint8_t b) {
    fm_bytes part = *(const fm_bytes *)text;
    fm_words hits = (fm_words)((part < limit) | (part == a) | (part == b));
    uint64_t is_late = -(uint64_t)!hits[0], first = hits[0] | (hits[1] & is_late);
    return first ? (is_late & 8) + ((size_t)__builtin_ctzll(first) >> 3) : 16;
}

#endif
