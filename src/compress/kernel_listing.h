/* list_group() for instruction sets that cannot compress bytes. The file that includes this first
 * defines `eight_offsets places_in(unsigned byte)`, which widens a row of set_places, and
 * `size_t lowest_bit(uint64_t mask)`, which may give anything for 0. */
#pragma once

#include "compress/kernel_vectors.h"

enum { CROWDS_GET_VALUES = 0, SURE_HITS = 3 };

/* Always writes the first few entries, which avoids an unpredictable branch. */
INLINED void list_few(uint64_t mask, size_t first, half_word *to)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < SURE_HITS; i++, mask &= mask - 1) {
        *to++ = (uint16_t)(first + lowest_bit(mask));
    }
    for (; __builtin_expect(mask != 0, 0); mask &= mask - 1) {
        *to++ = (uint16_t)(first + lowest_bit(mask));
    }
}

INLINED void list_many(uint64_t mask, size_t first, half_word *to)
{
    eight_offsets base = (eight_offsets){0} + (uint16_t)first;
#pragma GCC unroll 8
    for (size_t i = 0; i < GROUP; i += 8, base += 8) {
        const unsigned byte = mask >> i & 0xff;
        const eight_offsets places = places_in(byte) + base;
        memcpy(to, &places, sizeof places);
        to += __builtin_popcount(byte);
    }
}

INLINED void list_group(const word *segment, size_t first, uint64_t mask, bool crowded, entries to)
{
    (void)segment;
    if (crowded) {
        list_many(mask, first, to.offsets);
    } else {
        list_few(mask, first, to.offsets);
    }
}
