/* Vectors of floats, for the kernels of networks and decoders. The including file defines LANES,
 * the floats in a vector. */
#pragma once

#include <math.h>
#include <stdint.h>
#include <string.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

typedef float vector __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef int32_t integers __attribute__((vector_size(4 * LANES), aligned(4)));
typedef float any_float __attribute__((may_alias));

ALWAYS_INLINE vector *at(const float *address)
{
    return (vector *)address;
}

/* A NaN is propagated only from `a`. */
ALWAYS_INLINE vector larger(vector a, vector b)
{
    const integers take_b = b > a;
    return (vector)(((integers)a & ~take_b) | ((integers)b & take_b));
}

ALWAYS_INLINE float sum_of(vector values)
{
    float sum = 0;
    for (int i = 0; i < LANES; i++) {
        sum += values[i];
    }
    return sum;
}

/* 2^x for x <= 0, within 3e-7. The result is at least 2^-100, so that no later product is
 * subnormal, which would be slow. */
ALWAYS_INLINE vector power_of_two(vector x)
{
    const float rounder = 0x1.8p23F;
    x = larger(x, (vector){0} - 100);
    const vector shifted = x + rounder;
    const vector f = x - (shifted - rounder);
    const vector series =
        1 + f * (0.69314718F +
                 f * (0.24022651F +
                      f * (0.05550411F + f * (0.00961813F + f * (0.00133336F + f * 0.00015404F)))));
    return series * (vector)((((integers)shifted + 127) & 0xff) << 23);
}

/* Each number's nearest bf16, in the low half of its lane. */
ALWAYS_INLINE integers nearest_bf16(vector numbers)
{
    typedef uint32_t words __attribute__((vector_size(4 * LANES)));
    const words bits = (words)numbers;
    return (integers)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}
