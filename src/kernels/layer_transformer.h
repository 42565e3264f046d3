/* Layer norm and attention, for the vectors of layer_vectors.h. */
#pragma once

#include "kernels/layer_vectors.h"

static void normalise(const norm_task *task)
{
    const size_t count = task->channels;
    for (size_t row = 0; row < task->rows; row++) {
        const float *in = task->in + row * count;
        vector sums[2] = {0};
        vector squares[2] = {0};
        for (size_t i = 0; i < count; i += 2 * LANES) {
            sums[0] += *at(in + i);
            sums[1] += *at(in + i + LANES);
        }
        const float mean = sum_of(sums[0] + sums[1]) / (float)count;
        for (size_t i = 0; i < count; i += 2 * LANES) {
            const vector first = *at(in + i) - mean;
            const vector second = *at(in + i + LANES) - mean;
            squares[0] += first * first;
            squares[1] += second * second;
        }
        const float factor =
            1 / sqrtf(sum_of(squares[0] + squares[1]) / (float)count + task->epsilon);
        for (size_t i = 0; i < count; i += LANES) {
            *at(task->out + row * count + i) =
                (*at(in + i) - mean) * factor * *at(task->scale + i) + *at(task->shift + i);
        }
    }
}

/* Turns a row of scores, given as base-2 exponents, into weights, and returns their sum. */
static float weigh_scores(float *scores, size_t count)
{
    for (size_t i = count; i % LANES; i++) {
        scores[i] = -INFINITY;
    }
    vector highest = *at(scores);
    for (size_t i = LANES; i < count; i += LANES) {
        highest = larger(highest, *at(scores + i));
    }
    float top = highest[0];
    for (int i = 1; i < LANES; i++) {
        top = highest[i] > top ? highest[i] : top;
    }
    vector sums = {0};
    for (size_t i = 0; i < count; i += LANES) {
        *at(scores + i) = power_of_two(*at(scores + i) - top);
        sums += *at(scores + i);
    }
    return sum_of(sums);
}

/* Packs keys in panels of tokens, scaled so that a score is a base-2 exponent. Packs values in
 * panels of channels. */
static void pack_head(const attention_task *task, size_t padded, float *keys, float *values)
{
    const float factor = (float)(M_LOG2E / sqrt(ATTENTION_CHANNELS));
    memset(keys + (padded - PANEL) * ATTENTION_CHANNELS, 0,
           sizeof(float) * PANEL * ATTENTION_CHANNELS);
    for (size_t token = 0; token < task->key_count; token++) {
        float *column = keys + (token - token % PANEL) * ATTENTION_CHANNELS + token % PANEL;
        for (size_t i = 0; i < ATTENTION_CHANNELS; i++) {
            column[i * PANEL] = factor * task->keys[token * task->in_stride + i];
        }
        for (size_t i = 0; i < ATTENTION_CHANNELS; i += PANEL) {
            memcpy(values + i * padded + token * PANEL, task->values + token * task->in_stride + i,
                   sizeof(float) * PANEL);
        }
    }
}

static void attend(const attention_task *task)
{
    const size_t padded = (task->key_count + PANEL - 1) / PANEL * PANEL;
    float *keys = task->scratch;
    float *values = keys + padded * ATTENTION_CHANNELS;
    float *scores = values + padded * ATTENTION_CHANNELS;
    pack_head(task, padded, keys, values);
    for (size_t first = 0; first < task->query_count; first += TILE_ROWS) {
        const size_t rows =
            task->query_count - first < TILE_ROWS ? task->query_count - first : TILE_ROWS;
        float *out = task->out + first * task->out_stride;
        float totals[TILE_ROWS];
        for (size_t i = 0; i < padded; i += PANEL) {
            multiply_panel(&(panel_product){
                rows, ATTENTION_CHANNELS, task->queries + first * task->in_stride, task->in_stride,
                keys + i * ATTENTION_CHANNELS, scores + i, padded});
        }
        for (size_t row = 0; row < rows; row++) {
            totals[row] = weigh_scores(scores + row * padded, task->key_count);
        }
        for (size_t i = 0; i < ATTENTION_CHANNELS; i += PANEL) {
            multiply_panel(&(panel_product){rows, task->key_count, scores, padded,
                                            values + i * padded, out + i, task->out_stride});
        }
        for (size_t row = 0; row < rows; row++) {
            for (size_t i = 0; i < ATTENTION_CHANNELS; i += LANES) {
                *at(out + row * task->out_stride + i) *= 1 / totals[row];
            }
        }
    }
}
