/* The data of a memory test, and the loop that checks it and writes the next. Each word follows
 * from its offset, so no reference copy is needed. */
#pragma once

#include "util/isa.h"

#include <stddef.h>
#include <stdint.h>

enum { MEMTEST_LINE_WORDS = 8, MEMTEST_LINE_BYTES = MEMTEST_LINE_WORDS * sizeof(uint64_t) };

/* A word's counter is this much more than that of the word before it. The step is odd, so no two
 * words have the same counter. Its low six bits are 1, so a walking bit moves one place a word. */
#define MEMTEST_STEP UINT64_C(0x9e3779b97f4a7c41)

/* backends/gpu/kernels/memtest.cl has the same, for GPUs. */
typedef enum { WORDS_CONSTANT, WORDS_ADDRESS, WORDS_WALKING, WORDS_RANDOM } word_kind;

typedef struct {
    uint64_t first; /* the counter of word 0 */
    uint64_t flip;  /* the bits that are inverted in every word */
    word_kind kind;
} memtest_data;

static inline uint64_t memtest_word(memtest_data data, uint64_t index)
{
    const uint64_t counter = data.first + index * MEMTEST_STEP;
    switch (data.kind) {
    case WORDS_CONSTANT:
        return data.flip;
    case WORDS_ADDRESS:
        return data.flip ^ counter;
    case WORDS_WALKING:
        return data.flip ^ UINT64_C(1) << (counter & 63);
    default:
        return data.flip ^ (counter & UINT32_MAX) * (counter >> 32) ^ counter >> 17 ^ counter << 46;
    }
}

/* One visit to every word: it is compared with `expected`, and overwritten with `written`. */
typedef struct {
    memtest_data expected, written;
    bool only_writes; /* the memory holds nothing yet */
    bool descending;
} memtest_sweep;

typedef struct {
    const char *name;
    isa needs;
    bool bypasses_caches; /* otherwise what it wrote stays there until memtest_evict() */
    /* Sweeps `count` lines of `memory` from line `first` on, which starts on a cache line. Returns
     * how many were right. It stops at a wrong line, leaves it as it is, and puts what it read
     * there in `found`. */
    size_t (*run)(const memtest_sweep *sweep, uint64_t *memory, size_t first, size_t count,
                  uint64_t found[MEMTEST_LINE_WORDS]);
} memtest_kernel;

extern const memtest_kernel memtest_c, memtest_avx2, memtest_avx512, memtest_neon;

/* This architecture's kernels, widest first, NULL-terminated. */
extern const memtest_kernel *const memtest_kernels[];

/* Writes the lines that hold these bytes back to memory, and removes them from every cache. */
void memtest_evict(const void *start, size_t size_bytes);
