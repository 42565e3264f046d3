#include "backends/cpu/packed_weights.h"

#include "backends/cpu/cpu.h"
#include "backends/cpu/pages.h"
#include "util/alloc.h"
#include "util/halves.h"
#include "util/word_hash.h"

#include <stdlib.h>

_Static_assert((int)GROUP == (int)SCALE_GROUP, "a packed group has one scale for each output");

static size_t count_panels(const packed_weights *self, const decoder_layer *of)
{
    size_t rows = 0;
    for (size_t i = 0; i < of->matrix_count; i++) {
        rows += of->matrices[i].rows;
    }
    const bool packed_as_output = of->kind == DECODER_EMBEDDING && self->request->model->shape.tied;
    return packed_as_output ? 0 : count_parts(rows, self->kernel->rows->panel);
}

/* Returns the bytes of the panels and the gains. Given `memory`, it also places them there. An
 * embedding of its own is not part of the stream, so it comes last. */
static size_t lay_out(const packed_weights *self, char *memory)
{
    const decoder *model = self->request->model;
    const size_t threads = cpu_threads(self->request->on);
    size_t bytes = 0;
    for (size_t stream = 0; stream < threads * STREAMS; stream++) {
        const size_t thread = stream / STREAMS;
        for (size_t i = 1; i <= model->count; i++) {
            const packed_matrix *matrix = &self->layers[i % model->count].matrix;
            const size_t end = share_start(matrix->panel_count, thread + 1, threads);
            for (size_t panel =
                     share_start(matrix->panel_count, thread, threads) + stream % STREAMS;
                 panel < end; panel += STREAMS) {
                matrix->panels[panel] = memory ? memory + bytes : NULL;
                bytes += matrix->groups * kernel_group_bytes(self->kernel);
            }
        }
    }
    bytes = count_parts(bytes, LINE) * LINE;
    for (size_t i = 0; i < model->count; i++) {
        if (model->layers[i].norm.role != TENSOR_NONE) {
            self->layers[i].gains = memory ? (float *)(memory + bytes) : NULL;
            bytes += model->shape.hidden * sizeof(float);
        }
    }
    return bytes;
}

/* Packs half of a panel. Its rows are all in one matrix, and any past the last stay zero. */
static bool pack_half(const packed_weights *self, size_t index, size_t half, matrix_rows buffer,
                      error *problem)
{
    const decoder_layer *of = &self->request->model->layers[index];
    const size_t width = self->kernel->rows->panel / 2;
    const decoder_tensor *matrix = of->matrices;
    size_t first = half * width;
    if (of->kind == DECODER_SWIGLU) {
        matrix += half % 2;
        first = half / 2 * width;
    }
    for (; first >= matrix->rows; matrix++) {
        if (matrix + 1 == of->matrices + of->matrix_count) {
            return true;
        }
        first -= matrix->rows;
    }
    const size_t count = smaller(width, matrix->rows - first);
    if (!decoder_read_rows(self->request->weights, matrix, first, count, buffer, problem)) {
        return false;
    }
    pack_outputs(self->kernel, buffer.values, buffer.scales, matrix->columns, count,
                 half % 2 * width, self->layers[index].matrix.panels[half / 2]);
    return true;
}

static bool pack_layer(const packed_weights *self, size_t index, size_t thread, error *problem)
{
    const packed_matrix *matrix = &self->layers[index].matrix;
    const size_t threads = cpu_threads(self->request->on);
    const size_t first = share_start(matrix->panel_count, thread, threads);
    const size_t end = share_start(matrix->panel_count, thread + 1, threads);
    if (first == end) {
        return true;
    }
    const size_t groups = self->kernel->rows->panel / 2 * matrix->groups;
    const matrix_rows buffer = {
        resize(NULL, groups * GROUP * value_bytes(self->kernel->form)),
        is_quantized(self->kernel->form) ? resize(NULL, groups * sizeof(uint16_t)) : NULL};
    bool ok = true;
    for (size_t half = 2 * first; ok && half < 2 * end; half++) {
        ok = pack_half(self, index, half, buffer, problem);
    }
    free(buffer.values);
    free(buffer.scales);
    return ok;
}

typedef struct {
    const packed_weights *into;
    size_t failed_thread; /* the lowest, so that the message is always the same */
    error *problem;
} packing;

static void pack_share(void *argument, size_t thread)
{
    packing *task = argument;
    error problem;
    bool ok = true;
    for (size_t i = 0; ok && i < task->into->request->model->count; i++) {
        ok = pack_layer(task->into, i, thread, &problem);
    }
#pragma omp critical
    if (!ok && thread < task->failed_thread) {
        task->failed_thread = thread;
        *task->problem = problem;
    }
}

static void list_panels(packed_weights *self)
{
    const decoder *model = self->request->model;
    size_t count = 0;
    for (size_t i = 0; i < model->count; i++) {
        count += count_panels(self, &model->layers[i]);
    }
    self->layers = allocate(model->count, sizeof *self->layers);
    char **next = self->panels = allocate(count, sizeof *self->panels);
    for (size_t i = 0; i < model->count; i++) {
        const decoder_layer *of = &model->layers[i];
        self->layers[i].matrix =
            (packed_matrix){next, count_panels(self, of), of->matrices[0].columns / GROUP};
        next += count_panels(self, of);
    }
}

bool pack_weights(packed_weights *self, const decoder_request *request,
                  const decoder_kernel *kernel, error *problem)
{
    const decoder *model = request->model;
    *self = (packed_weights){request, kernel};
    list_panels(self);
    self->size_bytes = lay_out(self, NULL);
    self->memory = cpu_allocate_exact_pages(self->size_bytes, problem);
    if (!self->memory) {
        return false;
    }
    lay_out(self, self->memory);
    packing task = {self, SIZE_MAX, problem};
    cpu_launch(request->on, pack_share, &task);
    bool ok = task.failed_thread == SIZE_MAX;
    for (size_t i = 0; ok && i < model->count; i++) {
        ok = !self->layers[i].gains || decoder_read_gains(request->weights, &model->layers[i].norm,
                                                          self->layers[i].gains, problem);
    }
    return ok;
}

void packed_weights_free(packed_weights *self)
{
    cpu_release_pages(self->memory, self->size_bytes);
    free(self->panels);
    free(self->layers);
    *self = (packed_weights){0};
}

void embed_token(const packed_weights *self, uint32_t token, float *row, float *scratch)
{
    const decoder *model = self->request->model;
    const decoder_kernel *kernel = self->kernel;
    const size_t hidden = model->shape.hidden;
    const packed_matrix *matrix = &self->layers[model->shape.tied ? model->count - 1 : 0].matrix;
    uint16_t *scales = is_quantized(kernel->form) ? (uint16_t *)(scratch + hidden) : NULL;
    unpack_output(kernel, matrix->panels[token / kernel->rows->panel], token % kernel->rows->panel,
                  hidden, scratch, scales);
    if (!scales) {
        kernel->rows->widen(kernel->type, scratch, hidden, row);
        return;
    }
    for (size_t first = 0; first < hidden; first += GROUP) {
        const float scale = fp16_to_float(scales[first / GROUP]);
#pragma omp simd
        for (size_t i = first; i < first + GROUP; i++) {
            row[i] = scale * (float)((const int8_t *)scratch)[i];
        }
    }
}

typedef struct {
    const packed_weights *weights;
    uint64_t *hashes; /* one for each thread */
} hashing;

static void hash_share(void *argument, size_t thread)
{
    const hashing *task = argument;
    const device *on = task->weights->request->on;
    const size_t lines = task->weights->size_bytes / LINE;
    const size_t first = cpu_share(on, lines, thread);
    task->hashes[thread] = hash_words(1, task->weights->memory + first * LINE,
                                      (cpu_share(on, lines, thread + 1) - first) * LINE);
}

uint64_t hash_packed_weights(const packed_weights *self)
{
    const size_t threads = cpu_threads(self->request->on);
    hashing task = {self, allocate(threads, sizeof *task.hashes)};
    cpu_launch(self->request->on, hash_share, &task);
    const uint64_t hash = hash_words(1, task.hashes, threads * sizeof *task.hashes);
    free(task.hashes);
    return hash;
}
