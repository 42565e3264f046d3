/* Winograd's convolution, for the vectors of layer_vectors.h: Y = A^T [(G g G^T) . (B^T d B)] A,
 * where the products at each point, summed over the input channels, are a matrix product. */
#pragma once

#include "kernels/layer_vectors.h"

enum { WIDEST_TILE = 6 };

/* B^T d, in place, on elements `step` apart. */
ALWAYS_INLINE void transform_input(size_t tile, vector *d, size_t step)
{
    const vector d0 = d[0];
    const vector d1 = d[step];
    const vector d2 = d[2 * step];
    const vector d3 = d[3 * step];
    if (tile == 2) {
        d[0] = d0 - d2;
        d[step] = d1 + d2;
        d[2 * step] = d2 - d1;
        d[3 * step] = d1 - d3;
        return;
    }
    const vector d4 = d[4 * step];
    d[0] = 4 * d0 - 5 * d2 + d4;
    d[step] = (d4 - 4 * d2) + (d3 - 4 * d1);
    d[2 * step] = (d4 - 4 * d2) - (d3 - 4 * d1);
    d[3 * step] = (d4 - d2) + 2 * (d3 - d1);
    d[4 * step] = (d4 - d2) - 2 * (d3 - d1);
    d[5 * step] = 4 * d1 - 5 * d3 + d[5 * step];
}

/* A^T m, likewise. */
ALWAYS_INLINE void transform_output(size_t tile, vector *m, size_t step)
{
    const vector near_sum = m[step] + m[2 * step];
    const vector near_difference = m[step] - m[2 * step];
    if (tile == 2) {
        m[0] += near_sum;
        m[step] = near_difference - m[3 * step];
        return;
    }
    const vector far_sum = m[3 * step] + m[4 * step];
    const vector far_difference = m[3 * step] - m[4 * step];
    m[0] += near_sum + far_sum;
    m[step] = near_difference + 2 * far_difference;
    m[2 * step] = near_sum + 4 * far_sum;
    m[3 * step] = near_difference + 8 * far_difference + m[5 * step];
}

/* G g, likewise. */
ALWAYS_INLINE void transform_weights(size_t tile, vector *g, size_t step)
{
    const vector g0 = g[0];
    const vector g1 = g[step];
    const vector g2 = g[2 * step];
    const float near = tile == 2 ? 0.5F : -1.0F / 6;
    g[step] = near * (g0 + g2 + g1);
    g[2 * step] = near * (g0 + g2 - g1);
    g[(tile + 1) * step] = g2;
    if (tile == 4) {
        g[0] = g0 / 4;
        g[3 * step] = (g0 + 4 * g2 + 2 * g1) / 24;
        g[4 * step] = (g0 + 4 * g2 - 2 * g1) / 24;
    }
}

/* In the order of use: panel of outputs, point, input channel, output. */
static void pack_winograd(size_t tile, size_t channels, const float *rows, float *packed)
{
    const size_t span = tile + 2;
    for (size_t out = 0; out < channels; out += LANES) {
        float *panel = packed + (out - out % PANEL) * span * span * channels + out % PANEL;
        for (size_t in = 0; in < channels; in++) {
            vector g[WIDEST_TILE * WIDEST_TILE];
            for (size_t place = 0; place < 9; place++) {
                for (size_t lane = 0; lane < LANES; lane++) {
                    g[place / 3 * span + place % 3][lane] =
                        rows[((out + lane) * 9 + place) * channels + in];
                }
            }
            for (size_t x = 0; x < 3; x++) {
                transform_weights(tile, g + x, span);
            }
            for (size_t y = 0; y < span; y++) {
                transform_weights(tile, g + y * span, 1);
            }
            for (size_t point = 0; point < span * span; point++) {
                *at(panel + (point * channels + in) * PANEL) = g[point];
            }
        }
    }
}

typedef struct {
    size_t image_start; /* in floats */
    size_t y, x;        /* of its first output */
} tile_place;

ALWAYS_INLINE tile_place place_of(const winograd_task *task, size_t tile, size_t index)
{
    const size_t across = (task->side + tile - 1) / tile;
    const size_t number = task->first_tile + index;
    return (tile_place){number / (across * across) * task->side * task->side * task->channels,
                        number / across % across * tile, number % across * tile};
}

ALWAYS_INLINE size_t channel_offset(const winograd_task *task, size_t channel)
{
    return (channel - channel % task->block) * task->side * task->side + channel % task->block;
}

/* The stride is no multiple of a page, so that a tile's points fall in different cache sets. */
ALWAYS_INLINE size_t point_stride(size_t row_floats)
{
    return MOST_TILES * row_floats + 16;
}

ALWAYS_INLINE void gather_tile(const winograd_task *task, size_t tile, size_t index, float *points)
{
    const size_t span = tile + 2;
    const size_t side = task->side;
    const size_t block = task->block;
    const size_t stride = point_stride(task->channels);
    const tile_place place = place_of(task, tile, index);
    for (size_t channel = 0; channel < task->channels; channel += LANES) {
        const float *in = task->in + place.image_start + channel_offset(task, channel);
        vector d[WIDEST_TILE * WIDEST_TILE];
#pragma GCC unroll 6
        for (size_t i = 0; i < span; i++) {
#pragma GCC unroll 6
            for (size_t j = 0; j < span; j++) {
                const size_t y = place.y + i - 1;
                const size_t x = place.x + j - 1;
                d[i * span + j] =
                    y < side && x < side ? *at(in + (y * side + x) * block) : (vector){0};
            }
            transform_input(tile, d + i * span, 1);
        }
#pragma GCC unroll 6
        for (size_t j = 0; j < span; j++) {
            transform_input(tile, d + j, span);
#pragma GCC unroll 6
            for (size_t i = 0; i < span; i++) {
                *at(points + (i * span + j) * stride + channel) = d[i * span + j];
            }
        }
    }
}

ALWAYS_INLINE void scatter_tile(const winograd_task *task, size_t tile, tile_place place,
                                size_t channel, const float *products)
{
    const size_t span = tile + 2;
    const size_t side = task->side;
    const size_t block = task->block;
    const vector bias = *at(task->bias + channel);
    float *out = task->out + place.image_start + channel_offset(task, channel);
    vector m[WIDEST_TILE * WIDEST_TILE];
#pragma GCC unroll 6
    for (size_t j = 0; j < span; j++) {
#pragma GCC unroll 6
        for (size_t i = 0; i < span; i++) {
            m[i * span + j] = *at(products + (i * span + j) * point_stride(PANEL));
        }
        transform_output(tile, m + j, span);
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < tile; i++) {
        transform_output(tile, m + i * span, 1);
#pragma GCC unroll 4
        for (size_t j = 0; j < tile; j++) {
            if (place.y + i < side && place.x + j < side) {
                *at(out + ((place.y + i) * side + place.x + j) * block) =
                    larger(m[i * span + j] + bias, (vector){0});
            }
        }
    }
}

ALWAYS_INLINE void convolve_tiles(const winograd_task *task, size_t tile)
{
    const size_t points = (tile + 2) * (tile + 2);
    const size_t channels = task->channels;
    float *inputs = task->scratch;
    float *products = inputs + points * point_stride(channels);
    tile_place places[MOST_TILES];
    for (size_t i = 0; i < task->tile_count; i++) {
        places[i] = place_of(task, tile, i);
        gather_tile(task, tile, i, inputs + i * channels);
    }
    for (size_t first = task->first_channel; first < task->first_channel + task->channel_count;
         first += PANEL) {
        for (size_t point = 0; point < points; point++) {
            const float *weights = task->weights + (first * points + point * PANEL) * channels;
            multiply_panel(&(panel_product){task->tile_count, channels,
                                            inputs + point * point_stride(channels), channels,
                                            weights, products + point * point_stride(PANEL), PANEL,
                                            .next_b = weights + PANEL * channels});
        }
        for (size_t i = 0; i < task->tile_count; i++) {
            for (size_t lane = 0; lane < PANEL; lane += LANES) {
                scatter_tile(task, tile, places[i], first + lane, products + i * PANEL + lane);
            }
        }
    }
}

static void winograd(const winograd_task *task)
{
    if (task->tile == 2) {
        convolve_tiles(task, 2);
    } else {
        convolve_tiles(task, 4);
    }
}
