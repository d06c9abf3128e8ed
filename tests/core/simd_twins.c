/* Checks each instruction set of simd.h against the scalar one. It needs no Python, so it also
 * runs cross-compiled under an emulator. */
#include <stdio.h>
#include <stdlib.h>

#include "simd.h"

enum { BLOCKS = 5, SIZE = 64 * BLOCKS };

static void expect(int holds, const fm_simd *set, const char *what) {
    if (holds) return;
    printf("%s: %s differs\n", set->name, what);
    exit(1);
}

static void check_masks(const fm_simd *set, int alphabet) {
    uint8_t text[SIZE];
    uint64_t masks[2][BLOCKS], subset[BLOCKS];
    uint32_t lists[2][SIZE + 16];
    for (int i = 0; i < SIZE; i++) text[i] = (uint8_t)(254 + rand() % alphabet);
    uint64_t any = fm_scalar.match(text, BLOCKS, 255, 0, masks[0]);
    expect(set->match(text, BLOCKS, 255, 0, masks[1]) == any, set, "match");
    expect(!memcmp(masks[0], masks[1], sizeof masks[0]), set, "match");
    size_t count = fm_scalar.positions(masks[0], BLOCKS, lists[0]);
    expect(set->count(masks[0], BLOCKS) == count, set, "count");
    expect(set->positions(masks[0], BLOCKS, lists[1]) == count, set, "positions");
    expect(!memcmp(lists[0], lists[1], 4 * count), set, "positions");
    fm_scalar.match(text, BLOCKS, 255, 255, subset);
    count = fm_scalar.ranks(subset, masks[0], BLOCKS, lists[0]);
    expect(set->ranks(subset, masks[0], BLOCKS, lists[1]) == count, set, "ranks");
    expect(!memcmp(lists[0], lists[1], 4 * count), set, "ranks");
}

/* Every pair of bytes, then up to two continuations, at places that straddle vectors. */
static void check_utf8(const fm_simd *set) {
    for (int pair = 0; pair < 3 << 16; pair++) {
        uint8_t text[SIZE] = {0}, *at = text + pair % 137;
        at[0] = (uint8_t)(pair >> 8), at[1] = (uint8_t)pair;
        memset(at + 2, 0x80, (size_t)(pair >> 16));
        expect(set->is_utf8(text, 140) == fm_scalar.is_utf8(text, 140), set, "is_utf8");
    }
}

/* A cut character at each place of a text that is listed in several rounds. */
static void check_long_utf8(const fm_simd *set) {
    static uint8_t text[8400];
    for (size_t at = 0; at + 3 <= sizeof text; at++) {
        memcpy(text + at, "\xE4\xB8\xAD", 3);
        expect(set->is_utf8(text, sizeof text), set, "is_utf8");
        text[at + 2] = 0;
        expect(!set->is_utf8(text, sizeof text), set, "is_utf8");
        memset(text + at, 0, 3);
    }
}

int main(void) {
    const fm_simd *sets[4];
    for (size_t i = 0, count = fm_supported(sets); i < count; i++) {
        for (int round = 0; round < 5000; round++) check_masks(sets[i], 2 + round % 100);
        check_utf8(sets[i]);
        if (i) check_long_utf8(sets[i]);
        printf("%s agrees\n", sets[i]->name);
    }
    return 0;
}
