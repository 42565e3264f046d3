#include "nets/reference.h"

#include "nets/weight_types.h"
#include "util/alloc.h"
#include "util/random.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { SAMPLED_CHANNELS = 12, SAMPLED_ROWS = 4 };

/* A reference value, and the magnitude of its terms. Its error is measured against the latter. */
typedef struct {
    double value, scale;
} answer;

typedef struct {
    const layer *of;
    const float *in, *before;
    double typical_input; /* the root mean square */
    float *weights;       /* the row of the current channel */
    float *bias;
} workings;

static double activate(activation which, double x)
{
    switch (which) {
    case ACTIVATION_RELU:
        return x < 0 ? 0 : x;
    case ACTIVATION_GELU:
        return 0.5 * x * (1 + erf(x * M_SQRT1_2));
    case ACTIVATION_GELU_TANH:
        return 0.5 * x * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)));
    case ACTIVATION_TANH:
        return tanh(x);
    default:
        return x;
    }
}

/* The input's channels at one position of an output's window; NULL in the padding. */
static const float *under_window(const workings *self, size_t row, size_t place)
{
    const layer *of = self->of;
    const size_t image = row / (of->out.height * of->out.width);
    const size_t y =
        row / of->out.width % of->out.height * of->stride + place / of->window - of->window / 2;
    const size_t x = row % of->out.width * of->stride + place % of->window - of->window / 2;
    return y < of->in.height && x < of->in.width
               ? self->in + ((image * of->in.height + y) * of->in.width + x) * of->in.channels
               : NULL;
}

/* The scale includes a typical input, since fast algorithms mix in the rounding errors of adjacent
 * values. */
static answer convolve(const workings *self, size_t row, size_t channel)
{
    const layer *of = self->of;
    const double added = of->accumulates ? self->before[row * of->out.channels + channel] : 0;
    double sum = 0;
    double squares = 0;
    for (size_t place = 0; place < of->window * of->window; place++) {
        const float *in = under_window(self, row, place);
        const float *weights = self->weights + place * of->in.channels;
        for (size_t i = 0; in && i < of->in.channels; i++) {
            sum += (double)weights[i] * in[i];
            squares += (double)weights[i] * weights[i] *
                       ((double)in[i] * in[i] + self->typical_input * self->typical_input);
        }
    }
    return (answer){activate(of->activation, sum + self->bias[channel] + added),
                    sqrt(squares) + fabs(sum) + fabsf(self->bias[channel]) + fabs(added)};
}

static answer pool(const workings *self, size_t row, size_t channel)
{
    const layer *of = self->of;
    const size_t area = of->in.height * of->in.width;
    double value = of->kind == LAYER_MAX_POOL ? -INFINITY : 0;
    for (size_t place = 0; of->kind == LAYER_MAX_POOL && place < of->window * of->window; place++) {
        const float *in = under_window(self, row, place);
        value = in ? fmax(value, in[channel]) : value;
    }
    for (size_t place = 0; of->kind == LAYER_AVERAGE_POOL && place < area; place++) {
        value += self->in[(row * area + place) * of->in.channels + channel] / (double)area;
    }
    return (answer){value, fabs(value)};
}

static answer normalise(const workings *self, size_t row, size_t channel)
{
    const size_t count = self->of->in.channels;
    const float *in = self->in + row * count;
    double mean = 0;
    double variance = 0;
    for (size_t i = 0; i < count; i++) {
        mean += in[i] / (double)count;
    }
    for (size_t i = 0; i < count; i++) {
        variance += (in[i] - mean) * (in[i] - mean) / (double)count;
    }
    const double scaled =
        (in[channel] - mean) / sqrt(variance + NORM_EPSILON) * self->weights[channel];
    return (answer){scaled + self->bias[channel],
                    fabs(scaled) + fabsf(self->weights[channel]) + fabsf(self->bias[channel])};
}

/* A score's rounding error changes its weight in proportion to the score's magnitude. */
static answer attend(const workings *self, size_t row, size_t channel)
{
    const layer *of = self->of;
    const size_t width = of->out.channels;
    const size_t head = channel - channel % HEAD_CHANNELS;
    const float *query = self->in + row * 3 * width + head;
    const float *first = self->in + (row - row % of->sequence) * 3 * width;
    double scores[MOST_POSITIONS] = {0};
    double highest = -INFINITY;
    for (size_t i = 0; i < of->sequence; i++) {
        for (size_t j = 0; j < HEAD_CHANNELS; j++) {
            scores[i] +=
                (double)query[j] * first[(3 * i + 1) * width + head + j] / sqrt(HEAD_CHANNELS);
        }
        highest = fmax(highest, scores[i]);
    }
    double total = 0;
    answer sum = {0};
    for (size_t i = 0; i < of->sequence; i++) {
        const double weight = exp(scores[i] - highest);
        total += weight;
        sum.value += weight * first[(3 * i + 2) * width + channel];
        sum.scale += weight * fabsf(first[(3 * i + 2) * width + channel]);
    }
    return (answer){sum.value / total, sum.scale / total * (1 + fabs(highest) / 4)};
}

static bool embed(const workings *self, const weight_source *source, size_t row, size_t channel,
                  answer *sum, error *problem)
{
    const size_t rows[] = {(size_t)self->in[row], VOCABULARY + row % self->of->sequence};
    *sum = (answer){self->bias[channel], fabsf(self->bias[channel])};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (!weights_read(source, self->of, rows[i], 1, self->weights, problem)) {
            return false;
        }
        *sum = (answer){sum->value + self->weights[channel],
                        sum->scale + fabsf(self->weights[channel])};
    }
    return true;
}

static answer copy(const workings *self, size_t row, size_t channel)
{
    const double value = self->in[row * self->of->sequence * self->of->in.channels + channel];
    return (answer){value, fabs(value)};
}

static answer work_out(const workings *self, size_t row, size_t channel)
{
    switch (self->of->kind) {
    case LAYER_MAX_POOL:
    case LAYER_AVERAGE_POOL:
        return pool(self, row, channel);
    case LAYER_NORM:
        return normalise(self, row, channel);
    case LAYER_ATTENTION:
        return attend(self, row, channel);
    case LAYER_ROWS:
        return copy(self, row, channel);
    default:
        return convolve(self, row, channel);
    }
}

/* Allows some tens of roundings in the type. fp16 gets more for its subnormal numbers. */
static double allowed_error(dtype type, double scale)
{
    if (type == DTYPE_FP32) {
        return 1e-4 * scale + FLT_MIN;
    }
    return type == DTYPE_BF16 ? 0x1p-5 * scale + FLT_MIN : 0x1p-8 * scale + 0x1p-14;
}

static bool check_element(const workings *self, const layer_record *record,
                          const weight_source *source, size_t row, size_t channel, error *problem)
{
    const layer *of = record->of;
    const double found = record->out[row * of->out.channels + channel];
    answer expected;
    if (of->kind != LAYER_EMBEDDING) {
        expected = work_out(self, row, channel);
    } else if (!embed(self, source, row, channel, &expected, problem)) {
        return false;
    }
    if (fabs(found - expected.value) <= allowed_error(record->type, expected.scale)) {
        return true;
    }
    if (!(fabs(expected.value) + expected.scale < largest_in_type(record->type))) {
        return FAIL(problem, ERROR_UNSUPPORTED,
                    "with these weights and this input, layer %s does not fit in %s", of->name,
                    dtype_names[record->type]);
    }
    return FAIL(problem, ERROR_WRONG,
                "channel %zu of row %zu of layer %s is %.7g, and should be %.7g", channel, row,
                of->name, found, expected.value);
}

static double root_mean_square(const float *values, size_t count)
{
    const size_t step = count / 4096 | 1;
    double squares = 0;
    size_t taken = 0;
    for (size_t i = 0; i < count; i += step, taken++) {
        squares += (double)values[i] * values[i];
    }
    return sqrt(squares / (double)taken);
}

/* Sample `i` of `count` items: the first item, then the last, then random ones. */
static size_t pick(random_source *source, size_t i, size_t count)
{
    return i < 2 ? i * (count - 1) : random_next(source) % count;
}

bool check_layer_output(const layer_record *record, const weight_source *weights, uint64_t seed,
                        error *problem)
{
    const layer *of = record->of;
    const size_t channels = of->out.channels;
    const size_t odd = find_beyond(record->out, shape_elements(of->out), FLT_MAX);
    const workings self = {of,
                           record->in,
                           record->before,
                           root_mean_square(record->in, shape_elements(of->in)),
                           allocate(weight_columns(of), sizeof(float)),
                           allocate(channels, sizeof(float))};
    random_source source = {seed};
    bool ok = (bias_count(of) == 0 || weights_read_bias(weights, of, self.bias, problem)) &&
              (of->kind != LAYER_NORM || weights_read(weights, of, 0, 1, self.weights, problem));
    for (size_t i = 0; ok && i < SAMPLED_CHANNELS; i++) {
        const bool at_odd = i == 0 && odd < shape_elements(of->out);
        const size_t channel = at_odd ? odd % channels : pick(&source, i, channels);
        ok = of->kind > LAYER_DENSE || weights_read(weights, of, channel, 1, self.weights, problem);
        for (size_t j = 0; ok && j < SAMPLED_ROWS; j++) {
            const size_t row = at_odd ? odd / channels : pick(&source, j, shape_rows(of->out));
            ok = check_element(&self, record, weights, row, channel, problem);
        }
    }
    free(self.bias);
    free(self.weights);
    return ok;
}
