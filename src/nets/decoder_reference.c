#include "nets/decoder_reference.h"

#include "util/alloc.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { LEAST_OUTPUTS = 6 };

/* A sum's error may be this many times the root sum of squares of its terms' largest rounding
 * errors. Three independent roundings of each term exceed that less than once in 10^14 sums. */
static const double spreads = 8;

/* The most that one rounding changes a number x is relative * |x| + absolute. */
typedef struct {
    double relative, absolute;
} rounding;

typedef struct {
    double value, tolerance;
    double largest; /* the magnitude of the largest number that leads to it */
} answer;

/* A matrix's input, and the most that one rounding changes each element. */
typedef struct {
    double *values, *errors;
} matrix_input;

/* fp32's figure covers the errors of long sums too. */
static rounding rounding_of(dtype weights)
{
    switch (decoder_activation_type(weights)) {
    case DTYPE_FP16:
        return (rounding){0x1p-11, 0x1p-25};
    case DTYPE_BF16:
        return (rounding){0x1p-8, FLT_MIN};
    default:
        return (rounding){0x1p-16, FLT_MIN};
    }
}

static double rounding_error(const layer_reference *self, double value)
{
    const rounding each = rounding_of(self->weights->type);
    return each.relative * fabs(value) + each.absolute;
}

size_t layer_output_width(const decoder_shape *shape, const decoder_layer *of)
{
    return decoder_slot_width(shape, of->to) +
           (of->kind == DECODER_QKV ? 2 * decoder_cache_width(shape) : 0);
}

static bool compare(const layer_reference *self, const token_record *record, size_t output,
                    answer expected, error *problem)
{
    const double found = record->out[output];
    const dtype held = decoder_activation_type(self->weights->type);
    if (isfinite(found) && fabs(found - expected.value) <= expected.tolerance) {
        return true;
    }
    const bool overflows = !isfinite(found) && isfinite(expected.value) &&
                           expected.largest + expected.tolerance > largest_in_type(held);
    /* Seeded weights never overflow. */
    if (overflows && self->weights->shards) {
        return FAIL(problem, ERROR_UNSUPPORTED,
                    "with these weights and this input, layer %s does not fit in %s",
                    self->of->name, dtype_names[held]);
    }
    return FAIL(
        problem, ERROR_WRONG,
        "output %zu of layer %s, for token %zu of sequence %zu, is %.7g, and should be %.7g",
        output, self->of->name, record->position, record->sequence, found, expected.value);
}

/* Half a step of int8, and what a scale loses where it is a subnormal fp16. */
static void add_int8_errors(matrix_input input, size_t count)
{
    for (size_t start = 0; start < count; start += SCALE_GROUP) {
        double largest = 0;
        for (size_t i = start; i < start + SCALE_GROUP; i++) {
            largest = fmax(largest, fabs(input.values[i]));
        }
        for (size_t i = start; i < start + SCALE_GROUP; i++) {
            input.errors[i] += largest / 254 + 0x1p-18;
        }
    }
}

/* `gains` is NULL where the layer has no norm. */
static matrix_input input_of(const layer_reference *self, const float *in, const float *gains)
{
    const size_t count = self->of->matrices[0].columns;
    const rounding each = rounding_of(self->weights->type);
    const matrix_input made = {allocate(count, sizeof(double)), allocate(count, sizeof(double))};
    double squares = 0;
    for (size_t i = 0; gains && i < count; i++) {
        squares += (double)in[i] * in[i];
    }
    const double scale = 1 / sqrt(squares / (double)count + self->shape->norm_epsilon);
    for (size_t i = 0; i < count; i++) {
        made.values[i] = gains ? scale * gains[i] * in[i] : in[i];
        made.errors[i] = each.relative * fabs(made.values[i]) + each.absolute;
    }
    if (self->weights->type == DTYPE_INT8) {
        add_int8_errors(made, count);
    }
    return made;
}

static answer multiply(const layer_reference *self, const float *row, matrix_input input)
{
    const size_t count = self->of->matrices[0].columns;
    double sum = 0;
    double squares = 0;
#pragma omp simd reduction(+ : sum, squares)
    for (size_t i = 0; i < count; i++) {
        sum += row[i] * input.values[i];
        squares += (row[i] * input.errors[i]) * (row[i] * input.errors[i]);
    }
    return (answer){sum, spreads * sqrt(squares) + 4 * rounding_error(self, sum), fabs(sum)};
}

static answer add(const layer_reference *self, answer product, double before)
{
    const double sum = before + product.value;
    return (answer){sum, product.tolerance + 2 * rounding_error(self, before),
                    fmax(product.largest, fabs(sum))};
}

/* The slope of SiLU is under 1.1 everywhere. */
static answer apply_gate(const layer_reference *self, answer gate, answer up)
{
    const double opened = gate.value / (1 + exp(-gate.value));
    const double value = opened * up.value;
    return (answer){value,
                    1.1 * gate.tolerance * (fabs(up.value) + up.tolerance) +
                        fabs(opened) * up.tolerance + 4 * rounding_error(self, value),
                    fmax(fabs(value), fmax(gate.largest, up.largest))};
}

/* `place` is that of `own` within its head, and `other` is the element that it turns with. */
static answer rotate(const decoder_shape *shape, size_t position, size_t place, answer own,
                     answer other)
{
    const size_t pairs = shape->head_size / 2;
    float cosines[LARGEST_HEAD_SIZE / 2];
    float sines[LARGEST_HEAD_SIZE / 2];
    decoder_rotations(shape, position, 1, cosines, sines);
    const size_t pair = place < pairs ? place : place - pairs;
    const double sine = place < pairs ? -sines[pair] : sines[pair];
    return (answer){own.value * cosines[pair] + other.value * sine, own.tolerance + other.tolerance,
                    hypot(own.largest, other.largest)};
}

typedef struct {
    const layer_reference *layer;
    const token_record *records;
    matrix_input *inputs; /* one for each record */
    size_t count;
    float *rows; /* the two that an output may depend on */
} matrix_check;

static bool check_output(const matrix_check *self, size_t output, error *problem)
{
    const layer_reference *layer = self->layer;
    const decoder_layer *of = layer->of;
    const size_t head_size = layer->shape->head_size;
    const decoder_tensor *matrix = of->matrices;
    size_t row = output;
    for (; row >= matrix->rows; matrix++) {
        row -= matrix->rows;
    }
    const bool turns = matrix->role == TENSOR_QUERY || matrix->role == TENSOR_KEY;
    const bool gates = of->kind == DECODER_SWIGLU;
    const size_t place = row % head_size;
    float *second = self->rows + matrix->columns;
    bool ok =
        decoder_read_numbers(layer->weights, matrix, row, 1, self->rows, problem) &&
        (!gates || decoder_read_numbers(layer->weights, matrix + 1, row, 1, second, problem)) &&
        (!turns || decoder_read_numbers(layer->weights, matrix,
                                        row - place + (place + head_size / 2) % head_size, 1,
                                        second, problem));
    for (size_t i = 0; ok && i < self->count; i++) {
        const token_record *record = &self->records[i];
        answer expected = multiply(layer, self->rows, self->inputs[i]);
        if (turns) {
            expected = rotate(layer->shape, record->position, place, expected,
                              multiply(layer, second, self->inputs[i]));
        } else if (gates) {
            expected = apply_gate(layer, expected, multiply(layer, second, self->inputs[i]));
        } else if (of->kind == DECODER_PROJECTION) {
            expected = add(layer, expected, record->before[output]);
        }
        ok = compare(layer, record, output, expected, problem);
    }
    return ok;
}

/* One output from each of equal parts of the rows, which spreads the sample over the threads. */
static bool check_sample(const matrix_check *self, size_t first, size_t rows, double share,
                         error *problem)
{
    const size_t parts = (size_t)fmin((double)rows, fmax(LEAST_OUTPUTS, share * (double)rows));
    bool ok = check_output(self, first, problem) && check_output(self, first + rows - 1, problem);
    for (size_t i = 0; ok && i < parts; i++) {
        const size_t start = rows * i / parts;
        const size_t length = rows * (i + 1) / parts - start;
        const size_t offset = (size_t)(random_uniform(self->layer->picks) * (double)length);
        ok = check_output(self, first + start + offset, problem);
    }
    return ok;
}

static bool check_outputs(const matrix_check *self, double share, error *problem)
{
    const decoder_layer *of = self->layer->of;
    const size_t width = layer_output_width(self->layer->shape, of);
    bool ok = true;
    for (size_t i = 0; ok && i < self->count; i++) {
        const size_t odd = find_beyond(self->records[i].out, width, FLT_MAX);
        ok = odd == width || check_output(self, odd, problem);
    }
    for (size_t i = 0, first = 0; ok && first < width; first += of->matrices[i++].rows) {
        ok = check_sample(self, first, of->matrices[i].rows, share, problem);
    }
    return ok;
}

static bool check_embedding(const layer_reference *self, const token_record *record, error *problem)
{
    const decoder_tensor *matrix = self->of->matrices;
    float *row = allocate(matrix->columns, sizeof *row);
    bool ok = decoder_read_numbers(self->weights, matrix, record->token, 1, row, problem);
    for (size_t i = 0; ok && i < matrix->columns; i++) {
        ok = compare(self, record, i,
                     (answer){row[i], 2 * rounding_error(self, row[i]), fabsf(row[i])}, problem);
    }
    free(row);
    return ok;
}

bool check_matrix_layer(const layer_reference *self, const token_record *records, size_t count,
                        double share, error *problem)
{
    const decoder_layer *of = self->of;
    bool ok = true;
    if (of->kind == DECODER_EMBEDDING) {
        for (size_t i = 0; ok && i < count; i++) {
            ok = check_embedding(self, &records[i], problem);
        }
        return ok;
    }
    const size_t columns = of->matrices[0].columns;
    const matrix_check check = {self, records, allocate(count, sizeof(matrix_input)), count,
                                allocate(2 * columns, sizeof(float))};
    float *gains = of->norm.role == TENSOR_NONE ? NULL : allocate(columns, sizeof *gains);
    ok = !gains || decoder_read_gains(self->weights, &of->norm, gains, problem);
    for (size_t i = 0; i < count; i++) {
        check.inputs[i] = input_of(self, records[i].in, gains);
    }
    ok = ok && check_outputs(&check, share, problem);
    for (size_t i = 0; i < count; i++) {
        free(check.inputs[i].values);
        free(check.inputs[i].errors);
    }
    free(gains);
    free(check.rows);
    free(check.inputs);
    return ok;
}

/* One head's keys or values at one position. */
static void read_head(const layer_reference *self, const void *cache, size_t head, size_t position,
                      float *numbers)
{
    const decoder_shape *shape = self->shape;
    const dtype held = decoder_activation_type(self->weights->type);
    const size_t first = position * decoder_cache_width(shape) +
                         head / (shape->heads / shape->kv_heads) * shape->head_size;
    widen_numbers(held, matrix_rows_from(held, (matrix_rows){(void *)cache}, first),
                  shape->head_size, numbers);
}

/* Only the query is rounded before it is multiplied, since the keys are read as they are held. */
static answer score(const layer_reference *self, const float *query, const float *key)
{
    const size_t size = self->shape->head_size;
    const rounding each = rounding_of(self->weights->type);
    double sum = 0;
    double squares = 0;
#pragma omp simd reduction(+ : sum, squares)
    for (size_t i = 0; i < size; i++) {
        const double term = (double)query[i] * key[i];
        sum += term;
        squares += term * term;
    }
    const double scale = 1 / sqrt((double)size);
    return (answer){scale * sum, scale * each.relative * (5 * sqrt(squares) + 2 * fabs(sum)),
                    fabs(scale * sum)};
}

/* Turns scores into weights that add up to 1. Each tolerance becomes the most that the position's
 * weight can change while the others stay. */
static void apply_softmax(answer *scores, size_t count)
{
    double highest = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        highest = fmax(highest, scores[i].value);
    }
    double total = 0;
    double least_total = 0;
    for (size_t i = 0; i < count; i++) {
        const double weight = exp(scores[i].value - highest);
        const double factor = exp(fmin(scores[i].tolerance, 100));
        scores[i] = (answer){weight, weight * (factor - 1)};
        total += weight;
        least_total += weight / factor;
    }
    for (size_t i = 0; i < count; i++) {
        scores[i] = (answer){scores[i].value / total, scores[i].tolerance / least_total};
    }
}

static bool check_head(const layer_reference *self, const token_record *record, size_t head,
                       const void *keys, const void *values, error *problem)
{
    const size_t size = self->shape->head_size;
    const size_t count = record->position + 1;
    answer *weights = allocate(count, sizeof *weights);
    float numbers[LARGEST_HEAD_SIZE];
    double sums[LARGEST_HEAD_SIZE] = {0};
    double tolerances[LARGEST_HEAD_SIZE] = {0};
    for (size_t i = 0; i < count; i++) {
        read_head(self, keys, head, i, numbers);
        weights[i] = score(self, record->in + head * size, numbers);
    }
    apply_softmax(weights, count);
    for (size_t i = 0; i < count; i++) {
        read_head(self, values, head, i, numbers);
#pragma omp simd
        for (size_t j = 0; j < size; j++) {
            sums[j] += weights[i].value * numbers[j];
        }
    }
    for (size_t i = 0; i < count; i++) {
        const double rounded = 2 * rounding_error(self, weights[i].value);
        read_head(self, values, head, i, numbers);
#pragma omp simd
        for (size_t j = 0; j < size; j++) {
            tolerances[j] +=
                weights[i].tolerance * fabs(numbers[j] - sums[j]) + rounded * fabsf(numbers[j]);
        }
    }
    free(weights);
    bool ok = true;
    for (size_t j = 0; ok && j < size; j++) {
        const double tolerance = tolerances[j] + 4 * rounding_error(self, sums[j]);
        ok = compare(self, record, head * size + j, (answer){sums[j], tolerance}, problem);
    }
    return ok;
}

bool check_attention_layer(const layer_reference *self, const token_record *record,
                           const void *keys, const void *values, error *problem)
{
    const decoder_shape *shape = self->shape;
    const size_t width = decoder_slot_width(shape, SLOT_ATTENDED);
    const size_t odd = find_beyond(record->out, width, FLT_MAX);
    const size_t head =
        odd < width ? odd / shape->head_size : random_next(self->picks) % shape->heads;
    return check_head(self, record, head, keys, values, problem);
}
