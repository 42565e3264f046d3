/* The error that a codec accumulates over many steps, on a sample of a gradient. */
#include "compress/codec.h"
#include "util/random.h"

#include <math.h>
#include <stdlib.h>

enum { SAMPLE_VALUES = 32768, SAMPLE_COLUMNS = 256, LEAST_STEPS = 10 };

typedef struct {
    float sample[SAMPLE_VALUES], step[SAMPLE_VALUES], total[SAMPLE_VALUES], lost[SAMPLE_VALUES];
    size_t count;
} simulation;

static size_t row_length(const truepeak_settings *settings, size_t count)
{
    truepeak_settings as_matrix = *settings;
    header head;
    as_matrix.method = TRUEPEAK_POWERSGD;
    truepeak_lay_out(&as_matrix, count, &head);
    return head.width;
}

/* Takes the same columns of evenly spaced rows, which preserves a low rank and the correlation of
 * adjacent values. */
static size_t take_sample(simulation *self, const float *gradient, size_t count, size_t columns)
{
    if (count <= SAMPLE_VALUES) {
        memcpy(self->sample, gradient, count * sizeof(float));
        self->count = count;
        return columns;
    }
    const size_t rows = count / columns;
    const size_t widest = SAMPLE_VALUES / smaller(rows, SAMPLE_VALUES / SAMPLE_COLUMNS);
    const size_t kept_columns = smaller(columns, widest);
    const size_t kept_rows = smaller(rows, SAMPLE_VALUES / kept_columns);
    for (size_t row = 0; row < kept_rows; row++) {
        memcpy(self->sample + row * kept_columns, gradient + row * rows / kept_rows * columns,
               kept_columns * sizeof(float));
    }
    self->count = kept_rows * kept_columns;
    return kept_columns;
}

/* The share of a matrix that one pair of factors holds. */
static double share_of_a_rank(size_t count, size_t columns)
{
    return 1 / (double)columns + 1 / (double)parts_of(count, columns);
}

/* The noise is the sample itself, rotated by a random distance, with a random sign. */
static truepeak_status take_step(simulation *self, truepeak_codec *codec, random_source *source)
{
    const codec_kernels *kernels = codec->team.kernels;
    const size_t count = self->count;
    const size_t turn = count > 1 ? random_next(source) % count : 0;
    const float sign = random_next(source) % 2 ? 1 : -1;
    kernels->add_scaled(self->sample, sign, self->sample + turn, count - turn, self->step);
    kernels->add_scaled(self->sample + count - turn, sign, self->sample, turn,
                        self->step + count - turn);
    size_t bytes = 0;
    const truepeak_status status =
        truepeak_encode(codec, self->step, count, codec->own, codec->capacity, &bytes);
    if (status == TRUEPEAK_OK) {
        kernels->add_scaled(self->total, 1, self->step, count, self->total);
        truepeak_decode_trusted(codec, codec->own, -1, true, self->step);
        kernels->add_scaled(self->lost, 1, self->step, count, self->lost);
    }
    return status;
}

static double length_of(const float *values, size_t count)
{
    double squares = 0;
    for (size_t i = 0; i < count; i++) {
        squares += (double)values[i] * values[i];
    }
    return sqrt(squares);
}

truepeak_status truepeak_accumulated_error(const truepeak_settings *settings, const float *gradient,
                                           size_t count, double *error)
{
    if (!gradient || truepeak_settings_fault(settings, count)) {
        return TRUEPEAK_BAD_ARGUMENT;
    }
    simulation *self = calloc(1, sizeof *self);
    if (!self) {
        return TRUEPEAK_NO_MEMORY;
    }
    const size_t columns = row_length(settings, count);
    truepeak_settings small = *settings;
    small.columns = (uint32_t)take_sample(self, gradient, count, columns);
    small.threads = small.workers = 1;
    small.warmup_steps = 0;
    small.form = TRUEPEAK_FAST;
    /* The sample gets fewer steps, since one rank holds more of a small matrix than of a large
     * one. */
    const double share =
        settings->method == TRUEPEAK_POWERSGD
            ? share_of_a_rank(count, columns) / share_of_a_rank(self->count, small.columns)
            : 1;
    const size_t steps = (size_t)fmax(LEAST_STEPS, share * TRUEPEAK_ERROR_STEPS);
    random_source source = {settings->seed};
    truepeak_codec *codec = NULL;
    truepeak_status status = truepeak_codec_create(&small, self->count, &codec);
    for (size_t i = 0; status == TRUEPEAK_OK && i < steps; i++) {
        status = take_step(self, codec, &source);
    }
    const double lost = length_of(self->lost, self->count);
    *error = lost > 0 ? lost / length_of(self->total, self->count) : 0;
    /* Feedback can diverge where a step's error exceeds the step, as with random rounding to a bit.
     */
    if (status == TRUEPEAK_NOT_FINITE && truepeak_all_finite(self->sample, self->count)) {
        *error = INFINITY;
        status = TRUEPEAK_OK;
    }
    truepeak_codec_destroy(codec);
    free(self);
    return status;
}
