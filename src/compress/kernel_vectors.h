/* The vectors that the kernels are written in. The file that includes this first defines LANES,
 * and KERNEL as the attributes of a function for its instruction set. */
#pragma once

#include "compress/kernels.h"

#define INLINED static inline __attribute__((always_inline)) KERNEL

typedef int32_t vector __attribute__((vector_size(4 * LANES)));
typedef float float_vector __attribute__((vector_size(4 * LANES)));
typedef uint16_t eight_offsets __attribute__((vector_size(16)));

enum { GROUP = 64, GROUP_VECTORS = GROUP / LANES };

INLINED vector load(const void *from)
{
    vector loaded;
    memcpy(&loaded, from, sizeof loaded);
    return loaded;
}

INLINED vector keys_at(const word *values)
{
    return load(values) & (int32_t)KEY_MASK;
}

INLINED vector splat(uint32_t bits)
{
    return (vector){0} + (int32_t)bits;
}

/* For each byte, the places of its set bits, one to a byte. */
#define PLACE(m, b) ((uint64_t)((m) >> (b)&1) * (b) << 8 * __builtin_popcount((m) % (1 << (b))))
#define PLACES(m)                                                                                  \
    PLACE(m, 1) | PLACE(m, 2) | PLACE(m, 3) | PLACE(m, 4) | PLACE(m, 5) | PLACE(m, 6) | PLACE(m, 7)
#define PLACES_4(m) PLACES(m), PLACES((m) + 1), PLACES((m) + 2), PLACES((m) + 3)
#define PLACES_16(m) PLACES_4(m), PLACES_4((m) + 4), PLACES_4((m) + 8), PLACES_4((m) + 12)
#define PLACES_64(m) PLACES_16(m), PLACES_16((m) + 16), PLACES_16((m) + 32), PLACES_16((m) + 48)
static const uint64_t set_places[256] = {PLACES_64(0), PLACES_64(64), PLACES_64(128),
                                         PLACES_64(192)};
