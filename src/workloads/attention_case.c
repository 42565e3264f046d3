#include "workloads/attention_case.h"

#include "nets/decoder_reference.h"
#include "util/alloc.h"
#include "util/word_hash.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { CPU_SEQ = 1024, GPU_SEQ = 8192, USUAL_SHARING = 4, SAMPLED_TOKENS = 64 };

attention_shape attention_shape_of(const properties *params)
{
    return (attention_shape){
        (size_t)property_integer(params, "batch"),     (size_t)property_integer(params, "seq"),
        (size_t)property_integer(params, "heads"),     (size_t)property_integer(params, "kv_heads"),
        (size_t)property_integer(params, "head_size"), param_dtype(params)};
}

static size_t tensor_bytes(const attention_shape *shape, size_t heads)
{
    return shape->batch * shape->seq * heads * shape->head_size * dtype_bytes(shape->type);
}

size_t attention_query_bytes(const attention_shape *shape)
{
    return tensor_bytes(shape, shape->heads);
}

size_t attention_key_bytes(const attention_shape *shape)
{
    return tensor_bytes(shape, shape->kv_heads);
}

static void choose(properties *params, const char *key, size_t count)
{
    if (!property_has(params, key)) {
        property_set(params, key, scalar_count((double)count));
    }
}

bool complete_attention(properties *params, const case_site *site, error *problem)
{
    const size_t heads = (size_t)property_integer(params, "heads");
    choose(params, "kv_heads", heads % USUAL_SHARING ? heads : heads / USUAL_SHARING);
    choose(params, "seq", site->gpu ? GPU_SEQ : CPU_SEQ);
    if (!property_has(params, "dtype")) {
        property_set(params, "dtype",
                     scalar_text(dtype_names[site->gpu ? DTYPE_FP16 : DTYPE_FP32]));
    }
    const attention_shape shape = attention_shape_of(params);
    if (shape.heads % shape.kv_heads) {
        return FAIL(problem, ERROR_INPUT, "heads=%zu is not a multiple of kv_heads=%zu",
                    shape.heads, shape.kv_heads);
    }
    return shape.head_size % HEAD_SIZE_UNIT == 0 ||
           FAIL(problem, ERROR_INPUT, "head_size=%zu is not a multiple of %d", shape.head_size,
                HEAD_SIZE_UNIT);
}

/* The workload is this layer of a decoder of that shape. */
static const decoder_layer attention_layer = {DECODER_ATTENTION, .name = "attention",
                                              .from = SLOT_QUERIES, .to = SLOT_ATTENDED};

static decoder_shape as_decoder(const attention_shape *shape)
{
    return (decoder_shape){
        .heads = shape->heads, .kv_heads = shape->kv_heads, .head_size = shape->head_size};
}

case_cost attention_cost(const properties *params)
{
    const attention_shape shape = attention_shape_of(params);
    const decoder_shape whole = as_decoder(&shape);
    const decoder_step step = {.sequences = shape.batch, .tokens = shape.seq};
    const double operations = decoder_layer_operations(&whole, &attention_layer, &step);
    return (case_cost){.work = operations,
                       .operations = operations,
                       .memory_bytes = 2 * ((double)attention_query_bytes(&shape) +
                                            (double)attention_key_bytes(&shape))};
}

/* Uniform, with mean 0. `bytes` holds a multiple of HEAD_SIZE_UNIT elements. */
static void fill(dtype type, random_source source, float deviation, void *elements, size_t bytes)
{
    const float step = deviation * sqrtf(3) / INT16_MAX;
    for (size_t first = 0; first < bytes / dtype_bytes(type); first += HEAD_SIZE_UNIT) {
        int16_t drawn[HEAD_SIZE_UNIT];
        float numbers[HEAD_SIZE_UNIT];
        random_bytes(&source, (uint8_t *)drawn, sizeof drawn);
        for (size_t i = 0; i < HEAD_SIZE_UNIT; i++) {
            numbers[i] = step * (float)drawn[i];
        }
        narrow_numbers(type, numbers, HEAD_SIZE_UNIT,
                       matrix_rows_from(type, (matrix_rows){elements}, first));
    }
}

/* The scores have the queries' deviation. At 1, a long sequence's output would be an average of
 * nearly 0, in which no wrong weight shows. */
void fill_attention_inputs(const attention_shape *shape, uint64_t seed, attention_inputs into)
{
    fill(shape->type, random_stream(seed, 0), 3, into.queries, attention_query_bytes(shape));
    fill(shape->type, random_stream(seed, 1), 1, into.keys, attention_key_bytes(shape));
    fill(shape->type, random_stream(seed, 2), 1, into.values, attention_key_bytes(shape));
}

static void read_row(const attention_shape *shape, const void *tensor, size_t row, float *numbers)
{
    const size_t width = shape->heads * shape->head_size;
    widen_numbers(shape->type,
                  matrix_rows_from(shape->type, (matrix_rows){(void *)tensor}, row * width), width,
                  numbers);
}

/* The sample has a token from each of equal parts of the batch, the last token, and the second, in
 * which a wrong mask shows most. */
bool check_attention_output(const attention_shape *shape, attention_inputs inputs, const void *out,
                            uint64_t seed, uint64_t *hash, error *problem)
{
    const decoder_shape whole = as_decoder(shape);
    const size_t width = shape->heads * shape->head_size;
    const size_t rows = shape->batch * shape->seq;
    const size_t part = (rows + SAMPLED_TOKENS - 1) / SAMPLED_TOKENS;
    random_source picks = random_stream(seed, 3);
    const layer_reference reference = {&whole, &(decoder_weights){.type = shape->type},
                                       &attention_layer, &picks};
    token_record record = {.in = allocate(width, sizeof(float)),
                           .out = allocate(width, sizeof(float))};
    bool ok = true;
    for (size_t row = 0, picked = 0; ok && row < rows; row++) {
        picked = row % part ? picked : row + random_next(&picks) % part;
        read_row(shape, out, row, record.out);
        if (row == picked || row == 1 || row + 1 == rows ||
            find_beyond(record.out, width, FLT_MAX) < width) {
            record.sequence = row / shape->seq;
            record.position = row % shape->seq;
            const size_t start = attention_key_bytes(shape) / shape->batch * record.sequence;
            read_row(shape, inputs.queries, row, record.in);
            ok = check_attention_layer(&reference, &record, (const char *)inputs.keys + start,
                                       (const char *)inputs.values + start, problem);
        }
    }
    free(record.in);
    free(record.out);
    *hash = hash_words(1, out, attention_query_bytes(shape));
    return ok;
}

void export_attention(const attention_shape *shape, attention_inputs inputs, const void *out,
                      tensor_export *into)
{
    const struct {
        const char *name;
        const void *elements;
        size_t heads;
    } tensors[] = {{"query", inputs.queries, shape->heads},
                   {"key", inputs.keys, shape->kv_heads},
                   {"value", inputs.values, shape->kv_heads},
                   {ANSWER_TENSOR, out, shape->heads}};
    for (size_t i = 0; i < COUNT_OF(tensors); i++) {
        const size_t heads = tensors[i].heads;
        tensor_export_begin(
            into, tensors[i].name,
            (dimensions){.count = 4, .sizes = {shape->batch, shape->seq, heads, shape->head_size}});
        tensor_export_put(into, shape->type, tensors[i].elements,
                          tensor_bytes(shape, heads) / dtype_bytes(shape->type));
    }
}
