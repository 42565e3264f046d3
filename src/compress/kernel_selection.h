/* The kernels that pick values by their keys. The file that includes this first defines:
 *
 *   unsigned above(vector keys, vector limit)    a bit for each lane where keys > limit
 *   uint64_t group_above(const word *values, vector limit)       the same for the keys of a group
 *   void store_chosen(word *to, vector values, unsigned mask)
 *   void store_chosen_offsets(half_word *to, const half_word *from, unsigned mask)
 *   void list_group(const word *segment, size_t first, uint64_t mask, bool crowded, entries to)
 *
 * The last three put what is in `mask` first, and may write into the slack. list_group() gives the
 * offsets, and if CROWDS_GET_VALUES, for a crowded group the values too. The file also defines
 * PREFETCHES, as 0 or 1.
 */
#pragma once

#include "compress/kernel_vectors.h"

enum { TILE = 2048 };

KERNEL static size_t count_from(const word *values, size_t count, uint32_t key)
{
    const vector limit = splat(key - 1);
    size_t found = 0;
    size_t i = 0;
    for (; i + GROUP <= count; i += GROUP) {
        found += (size_t)__builtin_popcountll(group_above(values + i, limit));
    }
    for (; i < count; i++) {
        found += (values[i] & KEY_MASK) >= key;
    }
    return found;
}

KERNEL static size_t take_between(const word *values, size_t count, uint32_t low, uint32_t high,
                                  word *keys)
{
    size_t found = 0;
    size_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        const vector loaded = keys_at(values + i);
        const unsigned mask = above(loaded, splat(low - 1)) & ~above(loaded, splat(high - 1));
        store_chosen(keys + found, loaded, mask);
        found += (size_t)__builtin_popcount(mask);
    }
    for (; i < count; i++) {
        keys[found] = values[i] & KEY_MASK;
        found += keys[found] >= low && keys[found] < high;
    }
    return found;
}

KERNEL static size_t sift(entries from, size_t count, uint32_t key, entries kept)
{
    size_t found = 0;
    size_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        const unsigned mask = above(keys_at(from.values + i), splat(key - 1));
        store_chosen(kept.values + found, load(from.values + i), mask);
        store_chosen_offsets(kept.offsets + found, from.offsets + i, mask);
        found += (size_t)__builtin_popcount(mask);
    }
    for (; i < count; i++) {
        kept.values[found] = from.values[i];
        kept.offsets[found] = from.offsets[i];
        found += (from.values[i] & KEY_MASK) >= key;
    }
    return found;
}

/* Prefetches the next segment into L2 while one is filtered: for every group, a line from each of
 * its quarters. On Zen 3, four streams get more bandwidth than one. */
INLINED void prefetch_next_segment(const word *segment, size_t first)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++) {
        __builtin_prefetch(segment + SEGMENT + (i * SEGMENT + first) / 4, 0, 2);
    }
}

/* Lists the offsets first, and then copies their values while the tile is still in L1. */
INLINED size_t filter_tile(const word *segment, size_t first, size_t end, uint32_t key,
                           bool crowded, entries kept)
{
    const vector limit = splat(key - 1);
    size_t found = 0;
    for (; first < end; first += GROUP) {
        if (PREFETCHES) {
            prefetch_next_segment(segment, first);
        }
        const uint64_t mask = group_above(segment + first, limit);
        list_group(segment, first, mask, crowded, entries_from(kept, found));
        found += (size_t)__builtin_popcountll(mask);
    }
    const size_t lacking = crowded && CROWDS_GET_VALUES ? 0 : found;
#pragma GCC unroll 4
    for (size_t i = 0; i < lacking; i++) {
        kept.values[i] = segment[kept.offsets[i]];
    }
    return found;
}

KERNEL static size_t filter(const word *segment, size_t first, size_t end, uint32_t key,
                            entries kept)
{
    size_t found = 0;
    for (bool crowded = true; first + GROUP <= end;) {
        const size_t last = first + smaller(TILE, (end - first) / GROUP * GROUP);
        const entries to = entries_from(kept, found);
        const size_t hits = crowded ? filter_tile(segment, first, last, key, true, to)
                                    : filter_tile(segment, first, last, key, false, to);
        found += hits;
        crowded = hits > TILE / 40;
        first = last;
    }
    for (; first < end; first++) {
        kept.values[found] = segment[first];
        kept.offsets[found] = (uint16_t)first;
        found += (segment[first] & KEY_MASK) >= key;
    }
    return found;
}
