/* The loops of every GEMM kernel. The file that includes this first defines VECTOR_BYTES,
 * TILE_ROWS, TILE_VECTORS, HELD_WORDS, a type `vector` that holds any words, and these:
 *
 *   size_t word_values(dtype type)
 *   vector load_a(dtype type, const char *values)
 *       a vector of words from one row of A
 *   void load_b(dtype type, const char *values, size_t stride_bytes, vector words[TILE_VECTORS])
 *       a word for each column of a tile, from word_values() rows of B
 *   vector multiply_add(dtype type, vector sums, const char *word, vector b)
 *
 * `type` is a constant wherever they are inlined, so no branch is left in a loop. */
#pragma once

#include "kernels/gemm.h"

#include <stdint.h>
#include <string.h>

enum { TILE_BYTES = TILE_VECTORS * VECTOR_BYTES, CACHE_LINE_BYTES = 64 };

typedef float floats __attribute__((vector_size(VECTOR_BYTES)));
typedef double doubles __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t integers __attribute__((vector_size(VECTOR_BYTES)));
typedef vector any_vector __attribute__((aligned(1), may_alias));

#define WITH_CONSTANT_TYPE(type, function, ...)                                                    \
    ((type) == DTYPE_FP32   ? function(DTYPE_FP32, __VA_ARGS__)                                    \
     : (type) == DTYPE_FP64 ? function(DTYPE_FP64, __VA_ARGS__)                                    \
     : (type) == DTYPE_BF16 ? function(DTYPE_BF16, __VA_ARGS__)                                    \
     : (type) == DTYPE_FP16 ? function(DTYPE_FP16, __VA_ARGS__)                                    \
                            : function(DTYPE_INT8, __VA_ARGS__))

INLINED size_t word_bytes(dtype type)
{
    return type == DTYPE_FP64 ? 8 : 4;
}

/* The bytes of one row of B that correspond to one vector of C. */
INLINED size_t source_bytes(dtype type)
{
    if (type == DTYPE_INT8) {
        return VECTOR_BYTES / 4;
    }
    return type == DTYPE_BF16 || type == DTYPE_FP16 ? VECTOR_BYTES / 2 : VECTOR_BYTES;
}

INLINED vector add(dtype type, vector a, vector b)
{
    if (type == DTYPE_INT8) {
        return (vector)((integers)a + (integers)b);
    }
    return type == DTYPE_FP64 ? (vector)((doubles)a + (doubles)b) : (vector)((floats)a + (floats)b);
}

INLINED void pack_row(dtype type, const char *values, size_t bytes, char *words)
{
    for (size_t i = 0; i < bytes / VECTOR_BYTES; i++) {
        ((any_vector *)words)[i] =
            load_a(type, values + i * source_bytes(type) * word_values(type));
    }
}

static void pack_a(dtype type, const char *values, size_t bytes, char *words)
{
    WITH_CONSTANT_TYPE(type, pack_row, values, bytes, words);
}

INLINED void prefetch(const char *from, size_t bytes)
{
#pragma GCC unroll 16
    for (size_t at = 0; at < bytes; at += CACHE_LINE_BYTES) {
        __builtin_prefetch(from + at, 0, 2);
    }
}

/* Prefetches later rows, since a row of the block is too short for the hardware prefetcher. */
INLINED void pack_tiles(dtype type, gemm_panel panel, char *packed, size_t tile_stride_bytes)
{
    enum { ROWS_AHEAD = 4 };
    const size_t stride = panel.b_stride_bytes;
    const size_t tiles = panel.columns * word_bytes(type) / TILE_BYTES;
    const size_t tile_source_bytes = TILE_VECTORS * source_bytes(type);
    for (size_t word = 0; word < panel.depth; word++) {
        const char *from = panel.b + word * word_values(type) * stride;
        for (size_t tile = 0; tile < tiles; tile++, from += tile_source_bytes) {
            for (size_t row = 0; row < word_values(type); row++) {
                prefetch(from + (ROWS_AHEAD + row) * stride, tile_source_bytes);
            }
            load_b(type, from, stride,
                   (vector *)(packed + tile * tile_stride_bytes + word * TILE_BYTES));
        }
    }
}

static void pack_b(dtype type, const gemm_panel *panel, char *packed, size_t tile_stride_bytes)
{
    WITH_CONSTANT_TYPE(type, pack_tiles, *panel, packed, tile_stride_bytes);
}

INLINED void add_products(dtype type, vector sums[TILE_VECTORS], const char *word,
                          const vector b[TILE_VECTORS])
{
#pragma GCC unroll 4
    for (size_t i = 0; i < TILE_VECTORS; i++) {
        sums[i] = multiply_add(type, sums[i], word, b[i]);
    }
}

INLINED void store_tile(dtype type, vector sums[TILE_ROWS][TILE_VECTORS], char *c,
                        size_t stride_bytes, bool adds)
{
#pragma GCC unroll 12
    for (size_t row = 0; row < TILE_ROWS; row++, c += stride_bytes) {
#pragma GCC unroll 4
        for (size_t i = 0; i < TILE_VECTORS; i++) {
            any_vector *place = (any_vector *)c + i;
            *place = adds ? add(type, *place, sums[row][i]) : sums[row][i];
        }
    }
}

/* The barrier keeps the compiler from loading ahead, for which no register is free. */
INLINED void multiply_word(dtype type, vector sums[TILE_ROWS][TILE_VECTORS], const char *a,
                           const vector *b)
{
    __asm__ volatile("" ::: "memory");
    vector across[TILE_VECTORS];
#pragma GCC unroll 4
    for (size_t i = 0; i < TILE_VECTORS; i++) {
        across[i] = b[i];
    }
#pragma GCC unroll 12
    for (size_t row = 0; row < TILE_ROWS; row++) {
        add_products(type, sums[row], a + row * GEMM_A_STRIDE_BYTES, across);
    }
}

/* Keeps other instructions few: they delay the multiply-adds where two threads share a core. */
INLINED void multiply_tile(dtype type, const gemm_panel *panel, const vector *b, char *c)
{
    enum { UNROLLED = 8 };
    vector sums[TILE_ROWS][TILE_VECTORS] = {0};
    const char *a = panel->a;
#pragma GCC unroll 24
    for (size_t i = 0; type == DTYPE_INT8 && i < (size_t)TILE_ROWS * TILE_VECTORS; i++) {
        int32_t correction = 0;
        memcpy(&correction, a + i / TILE_VECTORS * GEMM_A_STRIDE_BYTES + GEMM_CORRECTION_AT,
               sizeof correction);
        sums[i / TILE_VECTORS][i % TILE_VECTORS] = (vector)((integers){0} + correction);
    }
    const char *end = a + panel->depth * word_bytes(type);
    const char *unrolled_end = end - panel->depth % UNROLLED * word_bytes(type);
    for (; a != unrolled_end; a += UNROLLED * word_bytes(type), b += UNROLLED * TILE_VECTORS) {
#pragma GCC unroll 8
        for (size_t i = 0; i < UNROLLED; i++) {
            multiply_word(type, sums, a + i * word_bytes(type), b + i * TILE_VECTORS);
        }
    }
    for (; a != end; a += word_bytes(type), b += TILE_VECTORS) {
        multiply_word(type, sums, a, b);
    }
    if (panel->adds) {
        store_tile(type, sums, c, panel->c_stride_bytes, true);
    } else {
        store_tile(type, sums, c, panel->c_stride_bytes, false);
    }
}

/* The rows of A stay in L1 while B's tiles stream from L2. Meanwhile each tile of C, and a share of
 * the next rows of A, are prefetched. */
INLINED void multiply_tiles(dtype type, gemm_panel panel)
{
    const size_t tiles = panel.columns * word_bytes(type) / TILE_BYTES;
    const size_t a_bytes = (size_t)TILE_ROWS * GEMM_A_STRIDE_BYTES;
    const size_t share_bytes = (a_bytes / CACHE_LINE_BYTES / tiles + 1) * CACHE_LINE_BYTES;
    for (size_t tile = 0; tile < tiles; tile++) {
        char *c = panel.c + tile * TILE_BYTES;
        for (size_t row = 0; row < TILE_ROWS; row++) {
            prefetch(c + row * panel.c_stride_bytes, TILE_BYTES);
        }
        prefetch(panel.a + a_bytes + tile * share_bytes, share_bytes);
        multiply_tile(type, &panel, (const vector *)(panel.b + tile * panel.b_stride_bytes), c);
    }
}

static void multiply_packed(dtype type, const gemm_panel *panel)
{
    WITH_CONSTANT_TYPE(type, multiply_tiles, *panel);
}

/* The first of the rows of B that make this word of a panel. */
INLINED const char *rows_of_word(dtype type, const gemm_panel *panel, const char *b, size_t word)
{
    return b + word * panel->word_step * word_values(type) * panel->b_stride_bytes;
}

/* Holds `depth` words of one tile of B in registers, and multiplies every row of A by them. */
INLINED void stream_tile(dtype type, const gemm_panel *panel, size_t depth, size_t a_step_bytes,
                         const char *b, vector *c)
{
    vector held[HELD_WORDS][TILE_VECTORS];
#pragma GCC unroll 8
    for (size_t word = 0; word < depth; word++) {
        load_b(type, rows_of_word(type, panel, b, word), panel->b_stride_bytes, held[word]);
    }
    const char *a = panel->a;
    for (size_t row = 0; row < panel->rows; row++, a += GEMM_A_STRIDE_BYTES, c += TILE_VECTORS) {
        vector sums[TILE_VECTORS];
#pragma GCC unroll 4
        for (size_t i = 0; i < TILE_VECTORS; i++) {
            sums[i] = c[i];
        }
#pragma GCC unroll 8
        for (size_t word = 0; word < depth; word++) {
            add_products(type, sums, a + word * a_step_bytes, held[word]);
        }
#pragma GCC unroll 4
        for (size_t i = 0; i < TILE_VECTORS; i++) {
            c[i] = sums[i];
        }
    }
}

INLINED void stream_tiles(dtype type, gemm_panel panel, size_t depth, size_t a_step_bytes)
{
    const size_t tiles = panel.columns * word_bytes(type) / TILE_BYTES;
    const size_t tile_source_bytes = TILE_VECTORS * source_bytes(type);
    for (size_t tile = 0; tile < tiles; tile++) {
        const char *b = panel.b + tile * tile_source_bytes;
        if (tile * tile_source_bytes % CACHE_LINE_BYTES == 0) {
#pragma GCC unroll 32
            for (size_t row = 0; row < depth * word_values(type); row++) {
                const char *rows = rows_of_word(type, &panel, b, row / word_values(type));
                prefetch(rows + row % word_values(type) * panel.b_stride_bytes +
                             panel.prefetch_bytes,
                         tile_source_bytes);
            }
        }
        stream_tile(type, &panel, depth, a_step_bytes, b,
                    (vector *)panel.c + tile * panel.rows * TILE_VECTORS);
    }
}

/* With a single row, its words stay in registers. They come from a copy that no store can alias. */
INLINED void stream_rows(dtype type, gemm_panel panel, size_t depth)
{
    const size_t a_step_bytes = panel.word_step * word_bytes(type);
    if (panel.rows == 1) {
        _Alignas(double) char words[HELD_WORDS * sizeof(double)];
        for (size_t word = 0; word < depth; word++) {
            memcpy(words + word * word_bytes(type), panel.a + word * a_step_bytes,
                   word_bytes(type));
        }
        panel.a = words;
        stream_tiles(type, panel, depth, word_bytes(type));
    } else {
        stream_tiles(type, panel, depth, a_step_bytes);
    }
}

static void multiply_in_place(dtype type, const gemm_panel *panel)
{
    if (panel->depth == HELD_WORDS) {
        WITH_CONSTANT_TYPE(type, stream_rows, *panel, HELD_WORDS);
    } else if (panel->depth == HELD_WORDS / 2) {
        WITH_CONSTANT_TYPE(type, stream_rows, *panel, HELD_WORDS / 2);
    } else {
        WITH_CONSTANT_TYPE(type, stream_tiles, *panel, 1, 0);
    }
}

/* The last members of a gemm_kernel's initializer. */
#define GEMM_LOOPS                                                                                 \
    TILE_ROWS, TILE_BYTES, HELD_WORDS, pack_a, pack_b, multiply_packed, multiply_in_place
