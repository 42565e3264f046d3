/* Finds the key at which top-k cuts: exactly, or roughly from a sample. */
#pragma once

#include "compress/method.h"

/* Keys from `low` and under `high`. */
typedef struct {
    uint32_t low, high;
} key_range;

#define ALL_KEYS ((key_range){0, KEY_MASK + 1})

enum { SAMPLE_LINE = 16, MOST_SAMPLED = 4096 * SAMPLE_LINE };

typedef struct {
    word sample[MOST_SAMPLED];
    word narrowed[MOST_SAMPLED + KERNEL_SLACK];
} cut_off_scratch;

/* The `rank`-th largest key, which must be in `within`. Ranks count from 1. */
uint32_t truepeak_ranked_key(const codec_kernels *kernels, const word *values, size_t count,
                             size_t rank, key_range within, cut_off_scratch *scratch);

/* Brackets the cut with two keys of the tensor, or with the extremes. Fewer than `kept` keys are
 * over the higher and at least that many reach the lower, except about once in 10,000 calls. */
key_range truepeak_bracket_cut(const encoding *job, size_t kept, cut_off_scratch *scratch);
