/* Each instruction set's layer kernels against plain loops in double precision. It uses no library,
 * so that it cross-builds. */
#include "util/alloc.h"
#include "util/random.h"

#include <stdio.h>
#include <stdlib.h>

/* AVX-512's shape of tile, in whatever this CPU has, so that every machine tests it. */
enum { LANES = 16, TILE_VECTORS = 4 };
#include "kernels/layer_dense.h"
#include "kernels/layer_transformer.h"
#include "kernels/layer_winograd.h"

static const layer_kernels widest = {"widest tiles", ISA_C, LANES,         normalise, attend,
                                     pack_dense,     dense, pack_winograd, winograd};

enum { ROOM = 1 << 20, GUARD = 64 };

typedef struct {
    const layer_kernels *kernels;
    float *in, *rows, *bias, *packed, *scratch, *out;
    double worst;
} trial;

static void fill(float *values, size_t count, uint64_t seed, double deviation)
{
    random_source source = {seed};
    for (size_t i = 0; i < count; i++) {
        values[i] = (float)(deviation * sqrt(12) * (random_uniform(&source) - 0.5));
    }
}

static void expect(trial *self, float found, double wanted)
{
    self->worst = isnan(found) ? INFINITY : fmax(self->worst, fabs(found - wanted));
}

/* The output starts as ones, and past its end must stay so. */
static void reset_output(const trial *self, size_t count)
{
    for (size_t i = 0; i < count + GUARD; i++) {
        self->out[i] = 1;
    }
}

static void expect_guard(trial *self, size_t count)
{
    for (size_t i = count; i < count + GUARD; i++) {
        expect(self, self->out[i], 1);
    }
}

static void try_norm(trial *self)
{
    enum { ROWS = 3, CHANNELS = 128 };
    reset_output(self, ROWS * CHANNELS);
    self->kernels->normalise(
        &(norm_task){self->in, self->out, self->rows, self->bias, ROWS, CHANNELS, 0.5F});
    for (size_t i = 0; i < ROWS * CHANNELS; i++) {
        double sum = 0;
        double squares = 0;
        for (const float *in = self->in + i - i % CHANNELS;
             in < self->in + i - i % CHANNELS + CHANNELS; in++) {
            sum += *in / (double)CHANNELS;
            squares += (double)*in * *in / CHANNELS;
        }
        expect(self, self->out[i],
               (self->in[i] - sum) / sqrt(squares - sum * sum + 0.5) * self->rows[i % CHANNELS] +
                   self->bias[i % CHANNELS]);
    }
    expect_guard(self, ROWS * CHANNELS);
}

static void try_attention(trial *self, size_t queries, size_t keys)
{
    enum { WIDTH = ATTENTION_CHANNELS, STRIDE = 3 * WIDTH };
    reset_output(self, queries * WIDTH);
    self->kernels->attend(&(attention_task){self->in, self->in + WIDTH, self->in + 2 * WIDTH,
                                            STRIDE, self->out, WIDTH, queries, keys,
                                            self->scratch});
    for (size_t i = 0; i < queries * WIDTH; i += 7) {
        double total = 0;
        double sum = 0;
        for (size_t key = 0; key < keys; key++) {
            double score = 0;
            for (size_t j = 0; j < WIDTH; j++) {
                score += self->in[i / WIDTH * STRIDE + j] *
                         (double)self->in[key * STRIDE + WIDTH + j] / 8;
            }
            total += exp(score);
            sum += exp(score) * self->in[key * STRIDE + 2 * WIDTH + i % WIDTH];
        }
        expect(self, self->out[i], sum / total);
    }
    expect_guard(self, queries * WIDTH);
}

static void try_dense(trial *self, size_t rows, size_t inputs, dense_activation which)
{
    enum { OUTPUTS = 2 * WIDEST_PANEL };
    const bool adds = which == DENSE_PLAIN;
    reset_output(self, rows * OUTPUTS);
    for (size_t first = 0; first < OUTPUTS; first += WIDEST_PANEL) {
        self->kernels->pack_dense(inputs, OUTPUTS, first, WIDEST_PANEL, self->rows, self->packed);
        self->kernels->dense(&(dense_task){rows, inputs, OUTPUTS, self->in, self->out, self->packed,
                                           self->bias, adds, which, first, WIDEST_PANEL});
    }
    for (size_t i = 0; i < rows * OUTPUTS; i += 3) {
        double x = self->bias[i % OUTPUTS] + (double)adds;
        for (size_t j = 0; j < inputs; j++) {
            x += self->in[i / OUTPUTS * inputs + j] * (double)self->rows[i % OUTPUTS * inputs + j];
        }
        const double gate = which == DENSE_GELU ? erf(x * M_SQRT1_2)
                                                : tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x));
        expect(self, self->out[i], adds ? x : 0.5 * x * (1 + gate));
    }
    expect_guard(self, rows * OUTPUTS);
}

static void try_winograd(trial *self, size_t tile, size_t side, size_t block)
{
    enum { IMAGES = 2, CHANNELS = WIDEST_PANEL };
    const size_t area = side * side;
    const size_t across = (side + tile - 1) / tile;
    reset_output(self, IMAGES * area * CHANNELS);
    self->kernels->pack_winograd(tile, CHANNELS, self->rows, self->packed);
    self->kernels->winograd(&(winograd_task){tile, side, CHANNELS, block, self->in, self->out,
                                             self->packed, self->bias, 0, IMAGES * across * across,
                                             0, CHANNELS, self->scratch});
    for (size_t i = 0; i < IMAGES * area * CHANNELS; i += 5) {
        const size_t start = i - i % (area * CHANNELS);
        const size_t channel = i % (area * CHANNELS) / (area * block) * block + i % block;
        double sum = self->bias[channel];
        for (size_t j = 0; j < 9 * CHANNELS; j++) {
            const size_t y = i / block % area / side + j / CHANNELS / 3 - 1;
            const size_t x = i / block % side + j / CHANNELS % 3 - 1;
            const size_t in = j % CHANNELS;
            if (y < side && x < side) {
                sum += self->rows[channel * 9 * CHANNELS + j] *
                       (double)self->in[start + (in - in % block) * area + (y * side + x) * block +
                                        in % block];
            }
        }
        expect(self, self->out[i], fmax(0, sum));
    }
    expect_guard(self, IMAGES * area * CHANNELS);
}

static bool is_right(trial *self, const layer_kernels *kernels)
{
    self->kernels = kernels;
    self->worst = 0;
    try_norm(self);
    for (size_t rows = 1; rows <= 7; rows++) {
        try_attention(self, rows, 11 * rows - 10);
        try_dense(self, rows, 5 * rows, (dense_activation)(rows % 3));
    }
    try_dense(self, BLOCK_ROWS + 1, BLOCK_DEPTH + 3, DENSE_GELU);
    try_winograd(self, 2, 5, 16);
    try_winograd(self, 4, 9, WIDEST_PANEL);
    printf("%s: the worst error is %.2g\n", kernels->name, self->worst);
    return self->worst < 1e-4;
}

int main(void)
{
    float *memory = allocate(6 * ROOM, sizeof *memory);
    trial self = {NULL,
                  memory,
                  memory + ROOM,
                  memory + 2 * ROOM,
                  memory + 3 * ROOM,
                  memory + 4 * ROOM,
                  memory + 5 * ROOM};
    fill(self.in, 1 << 16, 1, 1);
    fill(self.rows, 1 << 16, 2, 0.05);
    fill(self.bias, 1 << 8, 3, 1);
    bool right = is_right(&self, &widest);
    for (const layer_kernels *const *each = all_layer_kernels; *each; each++) {
        right = (!isa_usable((*each)->needs, ISA_UNCAPPED) || is_right(&self, *each)) && right;
    }
    free(memory);
    return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
