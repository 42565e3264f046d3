/* A network on the CPU. oneDNN gets its dense layers as 1 x 1 convolutions, which is its fastest
 * way to a product with packed weights. */
#include "backends/network_engine.h"

#include "backends/cpu/cpu.h"
#include "backends/cpu/onednn.h"
#include "backends/cpu/own_layers.h"
#include "util/alloc.h"

#include <dnnl_debug.h>
#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT_BYTES = 64, PADDED_CHANNELS = 64 };

typedef struct {
    dnnl_memory_t out;
    /* Either oneDNN's `step`, or `own` between conversions of a narrow type to fp32 and back. */
    onednn_step step, widen, narrow;
    own_layer own;
} planned_layer;

typedef struct {
    network_engine base;
    onednn library;
    const layer_kernels *kernels;
    size_t block; /* as from onednn_channel_block() */
    /* One range of huge pages holds the slots and the weights. Unused pages are never touched. */
    char *arena;
    size_t arena_bytes, used_bytes;
    void *slots[MOST_SLOTS];
    float *staged[2]; /* our kernels' input and output, in a narrow type */
    thread_blocks scratch;
    planned_layer *layers;
} cpu_engine;

static void *take(cpu_engine *self, size_t bytes)
{
    void *start = self->arena + self->used_bytes;
    self->used_bytes += (bytes + ALIGNMENT_BYTES - 1) / ALIGNMENT_BYTES * ALIGNMENT_BYTES;
    return start;
}

static size_t slot_bytes(const cpu_engine *self, size_t slot)
{
    const dtype type = slot == INPUT_SLOT ? DTYPE_FP32 : self->base.request.type;
    return (size_t)slot_elements(self->base.request.model, slot) * dtype_bytes(type);
}

static bool open_arena(cpu_engine *self, error *problem)
{
    const network *model = self->base.request.model;
    const size_t activations = (size_t)network_activation_count(model);
    size_t floats = 3 * activations + MOST_SLOTS * ALIGNMENT_BYTES;
    for (const layer *each = model->layers; each < model->layers + model->count; each++) {
        const size_t columns = weight_columns(each) + PADDED_CHANNELS * each->window * each->window;
        floats += (weight_rows(each) + PADDED_CHANNELS) * columns * (winograd_tile(each) ? 4 : 1);
    }
    self->arena_bytes = floats * sizeof(float);
    self->arena = cpu_allocate_pages(self->arena_bytes, problem);
    for (size_t slot = 0; self->arena && slot < MOST_SLOTS; slot++) {
        self->slots[slot] = take(self, slot_bytes(self, slot));
    }
    for (size_t i = 0;
         self->arena && self->base.request.type != DTYPE_FP32 && i < COUNT_OF(self->staged); i++) {
        self->staged[i] = take(self, activations * sizeof(float));
    }
    return self->arena && thread_blocks_allocate(&self->scratch, self->base.request.on,
                                                 own_scratch_bytes(model), problem);
}

/* A 1 x 1 image is the same in every layout, so a dense layer can follow a pooling. */
static dnnl_memory_t tensor_in_slot(cpu_engine *self, const layer *of, size_t slot,
                                    tensor_shape shape)
{
    dnnl_format_tag_t order = self->block == 16 ? dnnl_nChw16c : dnnl_nChw8c;
    order = slot == INPUT_SLOT ? dnnl_nchw : order;
    order = self->block == 0 || of->in.width == 1 ? dnnl_nhwc : order;
    const bool tokens = slot == INPUT_SLOT && of->kind == LAYER_EMBEDDING;
    return onednn_tensor(&self->library, shape, tokens ? DTYPE_FP32 : self->base.request.type,
                         order, self->slots[slot]);
}

static void convert(cpu_engine *self, dnnl_memory_t from, dnnl_memory_t to)
{
    const onednn_step step = onednn_reorder(&self->library, from, to);
    onednn_run(&self->library, &step);
}

static dnnl_memory_t plain_tensor(cpu_engine *self, tensor_shape shape, const float *values)
{
    return onednn_tensor(&self->library, shape, DTYPE_FP32, dnnl_nhwc, (void *)values);
}

static bool plan_own_layer(cpu_engine *self, const layer *of, planned_layer *planned,
                           dnnl_memory_t in, float *rows, error *problem)
{
    own_layer *own = &planned->own;
    const size_t floats = own->tile ? winograd_weight_floats(own->tile, of->in.channels)
                                    : weight_rows(of) * weight_columns(of);
    float *weights = take(self, floats * sizeof(float));
    const bool packs = of->kind <= LAYER_DENSE;
    own->of = of;
    own->weights = weights;
    if (self->base.request.type != DTYPE_FP32) {
        if (of->kind != LAYER_EMBEDDING) {
            own->in = self->staged[0];
            planned->widen =
                onednn_reorder(&self->library, in, plain_tensor(self, of->in, own->in));
        }
        own->out = self->staged[1];
        planned->narrow =
            onednn_reorder(&self->library, plain_tensor(self, of->out, own->out), planned->out);
    }
    if (floats > 0 &&
        !cpu_fetch_weights(&self->base.request, of, packs ? rows : weights, problem)) {
        return false;
    }
    if (packs) {
        pack_own_layer(own, rows);
    }
    return true;
}

static bool plan_convolution(cpu_engine *self, const layer *of, planned_layer *planned,
                             dnnl_memory_t in, float *rows, error *problem)
{
    const dtype type = self->base.request.type;
    dnnl_memory_t packed = NULL;
    size_t packed_bytes = 0;
    planned->step = onednn_convolution(&self->library, of, type, in, planned->out,
                                       planned->own.bias, &packed, &packed_bytes);
    if (type != DTYPE_FP32 && onednn_is_reference_code(planned->step.method, type)) {
        self->library.status = dnnl_unimplemented;
    }
    if (self->library.status) {
        return true;
    }
    /* Our kernel replaces only oneDNN's AVX2 kernels, since it was measured against no others. */
    if (type == DTYPE_FP32 && strstr(planned->step.method, ":avx2") && suits_own_dense(of)) {
        return plan_own_layer(self, of, planned, in, rows, problem);
    }
    dnnl_memory_set_data_handle(packed, take(self, packed_bytes));
    const bool fetched = cpu_fetch_weights(&self->base.request, of, rows, problem);
    convert(self,
            plain_tensor(self,
                         (tensor_shape){of->out.channels, of->window, of->window, of->in.channels},
                         rows),
            packed);
    return fetched;
}

/* `rows` has room for any convolution's weights. */
static bool plan_layer(cpu_engine *self, size_t index, float *rows, error *problem)
{
    const layer *of = &self->base.request.model->layers[index];
    planned_layer *planned = &self->layers[index];
    const bool may_transform =
        self->base.request.type == DTYPE_FP32 && self->block % self->kernels->lanes == 0;
    float *bias = take(self, bias_count(of) * sizeof(float));
    dnnl_memory_t in = tensor_in_slot(self, of, of->from, of->in);
    planned->out = tensor_in_slot(self, of, of->to, of->out);
    planned->own = (own_layer){NULL,
                               self->kernels,
                               &self->scratch,
                               self->slots[of->from],
                               self->slots[of->to],
                               .bias = bias,
                               .tile = may_transform ? winograd_tile(of) : 0,
                               .block = self->block};
    if (index == 0) {
        convert(self, plain_tensor(self, of->in, self->base.request.input), in);
    }
    if (bias_count(of) > 0 && !weights_read_bias(self->base.request.weights, of, bias, problem)) {
        return false;
    }
    if (of->kind == LAYER_MAX_POOL || of->kind == LAYER_AVERAGE_POOL) {
        planned->step = onednn_pooling(&self->library, of, in, planned->out);
        return true;
    }
    return of->kind <= LAYER_DENSE && !planned->own.tile
               ? plan_convolution(self, of, planned, in, rows, problem)
               : plan_own_layer(self, of, planned, in, rows, problem);
}

static bool library_is_sound(const cpu_engine *self, error *problem)
{
    if (self->library.status == dnnl_unimplemented) {
        return FAIL(problem, ERROR_UNSUPPORTED, "oneDNN %d.%d has no fast %s layers for this CPU",
                    dnnl_version()->major, dnnl_version()->minor,
                    dtype_names[self->base.request.type]);
    }
    return !self->library.status ||
           FAIL(problem, ERROR_SYSTEM, "oneDNN failed: %s", dnnl_status2str(self->library.status));
}

static bool plan_layers(cpu_engine *self, error *problem)
{
    const network *model = self->base.request.model;
    size_t most = 1;
    for (const layer *each = model->layers; each < model->layers + model->count; each++) {
        const size_t floats =
            each->kind <= LAYER_DENSE ? weight_rows(each) * weight_columns(each) : 0;
        most = floats > most ? floats : most;
    }
    float *rows = cpu_allocate_pages(most * sizeof(float), problem);
    bool ok = rows != NULL;
    for (size_t i = 0; ok && i < model->count; i++) {
        ok = plan_layer(self, i, rows, problem) && library_is_sound(self, problem);
    }
    cpu_release_pages(rows, most * sizeof(float));
    return ok;
}

static bool open_engine(const network_request *request, network_engine **opened, error *problem)
{
    cpu_engine *self = allocate(1, sizeof *self);
    const layer_kernels *const *kernels = all_layer_kernels;
    while (!isa_usable((*kernels)->needs, request->cap)) {
        kernels++;
    }
    *self = (cpu_engine){{&cpu_network_ops, *request},
                         .kernels = *kernels,
                         .layers = allocate(request->model->count, sizeof *self->layers)};
    *opened = &self->base;
    onednn_cap_isa(request->cap);
    onednn_open(&self->library);
    if (!cpu_computes_in(request->type, request->cap, problem)) {
        return false;
    }
    self->block = onednn_channel_block(&self->library, request->type);
    return open_arena(self, problem) && plan_layers(self, problem);
}

static void run_layer(network_engine *base, size_t index)
{
    cpu_engine *self = (cpu_engine *)base;
    const planned_layer *planned = &self->layers[index];
    onednn_run(&self->library, planned->own.of ? &planned->widen : &planned->step);
    if (planned->own.of) {
        run_own_layer(&planned->own);
        onednn_run(&self->library, &planned->narrow);
    }
}

static void run_network(network_engine *base)
{
    for (size_t i = 0; i < base->request.model->count; i++) {
        run_layer(base, i);
    }
}

static void poison(network_engine *base)
{
    const cpu_engine *self = (cpu_engine *)base;
    for (size_t slot = INPUT_SLOT + 1; slot < MOST_SLOTS; slot++) {
        memset(self->slots[slot], 0xff, slot_bytes(self, slot));
    }
}

static bool read_layer(network_engine *base, size_t index, float *values, error *problem)
{
    cpu_engine *self = (cpu_engine *)base;
    convert(self, self->layers[index].out,
            plain_tensor(self, base->request.model->layers[index].out, values));
    return library_is_sound(self, problem);
}

static const char *method(const network_engine *base, size_t index)
{
    const planned_layer *planned = &((const cpu_engine *)base)->layers[index];
    if (planned->own.tile) {
        return planned->own.tile == 4 ? "winograd 4x4" : "winograd 2x2";
    }
    return planned->own.of ? planned->own.kernels->name : planned->step.method;
}

static void describe(const network_engine *base, properties *metrics)
{
    onednn_note_version(metrics);
    property_set(metrics, "isa", scalar_text(((const cpu_engine *)base)->kernels->name));
    onednn_note_unused_unit(base->request.type, base->request.cap, metrics);
}

static void close_engine(network_engine *base)
{
    cpu_engine *self = (cpu_engine *)base;
    onednn_close(&self->library);
    thread_blocks_release(&self->scratch);
    cpu_release_pages(self->arena, self->arena_bytes);
    free(self->layers);
    free(self);
}

const network_engine_ops cpu_network_ops = {
    .open = open_engine,
    .run = run_network,
    .run_layer = run_layer,
    .poison = poison,
    .read = read_layer,
    .method = method,
    .describe = describe,
    .close = close_engine,
};
