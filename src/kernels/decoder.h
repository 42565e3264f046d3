/* The kernels of a decoder. Weights, keys and values all have one packed layout, which serves a
 * product with one row of inputs as well as one with hundreds.
 *
 * A matrix is cut into panels of `panel` outputs, and a panel into groups of GROUP inputs. A group
 * is a series of words for each output, interleaved so that a vector holds one word of neighbouring
 * outputs. A word has the values of one multiply-add: one, or several for a dot product. An int8
 * group ends with an fp16 scale for each output.
 *
 * The rows of inputs are packed in tiles of `tile_rows`. A tile holds the first group of each of
 * its rows, then the second of each, and so on. */
#pragma once

#include "util/dtype.h"
#include "util/isa.h"

#include <stdint.h>

enum { GROUP = 32, WIDEST_LANES = 16, LINE = 64 };

/* With few rows, reading the weights is all the work. Several panels are then read at once, since a
 * hardware prefetcher runs only a short way ahead in each stream. */
enum { STREAMS = 4, MOST_STREAMING_ROWS = 3 };

static inline size_t streams_for(size_t rows)
{
    return rows == 1 ? STREAMS : 2;
}

typedef enum {
    FORM_FP32,
    FORM_BF16,       /* weights are widened, and inputs stay fp32 */
    FORM_FP16,       /* likewise */
    FORM_BF16_PAIRS, /* inputs are rounded to bf16 */
    FORM_INT8_PAIRS, /* inputs are rounded to int8, and both are widened to 16 bits */
    FORM_INT8_QUADS, /* inputs are rounded to int8 */
} operand_form;

static inline bool is_quantized(operand_form form)
{
    return form == FORM_INT8_PAIRS || form == FORM_INT8_QUADS;
}

static inline size_t word_values(operand_form form)
{
    if (form == FORM_INT8_QUADS) {
        return 4;
    }
    return form == FORM_BF16_PAIRS || form == FORM_INT8_PAIRS ? 2 : 1;
}

/* Of one weight. */
static inline size_t value_bytes(operand_form form)
{
    if (is_quantized(form)) {
        return 1;
    }
    return form == FORM_FP32 ? 4 : 2;
}

static inline size_t weight_group_bytes(operand_form form, size_t panel)
{
    return panel * (GROUP * value_bytes(form) + (is_quantized(form) ? sizeof(uint16_t) : 0));
}

/* What follows the words of a quantized group of inputs. */
typedef struct {
    float scale;
    int32_t correction; /* cancels the kernel's `weight_offset` */
} input_scale;

/* Of one row. A word of inputs always has four bytes. */
static inline size_t input_group_bytes(operand_form form)
{
    return GROUP / word_values(form) * 4 + (is_quantized(form) ? sizeof(input_scale) : 0);
}

/* One row of inputs to pack. With `gains`, it goes through an RMS norm first. */
typedef struct {
    const float *values, *gains;
    float epsilon;
    size_t groups;
    char *packed;
    size_t group_stride_bytes;
} input_row;

/* One tile of inputs times some panels. */
typedef struct {
    size_t rows, groups, panel_count;
    const char *inputs;
    const char *const *panels;
    size_t input_stride_bytes, group_stride_bytes; /* from one group to the next */
    float *out;
    size_t out_stride;
    bool adds;
    /* Meanwhile `ahead_bytes` are prefetched for each group of each panel, from `ahead` on. */
    const char *ahead;
    size_t ahead_bytes;
} tile_product;

/* A query's softmax over the keys so far. Its weights are 2^(score * factor - highest). */
typedef struct {
    _Alignas(LINE) float totals[WIDEST_LANES]; /* of the weights, to be added together */
    float highest;
    _Alignas(LINE) float sums[]; /* of the weighted values */
} running_softmax;

/* Turns a tile of scores into packed weights for the values, and rescales each row's softmax. */
typedef struct {
    size_t rows, groups;
    float *scores; /* `groups` for each row */
    float factor;
    const size_t *visible; /* each row's keys that are not masked */
    char *softmaxes;
    size_t softmax_bytes, channels;
    char *packed;
    size_t group_stride_bytes;
} score_tile;

/* An instruction set's functions. Counts are multiples of 16. */
typedef struct {
    size_t panel;
    void (*pack_input)(operand_form form, const input_row *row);
    /* A product of up to MOST_STREAMING_ROWS rows and streams_for() panels. It prefetches along the
     * panels and past their ends, and ignores `ahead`. */
    void (*stream)(operand_form form, const tile_product *product);
    void (*weigh)(operand_form form, const score_tile *tile);
    /* The first half of each of a panel's rows holds gates. Gives silu(gate) * the second half. */
    void (*gate)(const float *sums, size_t sum_stride, size_t rows, float *out, size_t out_stride);
    /* Rotary positions, in place, as nets/decoder.h defines them. */
    void (*rotate)(float *heads, size_t count, size_t head_size, const float *cosines,
                   const float *sines);
    /* Between fp32 and fp32, bf16 or fp16. */
    void (*narrow)(dtype type, const float *numbers, size_t count, void *values);
    void (*widen)(dtype type, const void *values, size_t count, float *numbers);
} row_functions;

typedef struct {
    const char *name;
    dtype type;
    operand_form form;
    isa needs;
    isa_extension also_needs;
    const row_functions *rows;
    size_t tile_rows;
    void (*multiply)(operand_form form, const tile_product *product);
    int weight_offset; /* added to each int8 weight, for instructions that take it as unsigned */
    /* Only for a matrix unit: a thread calls it before its first product. */
    void (*configure_tiles)(void);
} decoder_kernel;

enum { MOST_TILE_ROWS = 32 };

/* Each has its best kernels first, and ends with {0}. */
extern const decoder_kernel decoder_c[], decoder_avx2[], decoder_avx512[], decoder_neon[];

/* This architecture's lists, best first, NULL-terminated. */
extern const decoder_kernel *const decoder_kernels[];

/* There is always one for fp32, bf16, fp16 and int8. */
const decoder_kernel *best_decoder_kernel(dtype type, isa cap);

static inline size_t count_parts(size_t count, size_t part)
{
    return (count + part - 1) / part;
}

static inline size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t kernel_group_bytes(const decoder_kernel *kernel)
{
    return weight_group_bytes(kernel->form, kernel->rows->panel);
}

/* Of one group of a whole tile of inputs. */
static inline size_t tile_group_bytes(const decoder_kernel *kernel)
{
    return kernel->tile_rows * input_group_bytes(kernel->form);
}

static inline size_t packed_input_bytes(const decoder_kernel *kernel, size_t rows, size_t groups)
{
    return count_parts(rows, kernel->tile_rows) * groups * tile_group_bytes(kernel);
}

/* Packs `from` as row `row` of the inputs that start at `from.packed`. */
void pack_input_row(const decoder_kernel *kernel, input_row from, size_t row);

/* Packs `outputs` rows of `count` weights each, as a panel's outputs from `first_output` on.
 * `count` is a multiple of 16, and for int8 of GROUP. `scales` is NULL except for int8. */
void pack_outputs(const decoder_kernel *kernel, const void *values, const uint16_t *scales,
                  size_t count, size_t outputs, size_t first_output, char *panel);

/* The reverse, for one output. */
void unpack_output(const decoder_kernel *kernel, const char *panel, size_t output, size_t count,
                   void *values, uint16_t *scales);
