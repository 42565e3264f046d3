/* A packed matrix times rows of packed inputs, shared out among threads. */
#pragma once

#include "kernels/decoder.h"

typedef enum {
    PRODUCT_STORED,
    PRODUCT_ADDED,
    PRODUCT_GATED, /* SwiGLU: a panel gives half as many outputs; see row_functions' `gate` */
} product_use;

/* Where several panels are read at once, they are adjacent here. Prefetching runs past their
 * ends, so it pays to put what the thread reads next there. */
typedef struct {
    char **panels;
    size_t panel_count, groups;
} packed_matrix;

typedef struct {
    const decoder_kernel *kernel;
    const packed_matrix *matrix;
    const char *inputs;
    size_t rows;
    float *out; /* with room for whole panels */
    size_t out_stride;
    product_use use;
    const char *then; /* what the thread reads next, to be prefetched; or NULL */
} matrix_product;

/* Where a thread's share of `count` items starts. The shares with an extra item are spread out, so
 * that each socket has as many. With one tile of rows, a thread reads this share of the panels. */
static inline size_t share_start(size_t count, size_t thread, size_t threads)
{
    return count * thread / threads;
}

/* Of a thread's scratch, for a gated product of up to `rows` rows. Other products need none. */
size_t gate_scratch_bytes(const decoder_kernel *kernel, size_t rows, size_t groups);

void multiply_share(const matrix_product *product, size_t thread, size_t threads, float *scratch);
