#include "backends/gpu/layers.h"

#include <string.h>

/* As in layers.cl. */
enum { SLICES = 16 };

static size_t threads_for(const gpu_device *on, size_t count)
{
    return count < 16 * gpu_full_threads(on) ? count : 16 * gpu_full_threads(on);
}

size_t gpu_sums_bytes(size_t rows)
{
    return 2 * SLICES * rows * sizeof(float);
}

void gpu_convert(gpu_device *on, gpu_rows to, gpu_rows from, size_t count)
{
    GPU_LAUNCH(on, "layers.cl", "convert", threads_for(on, count * to.length), to.buffer, to.type,
               to.length, from.buffer, from.type, from.length, count * to.length);
}

static void normalise(const gpu_layer *self)
{
    const tensor_shape shape = self->of->out;
    const float epsilon = NORM_EPSILON;
    uint32_t epsilon_bits = 0;
    memcpy(&epsilon_bits, &epsilon, sizeof epsilon);
    GPU_LAUNCH(self->on, "layers.cl", "norm_sums",
               threads_for(self->on, shape_rows(shape) * SLICES), self->sums, self->in, self->type,
               shape_rows(shape), shape.channels);
    GPU_LAUNCH(self->on, "layers.cl", "layer_norm", threads_for(self->on, shape_elements(shape)),
               self->out, self->in, self->type, shape_elements(shape), shape.channels, epsilon_bits,
               self->sums, self->weights, self->bias);
}

void gpu_run_layer(const gpu_layer *self)
{
    const layer *of = self->of;
    const size_t count = shape_elements(of->out);
    const size_t channels = of->out.channels;
    const size_t threads = threads_for(self->on, count);
    switch (of->kind) {
    case LAYER_MAX_POOL:
        GPU_LAUNCH(self->on, "layers.cl", "max_pool", threads, self->out, self->in, self->type,
                   count, channels, of->in.height, of->out.height, of->window, of->stride);
        break;
    case LAYER_AVERAGE_POOL:
        GPU_LAUNCH(self->on, "layers.cl", "average_pool", threads, self->out, self->in, self->type,
                   count, channels, of->in.height * of->in.width);
        break;
    case LAYER_EMBEDDING:
        GPU_LAUNCH(self->on, "layers.cl", "embed", threads, self->out, self->type, count, channels,
                   of->sequence, VOCABULARY, self->in, self->weights, self->bias);
        break;
    case LAYER_NORM:
        normalise(self);
        break;
    default:
        gpu_convert(self->on, (gpu_rows){self->out, self->type, channels},
                    (gpu_rows){self->in, self->type, channels * of->sequence}, shape_rows(of->out));
    }
}

void gpu_finish_layer(const gpu_layer *self, bool adds_bias)
{
    const size_t count = shape_elements(self->of->out);
    GPU_LAUNCH(self->on, "layers.cl", "finish", threads_for(self->on, count), self->out, self->type,
               count, self->of->activation, adds_bias ? self->of->out.channels : 0, self->bias);
}

void gpu_softmax(const gpu_layer *self, gpu_buffer scores, size_t rows, size_t stride)
{
    const size_t threads = threads_for(self->on, rows * SLICES);
    GPU_LAUNCH(self->on, "layers.cl", "softmax_sums", threads, self->sums, scores, self->type, rows,
               self->of->sequence, stride);
    GPU_LAUNCH(self->on, "layers.cl", "softmax", threads, scores, self->sums, self->type, rows,
               self->of->sequence, stride);
}
