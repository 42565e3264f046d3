/* The product of a tile of inputs and panels of weights. The file that includes this first includes
 * float_vectors.h, and defines PANEL_VECTORS, TILE_ROWS, INT8_TILE_ROWS and these:
 *
 *   bool has_form(operand_form form)
 *   vector load_words(operand_form form, const char *weights)
 *   vector multiply_add(operand_form form, vector sums, const char *input, vector words)
 *
 * `form` and the number of rows are constants wherever they are inlined, so the sums stay in
 * registers. */
#pragma once

#include "kernels/decoder.h"

enum { PANEL = LANES * PANEL_VECTORS, RUN_WORDS = 4 };

#define WITH_FORM(constant, form, function, ...)                                                   \
    if (has_form(constant) && (form) == (constant)) {                                              \
        function(constant, __VA_ARGS__);                                                           \
    }

#define WITH_CONSTANT_FORM(...)                                                                    \
    WITH_FORM(FORM_FP32, __VA_ARGS__)                                                              \
    WITH_FORM(FORM_BF16, __VA_ARGS__)                                                              \
    WITH_FORM(FORM_FP16, __VA_ARGS__)                                                              \
    WITH_FORM(FORM_BF16_PAIRS, __VA_ARGS__)                                                        \
    WITH_FORM(FORM_INT8_PAIRS, __VA_ARGS__)                                                        \
    WITH_FORM(FORM_INT8_QUADS, __VA_ARGS__)

typedef vector tile_sums[TILE_ROWS][PANEL_VECTORS];

/* Spreads prefetches evenly over the arithmetic, since a burst of them would stall it. */
typedef struct {
    const char *next;
    size_t lines, step_bytes; /* for each run of words */
} prefetcher;

ALWAYS_INLINE prefetcher start_prefetcher(const tile_product *product, size_t runs_in_group)
{
    const uint32_t run_bytes = (uint32_t)count_parts(product->ahead_bytes, runs_in_group);
    const uint32_t lines = (run_bytes + LINE - 1) / LINE;
    return (prefetcher){product->ahead, lines, lines ? (run_bytes + lines - 1) / lines : 0};
}

ALWAYS_INLINE void prefetch_run(prefetcher *ahead)
{
#pragma GCC unroll 1
    for (size_t i = ahead->lines; i > 0; i--, ahead->next += ahead->step_bytes) {
        __builtin_prefetch(ahead->next, 0, 2);
    }
}

ALWAYS_INLINE size_t tile_rows_of(operand_form form)
{
    return is_quantized(form) ? INT8_TILE_ROWS : TILE_ROWS;
}

/* With few rows, each has several sets of sums, so that no multiply-add waits for the last. */
ALWAYS_INLINE size_t sets_of_sums(operand_form form, size_t rows)
{
    if (is_quantized(form) || rows > 3) {
        return 1;
    }
    return rows == 1 ? 4 : 2;
}

ALWAYS_INLINE void add_group(operand_form form, size_t rows, tile_sums sums, const char *inputs,
                             const char *weights, prefetcher *ahead)
{
    const size_t vector_bytes = LANES * word_values(form) * value_bytes(form);
    const char *end = inputs + GROUP / word_values(form) * 4;
#pragma GCC unroll 1
    do {
        prefetch_run(ahead);
#pragma GCC unroll 4
        for (size_t word = 0; word < RUN_WORDS; word++, inputs += 4) {
            /* This keeps the compiler from loading ahead, for which no register is free. */
            __asm__ volatile("" ::: "memory");
            vector across[PANEL_VECTORS];
#pragma GCC unroll 4
            for (size_t i = 0; i < PANEL_VECTORS; i++, weights += vector_bytes) {
                across[i] = load_words(form, weights);
            }
#pragma GCC unroll 12
            for (size_t row = 0; row < rows; row++) {
                vector *own = sums[word % sets_of_sums(form, rows) * rows + row];
#pragma GCC unroll 4
                for (size_t i = 0; i < PANEL_VECTORS; i++) {
                    own[i] = multiply_add(form, own[i], inputs + row * input_group_bytes(form),
                                          across[i]);
                }
            }
        }
    } while (inputs != end);
}

ALWAYS_INLINE const input_scale *scale_of(operand_form form, const char *inputs, size_t row)
{
    return (const input_scale *)(inputs + (row + 1) * input_group_bytes(form)) - 1;
}

/* A group is summed in integers, and then scaled. */
ALWAYS_INLINE void add_quantized_group(operand_form form, size_t rows, tile_sums sums,
                                       const char *inputs, const char *weights, prefetcher *ahead)
{
    tile_sums whole;
#pragma GCC unroll 24
    for (size_t i = 0; i < rows * PANEL_VECTORS; i++) {
        whole[i / PANEL_VECTORS][i % PANEL_VECTORS] =
            (vector)((integers){0} + scale_of(form, inputs, i / PANEL_VECTORS)->correction);
    }
    add_group(form, rows, whole, inputs, weights, ahead);
#pragma GCC unroll 4
    for (size_t i = 0; i < PANEL_VECTORS; i++) {
        const vector scales =
            load_words(FORM_FP16, weights + GROUP * PANEL + i * LANES * sizeof(uint16_t));
#pragma GCC unroll 12
        for (size_t row = 0; row < rows; row++) {
            sums[row][i] += __builtin_convertvector((integers)whole[row][i], vector) *
                            (scales * scale_of(form, inputs, row)->scale);
        }
    }
}

ALWAYS_INLINE void store_sums(size_t rows, size_t sets, tile_sums sums, float *out, size_t stride,
                              bool adds)
{
#pragma GCC unroll 12
    for (size_t row = 0; row < rows; row++, out += stride) {
#pragma GCC unroll 4
        for (size_t i = 0; i < PANEL_VECTORS; i++) {
            vector total = sums[row][i];
#pragma GCC unroll 4
            for (size_t set = 1; set < sets; set++) {
                total += sums[set * rows + row][i];
            }
            if (adds) {
                total += *at(out + i * LANES);
            }
            *at(out + i * LANES) = total;
        }
    }
}

ALWAYS_INLINE void multiply_rows(operand_form form, size_t rows, const tile_product *product)
{
    if (rows > tile_rows_of(form)) {
        return;
    }
    const size_t sets = sets_of_sums(form, rows);
    const size_t stride_bytes = product->group_stride_bytes;
    prefetcher ahead = start_prefetcher(product, GROUP / word_values(form) / RUN_WORDS);
    for (size_t panel = 0; panel < product->panels; panel++) {
        const char *inputs = product->inputs;
        const char *weights = product->weights + panel * product->panel_stride_bytes;
        tile_sums sums;
#pragma GCC unroll 24
        for (size_t i = 0; i < sets * rows * PANEL_VECTORS; i++) {
            sums[i / PANEL_VECTORS][i % PANEL_VECTORS] = (vector){0};
        }
        for (size_t left = product->groups; left > 0; left--) {
            if (is_quantized(form)) {
                add_quantized_group(form, rows, sums, inputs, weights, &ahead);
            } else {
                add_group(form, rows, sums, inputs, weights, &ahead);
            }
            inputs += tile_rows_of(form) * input_group_bytes(form);
            weights += stride_bytes;
        }
        if (product->adds) {
            store_sums(rows, sets, sums, product->out + panel * PANEL, product->out_stride, true);
        } else {
            store_sums(rows, sets, sums, product->out + panel * PANEL, product->out_stride, false);
        }
    }
}

#define WITH_ROWS(rows)                                                                            \
    case rows:                                                                                     \
        multiply_rows(form, rows, product);                                                        \
        break

ALWAYS_INLINE void multiply_in_form(operand_form form, const tile_product *product)
{
    switch (product->rows) {
        WITH_ROWS(1);
        WITH_ROWS(2);
        WITH_ROWS(3);
        WITH_ROWS(4);
        WITH_ROWS(5);
        WITH_ROWS(6);
        WITH_ROWS(7);
        WITH_ROWS(8);
        WITH_ROWS(9);
        WITH_ROWS(10);
        WITH_ROWS(11);
    default:
        multiply_rows(form, 12, product);
    }
}

static void multiply(operand_form form, const tile_product *product)
{
    WITH_CONSTANT_FORM(form, multiply_in_form, product)
}
