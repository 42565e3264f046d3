/* truepeak's own matrix product, C = A B on row-major matrices, on one thread. C is in
 * dtype_accumulator() of the operands' type.
 *
 * Kernels work on words. A word is as wide as an element of C, and holds the operands of one
 * multiply-add: one value, widened if need be, or several in a row for a dot product. */
#pragma once

#include "util/dtype.h"
#include "util/isa.h"

enum {
    GEMM_DEPTH_BYTES = 1536, /* of a row of A's words: the most that one tile sums */
    GEMM_A_STRIDE_BYTES = GEMM_DEPTH_BYTES + 64,
    GEMM_CORRECTION_AT = GEMM_DEPTH_BYTES, /* in a row of A's words; see b_offset */
};

/* A word, which may alias any type. */
typedef float gemm_word __attribute__((may_alias));
typedef double gemm_wide_word __attribute__((may_alias));

/* The product of some rows of A's words, GEMM_A_STRIDE_BYTES apart, and some rows of B. */
typedef struct {
    size_t rows, columns; /* `columns` is a multiple of a tile's */
    size_t depth;         /* in words */
    const char *a, *b;
    char *c;
    size_t b_stride_bytes, c_stride_bytes;
    bool adds; /* C += A B */
    /* For multiply_in_place: */
    size_t word_step;      /* it takes every n-th word */
    size_t prefetch_bytes; /* how far ahead in B */
} gemm_panel;

typedef struct {
    const char *name;
    dtype type;
    isa needs;
    isa_extension also_needs;
    /* The kernel adds this to each int8 value of B. Each row of A's words has a correction that
     * cancels it, and multiply_packed starts its sums from that correction. */
    int b_offset;
    size_t word_values;
    size_t tile_rows, tile_bytes; /* of the part of C that stays in registers */
    size_t held_words;            /* the depth of a tile of B that fits in registers instead */
    /* Makes `bytes` of words, a multiple of `tile_bytes`, from a row of A. */
    void (*pack_a)(dtype type, const char *values, size_t bytes, char *words);
    /* Writes the panel's B to `packed`: all the words of each tile in turn, `tile_stride_bytes`
     * apart. */
    void (*pack_b)(dtype type, const gemm_panel *panel, char *packed, size_t tile_stride_bytes);
    /* For a whole tile of rows, and a packed B whose tiles are `b_stride_bytes` apart. */
    void (*multiply_packed)(dtype type, const gemm_panel *panel);
    /* For any number of rows, and an unpacked B, at a depth of `held_words`, half of that, or 1. It
     * adds to a C that holds all the rows of each tile in turn. */
    void (*multiply_in_place)(dtype type, const gemm_panel *panel);
} gemm_kernel;

/* Each ends with {0}. */
extern const gemm_kernel gemm_avx2[], gemm_avx512[], gemm_avx512_dot[], gemm_neon[],
    gemm_neon_bf16[];

/* This architecture's lists, widest first, NULL-terminated. */
extern const gemm_kernel *const gemm_kernels[];

enum { MOST_GEMM_KERNELS = 2 };

/* Lists the usable kernels for `type` that have the widest vectors, and returns their number. There
 * are two where one uses a dot product, which is slower on some CPUs. */
size_t gemm_usable_kernels(dtype type, isa cap, const gemm_kernel *kernels[MOST_GEMM_KERNELS]);

size_t gemm_tile_columns(const gemm_kernel *kernel);

typedef struct {
    const gemm_kernel *kernel;
    size_t m, n, k;
    const char *a, *b;
    char *c;
    size_t a_stride_bytes, b_stride_bytes, c_stride_bytes;
    char *scratch; /* gemm_scratch_bytes(), on a cache line */
} gemm_task;

/* The part of a task with these rows and columns of C. */
gemm_task gemm_part(const gemm_task *task, size_t row, size_t rows, size_t column, size_t columns);

enum { GEMM_THIN_ROWS = 16 };

/* The caller tries several of these, since the fastest depends on the CPU and on the shape. */
typedef struct {
    size_t block_bytes; /* how much to keep in L2 */
    /* For up to GEMM_THIN_ROWS rows, where reading B is most of the work: B is not packed, but read
     * once, a few rows at a time. */
    bool streams;
    bool fewer_rows;           /* reads half as many rows at a time */
    bool prefetches_next_rows; /* and not further along the current rows */
} gemm_style;

size_t gemm_scratch_bytes(size_t block_bytes);

void gemm_multiply(const gemm_task *task, gemm_style style);

/* Adds `bytes` of one C to another, where the sums were made in parts. */
void gemm_add(const gemm_kernel *kernel, const char *from, size_t bytes, char *to);
