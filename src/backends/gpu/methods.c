#include "backends/gpu/methods.h"

#include "backends/backend.h"
#include "model/metrics.h"

/* As in few_rows.cl, token_attention.cl and causal_attention.cl. */
enum { BLOCK_OUTPUTS = 8, MOST_ROWS = 4 };
enum { SPAN_HEADS = 4, LONGEST_SPAN = 256, JOINED_OUTPUTS = 16 };
enum { TILE_TOKENS = 64, TILE_COLUMNS = 128 };

/* Widening moves five bytes for each int8 weight. Our kernel takes about the time of one byte for
 * each MOST_ROWS rows. */
enum { MOST_UNWIDENED_ROWS = 4 * MOST_ROWS };

/* A shorter span would leave some of a block's threads without a key. */
enum { SHORTEST_SPAN = 64, SPAN_BLOCKS_A_UNIT = 2 };

static const char own_method[] = "kernel";

static size_t parts_of(size_t whole, size_t part)
{
    return (whole + part - 1) / part;
}

gpu_methods gpu_methods_open(gpu_device *on)
{
    const layer_library_ops *library = back_end_of(&on->info)->layer_library;
    return (gpu_methods){on, library ? library->open(on) : NULL};
}

void gpu_methods_close(const gpu_methods *self)
{
    if (self->library) {
        self->library->ops->close(self->library);
    }
}

void gpu_note_shortfall(gpu_methods *self, const error *refusal)
{
    if (!*self->shortfall.message) {
        self->shortfall = *refusal;
    }
}

void gpu_describe_methods(const gpu_methods *self, size_t buffer_bytes, properties *metrics)
{
    const size_t workspace = self->library ? self->library->ops->workspace_bytes(self->library) : 0;
    property_set(metrics, "device_memory_bytes", scalar_count((double)(buffer_bytes + workspace)));
    if (*self->shortfall.message) {
        property_set(metrics, metric_name(METRIC_UNIT_UNUSED),
                     scalar_text(self->shortfall.message));
    }
}

size_t gpu_widened_bytes(const gpu_matrix *matrix, size_t rows)
{
    return matrix->type == DTYPE_INT8 && rows > MOST_UNWIDENED_ROWS
               ? matrix->outputs * matrix->inputs * dtype_bytes(DTYPE_FP16)
               : 0;
}

static bool multiply_by_library(gpu_methods *self, layer_product product)
{
    const gpu_matrix matrix = product.matrix;
    const size_t count = matrix.outputs * matrix.inputs;
    error refusal;
    if (matrix.type == DTYPE_INT8) {
        GPU_LAUNCH(self->on, "decoder.cl", "widen_weights", count / 8, self->widened, matrix.values,
                   matrix.scales, count);
        product.matrix = (gpu_matrix){self->widened, 0, DTYPE_FP16, matrix.outputs, matrix.inputs};
    }
    const bool taken = self->library->ops->multiply(self->library, &product, &refusal);
    /* With more rows our kernel might time out, which would count against the GPU. */
    if (!taken && product.rows > MOST_UNWIDENED_ROWS) {
        gpu_keep_error(self->on, &refusal);
    } else if (!taken) {
        gpu_note_shortfall(self, &refusal);
    }
    return taken;
}

const char *gpu_multiply(gpu_methods *self, const layer_product *product)
{
    const gpu_matrix *matrix = &product->matrix;
    const bool is_int8 = matrix->type == DTYPE_INT8;
    if (self->library && (!is_int8 || product->rows > MOST_UNWIDENED_ROWS) &&
        multiply_by_library(self, *product)) {
        return self->library->ops->product_method;
    }
    const size_t block_rows = is_int8 && product->rows > 1 ? MOST_ROWS : 1;
    const char *of_int8 = block_rows > 1 ? "multiply_int8_rows" : "multiply_int8_row";
    const size_t blocks =
        parts_of(product->rows, block_rows) * parts_of(matrix->outputs, BLOCK_OUTPUTS);
    GPU_LAUNCH(self->on, "few_rows.cl", is_int8 ? of_int8 : "multiply_float_row",
               blocks * GPU_BLOCK_THREADS, product->to.buffer, product->to.start,
               product->to.stride, product->to_type, product->adds, product->from.buffer,
               product->from.start, product->from.stride, product->rows, matrix->values,
               is_int8 ? matrix->scales : matrix->values, matrix->type, matrix->outputs,
               matrix->inputs);
    return own_method;
}

/* Spans are halved only while there are too few blocks, so that gives at most twice enough. */
size_t gpu_spans_bytes(const gpu_info *gpu, const gpu_attention *attention)
{
    const size_t of_longest =
        attention->sequences * attention->heads * parts_of(attention->positions, LONGEST_SPAN);
    const size_t of_shorter = 2 * SPAN_BLOCKS_A_UNIT * (size_t)gpu->compute_units * SPAN_HEADS;
    return (of_longest + of_shorter) * (attention->head_size + 2) * sizeof(float);
}

static void attend_one_token(const gpu_methods *self, const gpu_attention *of)
{
    const size_t length = of->position + 1;
    const size_t blocks_a_span =
        of->sequences * of->kv_heads * parts_of(of->heads / of->kv_heads, SPAN_HEADS);
    const size_t enough = SPAN_BLOCKS_A_UNIT * (size_t)self->on->info.compute_units;
    size_t span = LONGEST_SPAN;
    while (span > SHORTEST_SPAN && blocks_a_span * parts_of(length, span) < enough) {
        span /= 2;
    }
    const size_t spans = parts_of(length, span);
    GPU_LAUNCH(self->on, "token_attention.cl", "attend_span",
               blocks_a_span * spans * GPU_BLOCK_THREADS, self->spans, of->queries, of->keys,
               of->values, of->type, of->heads, of->kv_heads, of->head_size,
               of->first_sequence * of->positions, of->positions, length, span);
    GPU_LAUNCH(self->on, "token_attention.cl", "join_spans",
               of->sequences * of->heads * of->head_size / JOINED_OUTPUTS * GPU_BLOCK_THREADS,
               of->to, of->type, self->spans, of->head_size, spans);
}

const char *gpu_attend(gpu_methods *self, const gpu_attention *attention)
{
    const gpu_attention *of = attention;
    error refusal;
    if (of->tokens == 1) {
        attend_one_token(self, of);
        return own_method;
    }
    if (self->library && self->library->ops->fuses_attention(&self->on->info, of->type)) {
        if (self->library->ops->attend(self->library, of, &refusal)) {
            return self->library->ops->attention_method;
        }
        gpu_note_shortfall(self, &refusal);
    }
    const size_t blocks = parts_of(of->tokens, TILE_TOKENS) * of->sequences * of->heads *
                          parts_of(of->head_size, TILE_COLUMNS);
    GPU_LAUNCH(self->on, "causal_attention.cl", "attend_causally", blocks * GPU_BLOCK_THREADS,
               of->to, of->queries, of->keys, of->values, of->type, of->heads, of->kv_heads,
               of->head_size, of->first_sequence * of->positions, of->positions, of->tokens,
               of->sequences);
    return own_method;
}
