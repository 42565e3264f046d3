/* A network on an NVIDIA GPU: cuDNN, cuBLASLt and our small kernels, replayed as one graph. */
#include "backends/network_engine.h"

#include "backends/cuda/convolution.h"
#include "backends/cuda/cuda.h"
#include "backends/cuda/matmuls.h"
#include "backends/gpu/patterns.h"
#include "util/alloc.h"

#include <stdlib.h>

/* Weights go to the GPU in pieces of about this many floats, to spare the host's memory. */
enum { STAGED_FLOATS = 1 << 22 };

typedef struct {
    gpu_layer placed;
    cudnn_layer convolution;
    matmul_layer products;
} planned_layer;

typedef struct {
    network_engine base;
    gpu_device *on;
    LIST(gpu_array) arrays; /* all that it has allocated */
    gpu_array slots[MOST_SLOTS];
    gpu_buffer staged; /* fp32, on its way in or out */
    gpu_buffer sums;
    cudnn_session convolutions;
    matmul_session matmuls;
    planned_layer *layers;
    CUgraphExec graph;
} cuda_engine;

static gpu_array take(cuda_engine *self, size_t bytes)
{
    return *LIST_ADD(&self->arrays) = gpu_array_allocate(self->on, bytes > 0 ? bytes : 1);
}

static size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

static void allocate_buffers(cuda_engine *self)
{
    const network *model = self->base.request.model;
    const dtype type = self->base.request.type;
    size_t staged_floats = larger(STAGED_FLOATS, shape_elements(model->layers[0].in));
    size_t summed_rows = 0;
    size_t scores_bytes = 0;
    for (const layer *each = model->layers; each < model->layers + model->count; each++) {
        staged_floats =
            larger(staged_floats, larger(shape_elements(each->out), weight_columns(each)));
        if (each->kind == LAYER_ATTENTION) {
            summed_rows = shape_elements(each->out) / HEAD_CHANNELS;
            scores_bytes = attention_scores_bytes(each, type);
        }
    }
    self->slots[INPUT_SLOT] = take(self, shape_rows(model->layers[0].in) *
                                             padded_channels(model->layers, type) * sizeof(float));
    for (size_t slot = INPUT_SLOT + 1; slot < MOST_SLOTS; slot++) {
        self->slots[slot] = take(self, (size_t)slot_elements(model, slot) * dtype_bytes(type));
    }
    self->staged = take(self, staged_floats * sizeof(float)).buffer;
    self->sums = take(self, gpu_sums_bytes(summed_rows)).buffer;
    self->matmuls.scores = take(self, scores_bytes).buffer;
}

/* Sends `count` rows of `length`. */
static void send_rows(const cuda_engine *self, gpu_rows to, const float *values, size_t length,
                      size_t count)
{
    gpu_send(self->on, self->staged, values, count * length * sizeof *values);
    gpu_convert(self->on, to, (gpu_rows){self->staged, DTYPE_FP32, length}, count);
}

static bool send_weights(cuda_engine *self, gpu_layer *placed, error *problem)
{
    const layer *of = placed->of;
    const dtype type = of->kind <= LAYER_DENSE ? placed->type : DTYPE_FP32;
    const size_t columns = weight_columns(of);
    const size_t places = of->window * of->window;
    const size_t length = of->kind <= LAYER_DENSE ? padded_channels(of, type) : columns;
    const size_t row_bytes = places * length * dtype_bytes(type);
    const size_t step = larger(1, STAGED_FLOATS / columns);
    float *rows = allocate(
        larger((step < weight_rows(of) ? step : weight_rows(of)) * columns, bias_count(of)),
        sizeof *rows);
    placed->weights = take(self, weight_rows(of) * row_bytes).buffer;
    placed->bias = take(self, bias_count(of) * dtype_bytes(type)).buffer;
    bool ok = weights_read_bias(self->base.request.weights, of, rows, problem);
    send_rows(self, (gpu_rows){placed->bias, type, 1}, rows, 1, bias_count(of));
    for (size_t first = 0; ok && first < weight_rows(of); first += step) {
        const size_t count = weight_rows(of) - first < step ? weight_rows(of) - first : step;
        ok = weights_read(self->base.request.weights, of, first, count, rows, problem);
        send_rows(self, (gpu_rows){placed->weights + first * row_bytes, type, length}, rows,
                  columns / places, count * places);
    }
    free(rows);
    return ok;
}

static bool is_product(const layer *of)
{
    return of->kind == LAYER_DENSE || of->kind == LAYER_ATTENTION;
}

static bool plan_layer(cuda_engine *self, size_t index, error *problem)
{
    const layer *of = &self->base.request.model->layers[index];
    planned_layer *planned = &self->layers[index];
    planned->placed = (gpu_layer){self->on,
                                  of,
                                  self->base.request.type,
                                  self->slots[of->from].buffer,
                                  self->slots[of->to].buffer,
                                  .sums = self->sums};
    if (weight_rows(of) > 0 && !send_weights(self, &planned->placed, problem)) {
        return false;
    }
    if (of->kind == LAYER_CONVOLUTION) {
        cudnn_plan(&self->convolutions, &planned->placed, &planned->convolution);
    } else if (is_product(of)) {
        matmuls_plan(&self->matmuls, &planned->placed, &planned->products);
    }
    return true;
}

static void run_layer(network_engine *base, size_t index)
{
    const cuda_engine *self = (cuda_engine *)base;
    const planned_layer *planned = &self->layers[index];
    if (planned->placed.of->kind == LAYER_CONVOLUTION) {
        cudnn_run(&self->convolutions, &planned->placed, &planned->convolution);
    } else if (is_product(planned->placed.of)) {
        matmuls_run(&self->matmuls, &planned->placed, &planned->products);
    } else {
        gpu_run_layer(&planned->placed);
    }
}

static void run_all_layers(void *base)
{
    for (size_t i = 0; i < ((network_engine *)base)->request.model->count; i++) {
        run_layer(base, i);
    }
}

static bool open_engine(const network_request *request, network_engine **opened, error *problem)
{
    const layer *first = request->model->layers;
    cuda_engine *self = allocate(1, sizeof *self);
    *self = (cuda_engine){{&cuda_network_ops, *request},
                          (gpu_device *)request->on,
                          .layers = allocate(request->model->count, sizeof *self->layers)};
    *opened = &self->base;
    allocate_buffers(self);
    if (!matmuls_start(&self->matmuls, self->on, problem) ||
        (first->kind == LAYER_CONVOLUTION &&
         !cudnn_start(&self->convolutions, self->on, problem))) {
        return false;
    }
    send_rows(self,
              (gpu_rows){self->slots[INPUT_SLOT].buffer,
                         first->kind == LAYER_EMBEDDING ? DTYPE_FP32 : request->type,
                         padded_channels(first, request->type)},
              request->input, first->in.channels, shape_rows(first->in));
    for (size_t i = 0; i < request->model->count; i++) {
        if (!plan_layer(self, i, problem) || !gpu_finish(self->on, problem)) {
            return false;
        }
    }
    /* Nothing may be loaded or compiled while a graph is being recorded. */
    run_all_layers(self);
    self->graph = cuda_record_graph((cuda_gpu *)self->on, run_all_layers, self);
    return gpu_finish(self->on, problem);
}

static void run_network(network_engine *base)
{
    const cuda_engine *self = (cuda_engine *)base;
    cuda_launch_graph((cuda_gpu *)self->on, self->graph);
}

static void poison(network_engine *base)
{
    const cuda_engine *self = (cuda_engine *)base;
    for (size_t slot = INPUT_SLOT + 1; slot < MOST_SLOTS; slot++) {
        gpu_array_fill(&self->slots[slot], CONTENT_POISON, 0);
    }
}

static bool read_layer(network_engine *base, size_t index, float *values, error *problem)
{
    const cuda_engine *self = (cuda_engine *)base;
    const gpu_layer *placed = &self->layers[index].placed;
    const size_t count = shape_elements(placed->of->out);
    gpu_convert(self->on, (gpu_rows){self->staged, DTYPE_FP32, 1},
                (gpu_rows){placed->out, placed->type, 1}, count);
    self->on->ops->download(self->on, values, self->staged, count * sizeof *values);
    return gpu_finish(self->on, problem);
}

static const char *method(const network_engine *base, size_t index)
{
    const planned_layer *planned = &((const cuda_engine *)base)->layers[index];
    if (planned->placed.of->kind == LAYER_CONVOLUTION) {
        return planned->convolution.fused ? "cudnn, fused" : "cudnn";
    }
    return is_product(planned->placed.of) ? "cublaslt" : "kernel";
}

static void describe(const network_engine *base, properties *metrics)
{
    const cuda_engine *self = (const cuda_engine *)base;
    size_t bytes = CUBLASLT_WORKSPACE_BYTES + self->convolutions.workspace_bytes;
    FOR_EACH (array, &self->arrays) {
        bytes += array->items * GPU_ITEM_BYTES;
    }
    property_set(metrics, "device_memory_bytes", scalar_count((double)bytes));
}

static void close_engine(network_engine *base)
{
    cuda_engine *self = (cuda_engine *)base;
    cuda_free_graph((cuda_gpu *)self->on, self->graph);
    for (size_t i = 0; i < base->request.model->count; i++) {
        cudnn_free_layer(&self->convolutions.library, &self->layers[i].convolution);
        matmuls_free_layer(&self->matmuls, &self->layers[i].products);
    }
    cudnn_stop(&self->convolutions, self->on);
    matmuls_stop(&self->matmuls, self->on);
    FOR_EACH (array, &self->arrays) {
        gpu_array_release(array);
    }
    free(self->arrays.items);
    free(self->layers);
    free(self);
}

const network_engine_ops cuda_network_ops = {
    .open = open_engine,
    .run = run_network,
    .run_layer = run_layer,
    .poison = poison,
    .read = read_layer,
    .method = method,
    .describe = describe,
    .close = close_engine,
};
