/* What a decoder does to each row between its products. The file that includes this defines what
 * decoder_products.h needs, and these:
 *
 *   float highest_lane(vector numbers)
 *   void store_halves(operand_form form, vector numbers, char *values)
 *       rounds to the nearest bf16 or fp16
 *
 * and INT8_OFFSET, the `weight_offset` of its kernel in FORM_INT8_QUADS. */
#pragma once

#include "kernels/decoder_products.h"

enum { GROUP_VECTORS = GROUP / LANES };

/* Stores a vector of a group of inputs that are not quantized. */
ALWAYS_INLINE void store_inputs(operand_form form, vector numbers, char *group, size_t index)
{
    if (form == FORM_BF16_PAIRS) {
        store_halves(form, numbers, group + index * LANES * sizeof(uint16_t));
    } else {
        *at((float *)group + index * LANES) = numbers;
    }
}

ALWAYS_INLINE float largest_magnitude(const vector numbers[GROUP_VECTORS])
{
    vector largest = (vector){0} + 1e-30F;
    for (size_t i = 0; i < GROUP_VECTORS; i++) {
        largest = larger((vector)((integers)numbers[i] & INT32_MAX), largest);
    }
    return highest_lane(largest);
}

ALWAYS_INLINE void quantize_group(operand_form form, const vector numbers[GROUP_VECTORS],
                                  float limit, float factor, char *group)
{
    const float rounder = 0x1.8p23F;
    union {
        integers vectors[GROUP_VECTORS];
        int32_t each[GROUP];
    } rounded;
    for (size_t i = 0; i < GROUP_VECTORS; i++) {
        rounded.vectors[i] =
            (integers)(numbers[i] * factor + rounder) - (integers)((vector){0} + rounder);
    }
    uint32_t sum = 0;
    for (size_t i = 0; i < GROUP; i++) {
        if (form == FORM_INT8_QUADS) {
            ((int8_t *)group)[i] = (int8_t)rounded.each[i];
            sum += (uint32_t)rounded.each[i];
        } else {
            ((int16_t *)group)[i] = (int16_t)rounded.each[i];
        }
    }
    *(input_scale *)scale_of(form, group, 0) =
        (input_scale){limit * (1.0F / 127), (int32_t)(sum * (uint32_t)-INT8_OFFSET)};
}

ALWAYS_INLINE float norm_factor(const input_row *row)
{
    vector squares[GROUP_VECTORS] = {0};
    for (const float *in = row->values; in < row->values + row->groups * GROUP; in += GROUP) {
        for (size_t i = 0; i < GROUP_VECTORS; i++) {
            squares[i] += *at(in + i * LANES) * *at(in + i * LANES);
        }
    }
    for (size_t i = 1; i < GROUP_VECTORS; i++) {
        squares[0] += squares[i];
    }
    return 1 / sqrtf(sum_of(squares[0]) / (float)(row->groups * GROUP) + row->epsilon);
}

ALWAYS_INLINE vector normalized(const input_row *row, float factor, size_t first)
{
    vector numbers = *at(row->values + first);
    if (row->gains) {
        numbers = numbers * factor * *at(row->gains + first);
    }
    return numbers;
}

/* Takes several groups through each step, since one group's steps all wait for each other. */
ALWAYS_INLINE void quantize_row(operand_form form, input_row row, float factor)
{
    for (size_t first = 0; first < row.groups; first += LANES) {
        const size_t count = smaller(row.groups - first, LANES);
        vector numbers[LANES][GROUP_VECTORS];
        float limits[LANES];
        float factors[LANES];
        *at(limits) = (vector){0} + 1;
        for (size_t group = 0; group < count; group++) {
            for (size_t i = 0; i < GROUP_VECTORS; i++) {
                numbers[group][i] = normalized(&row, factor, (first + group) * GROUP + i * LANES);
            }
            limits[group] = largest_magnitude(numbers[group]);
        }
        *at(factors) = 127 / *at(limits);
        for (size_t group = 0; group < count; group++, row.packed += row.group_stride_bytes) {
            quantize_group(form, numbers[group], limits[group], factors[group], row.packed);
        }
    }
}

ALWAYS_INLINE void pack_in_form(operand_form form, input_row row, float factor)
{
    if (is_quantized(form)) {
        quantize_row(form, row, factor);
        return;
    }
    for (size_t group = 0; group < row.groups; group++, row.packed += row.group_stride_bytes) {
        for (size_t i = 0; i < GROUP_VECTORS; i++) {
            store_inputs(form, normalized(&row, factor, group * GROUP + i * LANES), row.packed, i);
        }
    }
}

static void pack_input(operand_form form, const input_row *row)
{
    const float factor = row->gains ? norm_factor(row) : 1;
    WITH_CONSTANT_FORM(form, pack_in_form, *row, factor)
}

/* Masks the scores, and returns the highest. */
ALWAYS_INLINE float highest_score(float *scores, size_t visible)
{
    static const int32_t lanes[WIDEST_LANES] = {0, 1, 2,  3,  4,  5,  6,  7,
                                                8, 9, 10, 11, 12, 13, 14, 15};
    const vector lowest = (vector){0} - INFINITY;
    for (size_t i = visible / LANES * LANES; i < count_parts(visible, GROUP) * GROUP; i += LANES) {
        const integers seen = *(const integers *)lanes + (int32_t)i < (int32_t)visible;
        *at(scores + i) = (vector)(((integers)*at(scores + i) & seen) | ((integers)lowest & ~seen));
    }
    vector highest[2] = {lowest, lowest};
    for (size_t i = 0; i < visible; i += 2 * LANES) {
        highest[0] = larger(highest[0], *at(scores + i));
        highest[1] = larger(highest[1], *at(scores + i + LANES));
    }
    return highest_lane(larger(highest[0], highest[1]));
}

/* A masked weight is exactly 0, since the value that it multiplies may be anything finite. */
ALWAYS_INLINE vector weigh_row(operand_form form, const score_tile *tile, size_t row, float highest)
{
    const size_t visible = tile->visible[row];
    const size_t groups = tile->groups;
    const size_t stride_bytes = tile->group_stride_bytes;
    const float factor = tile->factor;
    const float *scores = tile->scores + row * groups * GROUP;
    char *packed = tile->packed + row * input_group_bytes(form);
    vector totals = {0};
    size_t group = 0;
    for (; group < visible / GROUP; group++, scores += GROUP, packed += stride_bytes) {
        for (size_t i = 0; i < GROUP_VECTORS; i++) {
            const vector weights = power_of_two(*at(scores + i * LANES) * factor - highest);
            totals += weights;
            store_inputs(form, weights, packed, i);
        }
    }
    for (; group < groups; group++, scores += GROUP, packed += stride_bytes) {
        for (size_t i = 0; i < GROUP_VECTORS; i++) {
            vector weights = {0};
            if (group * GROUP + i * LANES < visible) {
                const vector own = *at(scores + i * LANES);
                weights =
                    (vector)((integers)power_of_two(own * factor - highest) & (own != -INFINITY));
            }
            totals += weights;
            store_inputs(form, weights, packed, i);
        }
    }
    return totals;
}

/* The rows' maxima come first, so that their latencies overlap. */
ALWAYS_INLINE void weigh_in_form(operand_form form, const score_tile *tile)
{
    float highest[MOST_TILE_ROWS];
    const size_t rows = tile->rows;
    for (size_t row = 0; row < rows; row++) {
        highest[row] = tile->factor *
                       highest_score(tile->scores + row * tile->groups * GROUP, tile->visible[row]);
    }
    for (size_t row = 0; row < rows; row++) {
        running_softmax *own = (running_softmax *)(tile->softmaxes + row * tile->softmax_bytes);
        const float top = highest[row] > own->highest ? highest[row] : own->highest;
        const vector shrink = power_of_two((vector){0} + (own->highest - top));
        own->highest = top;
        for (size_t i = 0; i < tile->channels; i += LANES) {
            *at(own->sums + i) *= shrink;
        }
        *at(own->totals) = *at(own->totals) * shrink + weigh_row(form, tile, row, top);
    }
}

static void weigh(operand_form form, const score_tile *tile)
{
    if (has_form(FORM_BF16_PAIRS) && form == FORM_BF16_PAIRS) {
        weigh_in_form(FORM_BF16_PAIRS, tile);
    } else {
        weigh_in_form(FORM_FP32, tile);
    }
}

static void gate(const float *sums, size_t sum_stride, size_t rows, float *out, size_t out_stride)
{
    for (size_t row = 0; row < rows; row++, sums += sum_stride, out += out_stride) {
        for (size_t i = 0; i < PANEL / 2; i += LANES) {
            const vector x = *at(sums + i);
            const vector small = power_of_two((vector)((integers)x | INT32_MIN) * (float)M_LOG2E);
            const integers negative = x < 0;
            const vector above =
                (vector)(((integers)(x * small) & negative) | ((integers)x & ~negative));
            *at(out + i) = above / (1 + small) * *at(sums + PANEL / 2 + i);
        }
    }
}

static void rotate(float *heads, size_t count, size_t head_size, const float *cosines,
                   const float *sines)
{
    enum { RUN = LANES < 8 ? LANES : 8 }; /* half a head is a multiple of 8 */
    typedef float run __attribute__((vector_size(4 * RUN), aligned(4), may_alias));
    for (float *head = heads; head < heads + count * head_size; head += head_size) {
        for (size_t i = 0; i < head_size / 2; i += RUN) {
            run *first = (run *)(head + i);
            run *second = (run *)(head + head_size / 2 + i);
            const run cosine = *(const run *)(cosines + i);
            const run sine = *(const run *)(sines + i);
            const run turned = *first * cosine - *second * sine;
            *second = *second * cosine + *first * sine;
            *first = turned;
        }
    }
}

static void narrow(dtype type, const float *numbers, size_t count, void *values)
{
    for (size_t i = 0; i < count; i += LANES) {
        if (type == DTYPE_FP32) {
            *at((float *)values + i) = *at(numbers + i);
        } else if (type == DTYPE_BF16) {
            store_halves(FORM_BF16, *at(numbers + i), (char *)values + 2 * i);
        } else {
            store_halves(FORM_FP16, *at(numbers + i), (char *)values + 2 * i);
        }
    }
}

static void widen(dtype type, const void *values, size_t count, float *numbers)
{
    for (size_t i = 0; i < count; i += LANES) {
        if (type == DTYPE_FP32) {
            *at(numbers + i) = *at((const float *)values + i);
        } else if (type == DTYPE_BF16) {
            *at(numbers + i) = load_words(FORM_BF16, (const char *)values + 2 * i);
        } else {
            *at(numbers + i) = load_words(FORM_FP16, (const char *)values + 2 * i);
        }
    }
}

static const row_functions functions = {PANEL, pack_input, stream, weigh,
                                        gate,  rotate,     narrow, widen};
