#include "workloads/decoder_case.h"

#include "backends/gpu/decoder_engine.h"
#include "nets/decoder_shapes.h"

#include <math.h>

/* The rows of a prefill's step. Even the fewest hide the reading of the weights. */
enum {
    FEWEST_CPU_STEP_ROWS = 128,
    MOST_CPU_STEP_ROWS = 512,
    GPU_STEP_ROWS = 8192,
    CONTEXT_STEP_ROWS = 64, /* on the CPU, for a prefill that is not timed */
};

/* One row of each slot, its keys and values, and the widest product's packed input. */
static double cpu_row_bytes(const decoder_shape *shape)
{
    size_t width = 2 * decoder_cache_width(shape) + shape->intermediate;
    for (decoder_slot slot = 0; slot < SLOT_LOGITS; slot++) {
        width += decoder_slot_width(shape, slot);
    }
    return sizeof(float) * (double)width;
}

/* A small model takes fewer, so that its activations stay small beside its weights. */
static size_t cpu_step_rows(const decoder_case *self)
{
    const double room_bytes = 0.02 * decoder_weight_bytes(&self->shape, self->type);
    size_t rows = MOST_CPU_STEP_ROWS;
    while (rows > FEWEST_CPU_STEP_ROWS && (double)rows * cpu_row_bytes(&self->shape) > room_bytes) {
        rows /= 2;
    }
    return rows;
}

static size_t count_pieces(size_t count, size_t largest)
{
    return (count + largest - 1) / largest;
}

/* The largest step of a prefill. A GPU takes whole prompts. */
static decoder_step prefill_piece(const decoder_case *self)
{
    const size_t cpu_rows = self->decodes ? CONTEXT_STEP_ROWS : cpu_step_rows(self);
    const size_t rows = self->on_gpu ? GPU_STEP_ROWS : cpu_rows;
    if (self->seq > rows || (self->on_gpu && self->decodes)) {
        return (decoder_step){.sequences = 1, .tokens = self->on_gpu ? self->seq : rows};
    }
    const size_t steps = count_pieces(self->batch, rows / self->seq);
    return (decoder_step){.sequences = count_pieces(self->batch, steps), .tokens = self->seq};
}

bool decoder_case_of(const properties *params, const case_site *site, decoder_case *made,
                     error *problem)
{
    *made = (decoder_case){.batch = (size_t)fmax(1, property_number(params, "batch")),
                           .seq = (size_t)fmax(1, property_number(params, "seq")),
                           .type = param_dtype(params),
                           .decodes = property_is(params, "phase", "decode"),
                           .on_gpu = site->gpu != NULL};
    const bool ok = decoder_shape_for(property_text(params, "model"),
                                      property_string(params, "weights"), &made->shape, problem);
    made->shape = ok ? made->shape : (decoder_shape){0};
    const decoder_step piece = prefill_piece(made);
    const size_t rows = piece.sequences * piece.tokens;
    made->positions = made->seq + made->decodes;
    made->most_rows = made->decodes && made->batch > rows ? made->batch : rows;
    return ok || FAIL_WITHIN(problem, "the weights");
}

step_list prefill_steps(const decoder_case *self)
{
    const decoder_step piece = prefill_piece(self);
    step_list steps = {0};
    for (size_t first = 0; first < self->batch; first += piece.sequences) {
        const size_t sequences =
            self->batch - first < piece.sequences ? self->batch - first : piece.sequences;
        for (size_t position = 0; position < self->seq; position += piece.tokens) {
            const size_t left = self->seq - position;
            *LIST_ADD(&steps) = (decoder_step){first, sequences, position,
                                               left < piece.tokens ? left : piece.tokens,
                                               .gives_logits = left <= piece.tokens};
        }
    }
    return steps;
}

/* One step that has all of a call's work, whatever its size. */
static decoder_step whole_call(const decoder_case *self)
{
    return (decoder_step){0, self->batch, self->decodes ? self->seq : 0,
                          self->decodes ? 1 : self->seq, .gives_logits = true};
}

step_list timed_steps(const decoder_case *self)
{
    if (!self->decodes) {
        return prefill_steps(self);
    }
    step_list steps = {0};
    *LIST_ADD(&steps) = whole_call(self);
    return steps;
}

double call_operations(const decoder_case *self, const decoder_layer *of)
{
    const decoder_step step = whole_call(self);
    return decoder_layer_operations(&self->shape, of, &step);
}

static double all_operations(const decoder_case *self, const decoder *model)
{
    double operations = 0;
    for (size_t i = 0; i < model->count; i++) {
        operations += call_operations(self, &model->layers[i]);
    }
    return operations;
}

double whole_cache_bytes(const decoder_case *self)
{
    return decoder_cache_bytes(&self->shape, self->type) * (double)(self->batch * self->positions);
}

double decoder_moved_bytes(const decoder_case *self)
{
    const decoder_shape *shape = &self->shape;
    const size_t only_looked_up = shape->tied ? 0 : shape->vocabulary * shape->hidden;
    return decoder_weight_bytes(shape, self->type) -
           decoder_matrix_bytes(self->type, (double)only_looked_up) + whole_cache_bytes(self);
}

/* The activations, the logits and the rotations. */
static double cpu_scratch_bytes(const decoder_case *self)
{
    return cpu_row_bytes(&self->shape) * (double)self->most_rows +
           sizeof(float) * (double)(self->batch * self->shape.vocabulary +
                                    self->positions * self->shape.head_size);
}

/* The logits to save, the tokens twice, and one sequence's cache in one block. */
static double checking_bytes(const decoder_case *self)
{
    return sizeof(float) *
           ((double)self->batch * (double)(self->shape.vocabulary + 2 * self->positions) +
            2 * (double)(self->positions * decoder_cache_width(&self->shape)));
}

/* A call's share of the time that a slow machine may need to load, and to prefill a context. */
static double preparing_seconds(const decoder_case *self, const decoder *model,
                                const case_site *site, double loaded_bytes)
{
    enum { LEAST_CALLS_ALLOWED = 20 };
    decoder_case context = *self;
    context.decodes = false;
    const double rate = site->gpu ? 2e12 : 2e9 * (double)site->threads;
    return (loaded_bytes / 5e7 + (self->decodes ? all_operations(&context, model) / rate : 0)) /
           LEAST_CALLS_ALLOWED;
}

case_cost decoder_cost(const properties *params, const case_site *site)
{
    decoder_case own;
    error ignored;
    const bool is_known = decoder_case_of(params, site, &own, &ignored);
    case_cost cost = {.work = 1e9 * (double)(own.batch * whole_call(&own).tokens)};
    if (!is_known) {
        return cost;
    }
    decoder model = decoder_of(&own.shape);
    const double held_bytes = decoder_weight_bytes(&own.shape, own.type) + whole_cache_bytes(&own);
    const decoder_request sizes = {.model = &model,
                                   .batch = own.batch,
                                   .positions = own.positions,
                                   .most_rows = own.most_rows};
    cost.operations = all_operations(&own, &model);
    cost.moved_bytes = decoder_moved_bytes(&own);
    cost.memory_bytes =
        checking_bytes(&own) + (site->gpu ? 0 : held_bytes + cpu_scratch_bytes(&own));
    cost.gpu_bytes =
        site->gpu ? held_bytes + gpu_decoder_scratch_bytes(site->gpu, &sizes, own.type) : 0;
    /* A folder's weights may be wider than those that are held, and on a slow disk. */
    const double file_bytes =
        property_has(params, "weights") ? decoder_weight_bytes(&own.shape, DTYPE_FP32) : 0;
    cost.wait_seconds = preparing_seconds(&own, &model, site, cost.gpu_bytes + file_bytes);
    decoder_free(&model);
    return cost;
}
