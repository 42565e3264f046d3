/* The vector operations of the layer kernels. The including file defines LANES, the floats in a
 * vector, and TILE_VECTORS, the most vectors for which TILE_ROWS rows fit in registers. */
#pragma once

#include "kernels/float_vectors.h"
#include "kernels/layers.h"

enum { PANEL = LANES * TILE_VECTORS };

/* C = A B, or C += A B, where C is PANEL wide, and B's rows follow each other. */
typedef struct {
    size_t rows, depth;
    const float *a;
    size_t a_stride;
    const float *b;
    float *c;
    size_t c_stride;
    bool adds;
    const float *next_b; /* as large as B, to be fetched meanwhile; or NULL */
} panel_product;

/* The long loop is not unrolled, since GCC would then spill the sums. */
ALWAYS_INLINE void multiply_tile(const panel_product *product, size_t first, int rows)
{
    const size_t a_stride = product->a_stride;
    const float *a = product->a + first * a_stride;
    const float *end = product->b + product->depth * PANEL;
    float *c = product->c + first * product->c_stride;
    vector sums[TILE_ROWS][TILE_VECTORS] = {0};
    for (int row = 0; row < rows; row++) {
        __builtin_prefetch(c + (size_t)row * product->c_stride, 1);
    }
    for (const float *b = product->b; b < end; b += PANEL, a++) {
        vector across[TILE_VECTORS];
#pragma GCC unroll 4
        for (int j = 0; j < TILE_VECTORS; j++) {
            across[j] = *at(b + j * LANES);
        }
#pragma GCC unroll 6
        for (int row = 0; row < rows; row++) {
#pragma GCC unroll 4
            for (int j = 0; j < TILE_VECTORS; j++) {
                sums[row][j] += a[(size_t)row * a_stride] * across[j];
            }
        }
    }
    const bool adds = product->adds;
    const size_t c_stride = product->c_stride;
#pragma GCC unroll 6
    for (int row = 0; row < rows; row++) {
#pragma GCC unroll 4
        for (int j = 0; j < TILE_VECTORS; j++) {
            vector *place = at(c + (size_t)row * c_stride + j * LANES);
            if (adds) {
                *place += sums[row][j];
            } else {
                *place = sums[row][j];
            }
        }
    }
}

/* Divides the rows evenly among the tiles, since a tile of under four rows is slow. */
static __attribute__((noinline)) void multiply_panel(const panel_product *product)
{
    enum { LINE_FLOATS = 16 };
    const size_t tiles = (product->rows + TILE_ROWS - 1) / TILE_ROWS;
    const size_t lines_a_tile =
        product->next_b ? product->depth * PANEL / LINE_FLOATS / tiles + 1 : 0;
    size_t first = 0;
    for (size_t tile = 0; tile < tiles; tile++) {
        const size_t rows = (product->rows - first) / (tiles - tile);
        for (size_t line = 0; line < lines_a_tile; line++) {
            __builtin_prefetch(product->next_b + (tile * lines_a_tile + line) * LINE_FLOATS, 0, 2);
        }
        switch (rows) {
        case 1:
            multiply_tile(product, first, 1);
            break;
        case 2:
            multiply_tile(product, first, 2);
            break;
        case 3:
            multiply_tile(product, first, 3);
            break;
        case 4:
            multiply_tile(product, first, 4);
            break;
        case 5:
            multiply_tile(product, first, 5);
            break;
        default:
            multiply_tile(product, first, TILE_ROWS);
        }
        first += rows;
    }
}
