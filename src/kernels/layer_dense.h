/* A dense layer, for the vectors of layer_vectors.h. */
#pragma once

#include "kernels/layer_vectors.h"

/* A block of the input, with these rows and this depth, stays in L2 while the weights stream. */
enum { BLOCK_ROWS = 132, BLOCK_DEPTH = 384 };

ALWAYS_INLINE vector magnitude(vector x)
{
    return (vector)((integers)x & INT32_MAX);
}

/* Uses formula 7.1.26 of Abramowitz and Stegun, which gives the error function within 1.5e-7. */
ALWAYS_INLINE vector gelu(vector x)
{
    const vector size = magnitude(x);
    const vector t = 1 / (1 + 0.3275911F * (float)M_SQRT1_2 * size);
    const vector series =
        t * (0.254829592F +
             t * (-0.284496736F + t * (1.421413741F + t * (-1.453152027F + t * 1.061405429F))));
    return 0.5F * (x + size - size * series * power_of_two(x * x * (float)(-0.5 * M_LOG2E)));
}

/* tanh |x|. */
ALWAYS_INLINE vector tanh_of_size(vector x)
{
    const vector small = power_of_two(magnitude(x) * (float)(-2 * M_LOG2E));
    return (1 - small) / (1 + small);
}

ALWAYS_INLINE vector activate(dense_activation which, vector x)
{
    if (which == DENSE_GELU) {
        return gelu(x);
    }
    if (which == DENSE_GELU_TANH) {
        return 0.5F *
               (x + magnitude(x) * tanh_of_size(0.7978845608F * (x + 0.044715F * x * x * x)));
    }
    return x;
}

static size_t depth_from(size_t first, size_t inputs)
{
    return inputs - first < BLOCK_DEPTH ? inputs - first : BLOCK_DEPTH;
}

/* In the order of use: block of inputs, panel of outputs, input, output. */
static void pack_dense(size_t inputs, size_t outputs, size_t first_output, size_t output_count,
                       const float *rows, float *packed)
{
    for (size_t out = first_output; out < first_output + output_count; out += PANEL) {
        for (size_t first = 0; first < inputs; first += BLOCK_DEPTH) {
            const size_t depth = depth_from(first, inputs);
            float *panel = packed + first * outputs + out * depth;
            for (size_t in = 0; in < depth; in++) {
#pragma GCC unroll 16
                for (size_t lane = 0; lane < PANEL; lane++) {
                    panel[in * PANEL + lane] = rows[(out + lane) * inputs + first + in];
                }
            }
        }
    }
}

static void finish_panel(const dense_task *task, size_t rows, size_t output, float *out)
{
    const dense_activation which = task->activation;
    for (size_t row = 0; row < rows; row++) {
#pragma GCC unroll 4
        for (size_t i = 0; i < PANEL; i += LANES) {
            vector *place = at(out + row * task->outputs + i);
            *place = activate(which, *place + *at(task->bias + output + i));
        }
    }
}

static void dense(const dense_task *task)
{
    const size_t blocks = (task->rows + BLOCK_ROWS - 1) / BLOCK_ROWS;
    const size_t end = task->first_output + task->output_count;
    for (size_t block = 0; block < blocks; block++) {
        const size_t row = block * task->rows / blocks;
        const size_t rows = (block + 1) * task->rows / blocks - row;
        for (size_t first = 0; first < task->inputs; first += BLOCK_DEPTH) {
            const size_t depth = depth_from(first, task->inputs);
            for (size_t output = task->first_output; output < end; output += PANEL) {
                const float *weights = task->weights + first * task->outputs + output * depth;
                float *out = task->out + row * task->outputs + output;
                multiply_panel(&(panel_product){
                    rows, depth, task->in + row * task->inputs + first, task->inputs, weights, out,
                    task->outputs, task->accumulates || first > 0, weights + depth * PANEL});
                if (first + depth == task->inputs) {
                    finish_panel(task, rows, output, out);
                }
            }
        }
    }
}
