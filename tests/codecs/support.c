#include "support.h"

#include <float.h>

enum { GUARD_BYTES = 256, GUARD = 0xa5 };

static _Thread_local char attempt[200];

void trying(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(attempt, sizeof attempt, format, arguments);
    va_end(arguments);
}

void expect(bool holds, const char *condition, const char *file, int line)
{
    if (!holds) {
        fprintf(stderr, "%s:%d: not so: %s (%s)\n", file, line, condition, attempt);
        abort();
    }
}

static float value_at(input_kind kind, size_t index, size_t count, random_source *source)
{
    const double bell =
        2 * (random_uniform(source) + random_uniform(source) + random_uniform(source) - 1.5);
    switch (kind) {
    case HEAVY_TAILED:
        return (float)(bell / random_uniform(source));
    case ASCENDING:
        return (float)index - (float)count / 4;
    case DESCENDING:
        return (float)(count - index);
    case CONSTANT:
        return -0.3F;
    case ALL_ZERO:
        return 0;
    case MOSTLY_ZERO:
        return random_next(source) % 200 ? 0 : (float)bell;
    case PERIODIC:
        return index % 64 == 5 ? 9 : (float)(index % 16) / 8;
    case FEW_VALUES:
        return (float)(int)(4 * bell);
    case UNEVEN_ROWS:
        return (float)bell * (float)(1 << index / 700 % 11);
    case HUGE_VALUES:
        return index % 7 ? (float)(bell / 4 * FLT_MAX) : FLT_MAX;
    case DENORMAL:
        return (float)(bell * 1e-40);
    default:
        return (float)bell;
    }
}

float *make_input(input_kind kind, size_t count, uint64_t seed)
{
    float *values = allocate(count, sizeof *values);
    random_source source = {seed};
    for (size_t i = 0; i < count; i++) {
        values[i] = value_at(kind, i, count, &source);
    }
    return values;
}

truepeak_settings random_settings(truepeak_method method, random_source *source)
{
    static const double ratios[] = {1e-9, 0.001, 0.005, 0.01, 0.1, 0.25, 0.5, 0.99, 1};
    truepeak_settings settings = truepeak_default_settings(method);
    settings.ratio = ratios[random_next(source) % COUNT_OF(ratios)];
    settings.threshold = (float)(3 * random_uniform(source));
    settings.bits = 1 + (uint32_t)(random_next(source) % 8);
    settings.block = 64 * (1 + (uint32_t)(random_next(source) % 64));
    settings.rank = 1 + (uint32_t)(random_next(source) % 4);
    settings.columns = random_next(source) % 2 ? 0 : 1 + (uint32_t)(random_next(source) % 500);
    settings.stochastic = random_next(source) % 3 == 0;
    settings.seed = random_next(source);
    return settings;
}

sender open_sender(const truepeak_settings *settings, size_t count)
{
    sender self = {.count = count};
    EXPECT(truepeak_codec_create(settings, count, &self.codec) == TRUEPEAK_OK);
    self.payload = allocate(truepeak_payload_capacity(self.codec) + GUARD_BYTES, 1);
    return self;
}

void close_sender(sender *self)
{
    truepeak_codec_destroy(self->codec);
    free(self->payload);
}

truepeak_status send_step(sender *self, const float *values)
{
    const size_t capacity = truepeak_payload_capacity(self->codec);
    memset(self->payload, GUARD, capacity + GUARD_BYTES);
    const truepeak_status status =
        truepeak_encode(self->codec, values, self->count, self->payload, capacity, &self->bytes);
    EXPECT(self->bytes <= capacity);
    for (size_t i = 0; i < GUARD_BYTES; i++) {
        EXPECT(self->payload[capacity + i] == GUARD);
    }
    return status;
}

float *decoded_by(const sender *self)
{
    float *values = allocate(self->count + 1, sizeof *values);
    memset(values, 0xff, (self->count + 1) * sizeof *values);
    EXPECT(truepeak_decode(self->codec, self->payload, self->bytes, values, self->count) ==
           TRUEPEAK_OK);
    EXPECT(isnan(values[self->count]));
    return values;
}

bool same_bytes(const void *a, const void *b, size_t bytes)
{
    return memcmp(a, b, bytes) == 0;
}

bool same_payload(const sender *a, const sender *b)
{
    return a->bytes == b->bytes && same_bytes(a->payload, b->payload, a->bytes);
}

double relative_error(const float *found, const float *exact, size_t count)
{
    double lost = 0;
    double whole = 0;
    for (size_t i = 0; i < count; i++) {
        lost += ((double)found[i] - exact[i]) * ((double)found[i] - exact[i]);
        whole += (double)exact[i] * exact[i];
    }
    return lost == 0 ? 0 : sqrt(lost / whole);
}
