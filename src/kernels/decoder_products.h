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

enum {
    PANEL = LANES * PANEL_VECTORS,
    RUN_WORDS = 4,
    STREAM_AHEAD_BYTES = 8 << 10,
    /* of all streams together */
};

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

/* The constants of one version of the loops. */
typedef struct {
    operand_form form;
    size_t rows;
    size_t panels; /* that are multiplied at once */
    bool streams;  /* it prefetches further along the same panels */
} tile_kind;

/* Spreads prefetches evenly over the arithmetic, since a burst of them would stall it. */
typedef struct {
    const char *next;
    size_t lines, step_bytes; /* for each run of words */
    bool into_l1;
} prefetcher;

/* On AMD's cores a prefetch into L2 is the slower kind, by up to a fifth of a product's speed. */
ALWAYS_INLINE bool prefetches_into_l1(void)
{
#if defined(__x86_64__)
    return __builtin_cpu_is("amd");
#else
    return false;
#endif
}

ALWAYS_INLINE prefetcher start_prefetcher(operand_form form, const tile_product *product)
{
    const size_t runs = GROUP / word_values(form) / RUN_WORDS;
    const uint32_t run_bytes = (uint32_t)count_parts(product->ahead_bytes, runs);
    const uint32_t lines = (run_bytes + LINE - 1) / LINE;
    return (prefetcher){product->ahead, lines, lines ? (run_bytes + lines - 1) / lines : 0,
                        prefetches_into_l1()};
}

ALWAYS_INLINE void prefetch_run(prefetcher *ahead)
{
#pragma GCC unroll 1
    for (size_t i = ahead->lines; i > 0; i--, ahead->next += ahead->step_bytes) {
        if (ahead->into_l1) {
            __builtin_prefetch(ahead->next, 0, 3);
        } else {
            __builtin_prefetch(ahead->next, 0, 2);
        }
    }
}

/* A small tile has several sets of sums, so that no multiply-add waits for the one before. */
ALWAYS_INLINE size_t sets_of_sums(tile_kind kind)
{
    if (is_quantized(kind.form) || kind.rows * kind.panels > 3) {
        return 1;
    }
    return kind.rows * kind.panels == 1 ? 4 : 2;
}

ALWAYS_INLINE size_t word_row_bytes(operand_form form)
{
    return PANEL * word_values(form) * value_bytes(form);
}

/* One word of each row, times one word of each of a panel's outputs. */
ALWAYS_INLINE void add_word(tile_kind kind, vector sums[][PANEL_VECTORS], const char *inputs,
                            const char *weights)
{
    /* This keeps the compiler from loading ahead, for which no register is free. */
    __asm__ volatile("" ::: "memory");
    vector across[PANEL_VECTORS];
#pragma GCC unroll 4
    for (size_t i = 0; i < PANEL_VECTORS; i++) {
        across[i] = load_words(kind.form, weights + i * word_row_bytes(kind.form) / PANEL_VECTORS);
    }
#pragma GCC unroll 12
    for (size_t row = 0; row < kind.rows; row++) {
#pragma GCC unroll 4
        for (size_t i = 0; i < PANEL_VECTORS; i++) {
            sums[row][i] = multiply_add(kind.form, sums[row][i],
                                        inputs + row * input_group_bytes(kind.form), across[i]);
        }
    }
}

ALWAYS_INLINE void prefetch_stream(tile_kind kind, const char *weights, size_t offset, size_t bytes)
{
#pragma GCC unroll 2
    for (size_t at = count_parts(offset, LINE) * LINE; at < offset + bytes; at += LINE) {
        __builtin_prefetch(weights + at + STREAM_AHEAD_BYTES / kind.panels / LINE * LINE);
    }
}

/* The group is at `offset` in each panel. */
ALWAYS_INLINE void add_group(tile_kind kind, tile_sums sums, const char *inputs,
                             const char *const *panels, size_t offset, prefetcher *ahead)
{
    const size_t row_bytes = word_row_bytes(kind.form);
    const char *end = inputs + GROUP / word_values(kind.form) * 4;
#pragma GCC unroll 1
    do {
        if (!kind.streams) {
            prefetch_run(ahead);
        }
#pragma GCC unroll 4
        for (size_t word = 0; word < RUN_WORDS; word++) {
#pragma GCC unroll 4
            for (size_t panel = 0; panel < kind.panels; panel++) {
                if (kind.streams) {
                    prefetch_stream(kind, panels[panel] + offset, word * row_bytes, row_bytes);
                }
                add_word(kind, sums + (word % sets_of_sums(kind) * kind.panels + panel) * kind.rows,
                         inputs + 4 * word, panels[panel] + offset + word * row_bytes);
            }
        }
        inputs += 4 * RUN_WORDS;
        offset += RUN_WORDS * row_bytes;
    } while (inputs != end);
}

ALWAYS_INLINE const input_scale *scale_of(operand_form form, const char *inputs, size_t row)
{
    return (const input_scale *)(inputs + (row + 1) * input_group_bytes(form)) - 1;
}

/* A group is summed in integers, and then scaled. */
ALWAYS_INLINE void add_quantized_group(tile_kind kind, tile_sums sums, const char *inputs,
                                       const char *const *panels, size_t offset, prefetcher *ahead)
{
    tile_sums whole;
#pragma GCC unroll 24
    for (size_t i = 0; i < kind.panels * kind.rows * PANEL_VECTORS; i++) {
        const input_scale *own = scale_of(kind.form, inputs, i / PANEL_VECTORS % kind.rows);
        whole[i / PANEL_VECTORS][i % PANEL_VECTORS] = (vector)((integers){0} + own->correction);
    }
    add_group(kind, whole, inputs, panels, offset, ahead);
#pragma GCC unroll 16
    for (size_t column = 0; column < kind.panels * PANEL_VECTORS; column++) {
        const size_t panel = column / PANEL_VECTORS;
        const size_t i = column % PANEL_VECTORS;
        const char *scale_bytes = panels[panel] + offset + GROUP * PANEL;
        if (kind.streams && i == 0) {
            prefetch_stream(kind, scale_bytes, 0, 1);
        }
        const vector scales = load_words(FORM_FP16, scale_bytes + i * LANES * sizeof(uint16_t));
#pragma GCC unroll 12
        for (size_t row = 0; row < kind.rows; row++) {
            sums[panel * kind.rows + row][i] +=
                __builtin_convertvector((integers)whole[panel * kind.rows + row][i], vector) *
                (scales * scale_of(kind.form, inputs, row)->scale);
        }
    }
}

ALWAYS_INLINE void store_sums(tile_kind kind, tile_sums sums, float *out, size_t stride, bool adds)
{
    const size_t in_set = kind.panels * kind.rows;
#pragma GCC unroll 12
    for (size_t k = 0; k < in_set; k++) {
        float *row = out + k % kind.rows * stride + k / kind.rows * PANEL;
#pragma GCC unroll 4
        for (size_t i = 0; i < PANEL_VECTORS; i++) {
            vector total = sums[k][i];
#pragma GCC unroll 4
            for (size_t set = 1; set < sets_of_sums(kind); set++) {
                total += sums[set * in_set + k][i];
            }
            if (adds) {
                total += *at(row + i * LANES);
            }
            *at(row + i * LANES) = total;
        }
    }
}

ALWAYS_INLINE void multiply_tile(tile_kind kind, const tile_product *product,
                                 const char *const *panels, float *out, prefetcher *ahead)
{
    const size_t input_stride_bytes = product->input_stride_bytes;
    const size_t group_stride_bytes = product->group_stride_bytes;
    const char *inputs = product->inputs;
    tile_sums sums;
#pragma GCC unroll 24
    for (size_t i = 0; i < sets_of_sums(kind) * kind.panels * kind.rows * PANEL_VECTORS; i++) {
        sums[i / PANEL_VECTORS][i % PANEL_VECTORS] = (vector){0};
    }
    for (size_t left = product->groups, offset = 0; left > 0; left--) {
        if (is_quantized(kind.form)) {
            add_quantized_group(kind, sums, inputs, panels, offset, ahead);
        } else {
            add_group(kind, sums, inputs, panels, offset, ahead);
        }
        inputs += input_stride_bytes;
        offset += group_stride_bytes;
    }
    if (product->adds) {
        store_sums(kind, sums, out, product->out_stride, true);
    } else {
        store_sums(kind, sums, out, product->out_stride, false);
    }
}

ALWAYS_INLINE void multiply_rows(operand_form form, size_t rows, const tile_product *product)
{
    if (rows > (is_quantized(form) ? INT8_TILE_ROWS : TILE_ROWS)) {
        return;
    }
    prefetcher ahead = start_prefetcher(form, product);
    for (size_t panel = 0; panel < product->panel_count; panel++) {
        const char *weights = product->panels[panel];
        multiply_tile((tile_kind){form, rows, 1}, product, &weights, product->out + panel * PANEL,
                      &ahead);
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

static void multiply(operand_form form, const tile_product *product){
    WITH_CONSTANT_FORM(form, multiply_in_form, product)}

ALWAYS_INLINE void stream_if(tile_kind kind, const tile_product *product)
{
    if (product->rows == kind.rows && product->panel_count == kind.panels) {
        const char *panels[STREAMS];
#pragma GCC unroll 4
        for (size_t i = 0; i < kind.panels; i++) {
            panels[i] = product->panels[i];
        }
        multiply_tile(kind, product, panels, product->out, NULL);
    }
}

ALWAYS_INLINE void stream_in_form(operand_form form, const tile_product *product)
{
    stream_if((tile_kind){form, 1, 4, true}, product);
    stream_if((tile_kind){form, 1, 3, true}, product);
    stream_if((tile_kind){form, 1, 2, true}, product);
    stream_if((tile_kind){form, 1, 1, true}, product);
    stream_if((tile_kind){form, 2, 2, true}, product);
    stream_if((tile_kind){form, 2, 1, true}, product);
    stream_if((tile_kind){form, 3, 2, true}, product);
    stream_if((tile_kind){form, 3, 1, true}, product);
}

static void stream(operand_form form, const tile_product *product)
{
    WITH_CONSTANT_FORM(form, stream_in_form, product)
}
