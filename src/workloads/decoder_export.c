#include "workloads/decoder_export.h"

#include "nets/decoder_shards.h"
#include "util/alloc.h"
#include "util/text.h"

#include <stdlib.h>

enum { CHUNK_ROWS = 256 };

typedef struct {
    const char *type;
    rope_scaling figures;
} named_scaling;

SCHEMA(named_scaling, FIELD(named_scaling, type, "rope_type", 0),
       FIELD(named_scaling, figures.factor, "factor", 0),
       FIELD(named_scaling, figures.low_frequency_factor, "low_freq_factor", 0),
       FIELD(named_scaling, figures.high_frequency_factor, "high_freq_factor", 0),
       FIELD(named_scaling, figures.original_positions, "original_max_position_embeddings",
             FIELD_WHOLE));

static properties config_of(const decoder_shape *shape)
{
    properties config =
        PROPERTIES({"num_hidden_layers", scalar_integer((int64_t)shape->blocks)},
                   {"hidden_size", scalar_integer((int64_t)shape->hidden)},
                   {"intermediate_size", scalar_integer((int64_t)shape->intermediate)},
                   {"num_attention_heads", scalar_integer((int64_t)shape->heads)},
                   {"num_key_value_heads", scalar_integer((int64_t)shape->kv_heads)},
                   {"head_dim", scalar_integer((int64_t)shape->head_size)},
                   {"vocab_size", scalar_integer((int64_t)shape->vocabulary)},
                   {"max_position_embeddings", scalar_integer((int64_t)shape->most_positions)},
                   {"rms_norm_eps", scalar_real(shape->norm_epsilon)},
                   {"rope_theta", scalar_real(shape->rope_theta)},
                   {"tie_word_embeddings", scalar_flag(shape->tied)});
    if (shape->scaling.factor != 0) {
        property_encode(&config, "rope_scaling", &named_scaling_schema,
                        &(named_scaling){"llama3", shape->scaling});
    }
    return config;
}

static bool export_gains(const decoder_weights *weights, const decoder_tensor *norm,
                         tensor_export *into, error *problem)
{
    char *name = decoder_tensor_name(norm);
    float *gains = allocate(norm->columns, sizeof *gains);
    const bool ok = decoder_read_gains(weights, norm, gains, problem);
    tensor_export_begin_as(into, name, (dimensions){1, {norm->columns}}, DTYPE_FP32);
    tensor_export_put_bytes(into, gains, norm->columns * sizeof *gains);
    free(gains);
    free(name);
    return ok;
}

/* The matrix keeps its type, so that every contender has the same bits, and the file is no larger
 * than the model. */
static bool export_matrix(const decoder_weights *weights, const decoder_tensor *matrix,
                          tensor_export *into, error *problem)
{
    const size_t row_bytes = matrix->columns * dtype_bytes(weights->type);
    const size_t groups = weights->type == DTYPE_INT8 ? matrix->columns / SCALE_GROUP : 0;
    char *name = decoder_tensor_name(matrix);
    void *values = allocate(CHUNK_ROWS, row_bytes);
    uint16_t *scales = allocate(matrix->rows * groups + 1, sizeof *scales);
    tensor_export_begin_as(into, name, (dimensions){2, {matrix->rows, matrix->columns}},
                           weights->type);
    bool ok = true;
    for (size_t first = 0; ok && first < matrix->rows; first += CHUNK_ROWS) {
        const size_t count = matrix->rows - first < CHUNK_ROWS ? matrix->rows - first : CHUNK_ROWS;
        const matrix_rows chunk = {values, groups ? scales + first * groups : NULL};
        ok = decoder_read_rows(weights, matrix, first, count, chunk, problem);
        tensor_export_put_bytes(into, values, count * row_bytes);
    }
    if (groups) {
        char *scales_name = format_string("%s.scales", name);
        tensor_export_begin_as(into, scales_name, (dimensions){2, {matrix->rows, groups}},
                               DTYPE_FP16);
        tensor_export_put_bytes(into, scales, matrix->rows * groups * sizeof *scales);
        free(scales_name);
    }
    free(scales);
    free(values);
    free(name);
    return ok;
}

static bool export_layer(const decoder *model, const decoder_layer *of,
                         const decoder_weights *weights, tensor_export *into, error *problem)
{
    const bool repeats_embedding = of->kind == DECODER_LOGITS && model->shape.tied;
    bool ok = of->norm.role == TENSOR_NONE || export_gains(weights, &of->norm, into, problem);
    for (size_t i = 0; ok && !repeats_embedding && i < of->matrix_count; i++) {
        ok = export_matrix(weights, &of->matrices[i], into, problem);
    }
    return ok;
}

bool export_decoder(const decoder *model, const decoder_weights *weights, const uint32_t *tokens,
                    size_t batch, size_t length, const float *logits, tensor_export *into,
                    error *problem)
{
    into->index.config = config_of(&model->shape);
    tensor_export_matrix(into, "input", batch, length, DTYPE_INT32, tokens, false);
    tensor_export_matrix(into, ANSWER_TENSOR, batch, model->shape.vocabulary, DTYPE_FP32, logits,
                         false);
    bool ok = true;
    for (size_t i = 0; ok && i < model->count; i++) {
        ok = export_layer(model, &model->layers[i], weights, into, problem);
    }
    return ok;
}
