/* Seeded random numbers (SplitMix64): the same seed gives the same numbers on every machine. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t state;
} random_source;

static inline uint64_t random_next(random_source *source)
{
    uint64_t bits = source->state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

/* One of many unrelated sequences from one seed: one a thread, say. */
static inline random_source random_stream(uint64_t seed, uint64_t stream)
{
    random_source source = {seed};
    source.state = random_next(&source) ^ stream;
    source.state = random_next(&source);
    return source;
}

/* Uniform in (0, 1). */
static inline double random_uniform(random_source *source)
{
    return ((double)(random_next(source) >> 12) + 0.5) * 0x1p-52;
}

/* Normal, with mean 0 and deviation 1. */
double random_normal(random_source *source);

void random_bytes(random_source *source, uint8_t *bytes, size_t count);

void random_shuffle(random_source *source, size_t *items, size_t count);
