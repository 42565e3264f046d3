/* The body of every peak kernel on vectors. It is a macro because the kernels differ only in the
 * register type and the instruction. `step(v, x, y)` is a statement that advances v. */
#pragma once

#include "kernels/peak.h"

#define PEAK_CHAINS(data, vector, chains, step)                                                    \
    do {                                                                                           \
        const vector x = *(const vector *)(data)->x;                                               \
        const vector y = *(const vector *)(data)->y;                                               \
        vector v[chains];                                                                          \
        _Pragma("GCC unroll 24") for (int i = 0; i < (chains); i++)                                \
        {                                                                                          \
            v[i] = ((const vector *)(data)->start)[i];                                             \
        }                                                                                          \
        for (int repeat = 0; repeat < PEAK_REPEATS; repeat++) {                                    \
            _Pragma("GCC unroll 24") for (int i = 0; i < (chains); i++)                            \
            {                                                                                      \
                step(v[i], x, y);                                                                  \
            }                                                                                      \
        }                                                                                          \
        _Pragma("GCC unroll 24") for (int i = 0; i < (chains); i++)                                \
        {                                                                                          \
            ((vector *)(data)->end)[i] = v[i];                                                     \
        }                                                                                          \
    } while (0)
