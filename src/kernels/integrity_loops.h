/* The loops of the integrity kernels, for any `vector`: a uint64_t, or a vector of them. The file
 * that uses them defines IN_REGISTER, the constraint of its vectors in inline assembly. */
#pragma once

#include "kernels/integrity.h"

#include <string.h>

/* The compiler must produce each result, and may not rearrange the sum of them. */
#define ADD_RESULT(sum, result)                                                                    \
    do {                                                                                           \
        __asm__ volatile("" : IN_REGISTER(result));                                                \
        (sum) += (result);                                                                         \
    } while (0)

enum { HELD_ROWS = 8, SUMS = 4 };

#define LOAD_VECTOR(into, from) memcpy(&(into), from, sizeof(into))

/* Defines a kernel. `result` is an expression of the vectors a, b and c, and of `scratch`. */
#define INTEGRITY_KERNEL(name, vector, result)                                                     \
    static void name(const integrity_operands *in, integrity_scratch *scratch,                     \
                     integrity_digest *digest)                                                     \
    {                                                                                              \
        (void)scratch;                                                                             \
        for (size_t word = 0; word < ROW_WORDS; word += sizeof(vector) / 8) {                      \
            vector sums[SUMS] = {0};                                                               \
            for (size_t first = 0; first < B_ROWS; first += HELD_ROWS) {                           \
                vector held[HELD_ROWS];                                                            \
                for (size_t j = 0; j < HELD_ROWS; j++) {                                           \
                    LOAD_VECTOR(held[j], &in->b[first + j][word]);                                 \
                }                                                                                  \
                for (size_t i = 0; i < A_ROWS; i++) {                                              \
                    vector a;                                                                      \
                    vector c;                                                                      \
                    LOAD_VECTOR(a, &in->a[i][word]);                                               \
                    LOAD_VECTOR(c, &in->c[i][word]);                                               \
                    _Pragma("GCC unroll 8") for (size_t j = 0; j < HELD_ROWS; j++)                 \
                    {                                                                              \
                        const vector b = held[j];                                                  \
                        vector made = (vector)(result);                                            \
                        ADD_RESULT(sums[j % SUMS], made);                                          \
                    }                                                                              \
                }                                                                                  \
            }                                                                                      \
            sums[0] += sums[1] + sums[2] + sums[3];                                                \
            memcpy(&digest->words[word], &sums[0], sizeof(vector));                                \
        }                                                                                          \
    }

/* Defines a kernel of OPERATION_COPY, from `copy(to, from)`. It zeroes what it reads back, so that
 * a store that is lost in the next run shows. */
#define INTEGRITY_COPY_KERNEL(name, vector, copy)                                                  \
    static void name(const integrity_operands *in, integrity_scratch *scratch,                     \
                     integrity_digest *digest)                                                     \
    {                                                                                              \
        enum { PARTS = ROW_BYTES / sizeof(vector) };                                               \
        vector sums[PARTS] = {0};                                                                  \
        for (size_t i = 0; i < COPIES; i++) {                                                      \
            copy(scratch->copies + i * COPY_STRIDE, (const unsigned char *)in);                    \
        }                                                                                          \
        __asm__ volatile("" : : : "memory");                                                       \
        for (size_t i = 0; i < COPIES; i++) {                                                      \
            unsigned char *at = scratch->copies + i * COPY_STRIDE;                                 \
            for (size_t row = 0; row < COPY_BYTES / ROW_BYTES; row++) {                            \
                for (size_t part = 0; part < PARTS; part++, at += sizeof(vector)) {                \
                    vector found;                                                                  \
                    LOAD_VECTOR(found, at);                                                        \
                    memset(at, 0, sizeof found);                                                   \
                    ADD_RESULT(sums[part], found);                                                 \
                }                                                                                  \
            }                                                                                      \
        }                                                                                          \
        memcpy(digest, sums, sizeof sums);                                                         \
    }

/* Defines such a `copy`, through registers. */
#define INTEGRITY_COPY(name, vector)                                                               \
    static inline void name(unsigned char *to, const unsigned char *from)                          \
    {                                                                                              \
        _Pragma("GCC unroll 4") for (size_t at = 0; at < COPY_BYTES; at += sizeof(vector))         \
        {                                                                                          \
            vector moved;                                                                          \
            LOAD_VECTOR(moved, from + at);                                                         \
            __asm__ volatile("" : IN_REGISTER(moved));                                             \
            memcpy(to + at, &moved, sizeof moved);                                                 \
        }                                                                                          \
    }
