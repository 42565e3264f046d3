#include "workloads/codec_axes.h"

#include "model/params.h"
#include "util/alloc.h"
#include "util/names.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

const char *const codec_method_names[] = {"none",      "bf16",     "topk", "randomk",
                                          "threshold", "quantize", "sign", "ternary",
                                          "powersgd",  "adaptive", NULL};
const char *const codec_rounding_names[] = {"nearest", "stochastic", NULL};

enum { ADAPTIVE = TRUEPEAK_POWERSGD + 1 };

static void drop_unused(properties *params)
{
    static const struct {
        const char *axis;
        unsigned methods;
    } uses[] = {
        {"ratio", 1 << TRUEPEAK_TOPK | 1 << TRUEPEAK_RANDOMK},
        {"bits", 1 << TRUEPEAK_QUANTIZE},
        {"threshold", 1 << TRUEPEAK_THRESHOLD},
        {"rank", 1 << TRUEPEAK_POWERSGD},
        {"rounding", 1 << TRUEPEAK_QUANTIZE | 1 << TRUEPEAK_TERNARY},
        {"feedback", ~(1U << TRUEPEAK_NONE | 1U << ADAPTIVE)},
        {"link", 1 << ADAPTIVE},
        {"latency", 1 << ADAPTIVE},
        {"workers", 1 << ADAPTIVE},
        {"max_error", 1 << ADAPTIVE},
    };
    const unsigned method = 1U << param_choice(params, "method", codec_method_names);
    for (size_t i = 0; i < COUNT_OF(uses); i++) {
        if (!(uses[i].methods & method)) {
            property_remove(params, uses[i].axis);
        }
    }
}

static double count_values(const char *shape)
{
    double count = 1;
    for (char *rest = NULL; *shape; shape = rest + (*rest == 'x')) {
        count *= (double)strtoull(shape, &rest, 10);
    }
    return count;
}

static bool take_shape_from_file(properties *params, error *problem)
{
    dimensions shape;
    if (!gradient_file_shape(property_text(params, "input"), &shape, problem)) {
        return false;
    }
    if (property_has(params, "shape")) {
        return count_values(property_text(params, "shape")) <= (double)dimensions_product(&shape) ||
               FAIL(problem, ERROR_INPUT, "the file has only %zu values; leave out the shape",
                    dimensions_product(&shape));
    }
    text_stream sides;
    FILE *stream = text_stream_open(&sides);
    for (size_t i = 0; i < shape.count; i++) {
        fprintf(stream, "%s%zu", i ? "x" : "", shape.sizes[i]);
    }
    char *text = text_stream_close(&sides);
    property_set(params, "shape", scalar_text(text));
    free(text);
    return true;
}

bool complete_codec(properties *params, const char *usual_shape, error *problem)
{
    drop_unused(params);
    if (name_index(gradient_kinds, property_text(params, "input")) < 0 &&
        !take_shape_from_file(params, problem)) {
        return false;
    }
    if (!property_has(params, "shape")) {
        property_set(params, "shape", scalar_text(usual_shape));
    }
    const truepeak_settings settings = codec_settings(params, ISA_UNCAPPED, 0);
    const char *fault = truepeak_settings_fault(&settings, codec_count(params));
    return !fault || FAIL(problem, ERROR_INPUT, "%s", fault);
}

bool is_adaptive(const properties *params)
{
    return property_is(params, "method", "adaptive");
}

size_t codec_count(const properties *params)
{
    return (size_t)fmin(0x1p53, count_values(property_text(params, "shape")));
}

static double figure_or(const properties *params, const char *key, double usual)
{
    return property_has(params, key) ? property_number(params, key) : usual;
}

truepeak_settings codec_settings(const properties *params, isa cap, uint64_t seed)
{
    const int method = param_choice(params, "method", codec_method_names);
    truepeak_settings settings = truepeak_default_settings((truepeak_method)(method % ADAPTIVE));
    const size_t rows = strtoull(property_text(params, "shape"), NULL, 10);
    const size_t count = codec_count(params);
    settings.form = property_is(params, "impl", "reference") ? TRUEPEAK_REFERENCE : TRUEPEAK_FAST;
    settings.vectors = cap < ISA_AVX2    ? TRUEPEAK_BASE_VECTORS
                       : cap == ISA_AVX2 ? TRUEPEAK_AVX2_VECTORS
                                         : TRUEPEAK_ANY_VECTORS;
    settings.threads = (uint32_t)figure_or(params, "threads", 1);
    settings.ratio = figure_or(params, "ratio", settings.ratio);
    const double threshold = figure_or(params, "threshold", settings.threshold);
    settings.threshold = threshold <= FLT_MAX ? (float)threshold : INFINITY;
    settings.bits = (uint32_t)figure_or(params, "bits", settings.bits);
    settings.rank = (uint32_t)figure_or(params, "rank", settings.rank);
    settings.columns = rows > 1 && rows < count ? (uint32_t)(count / rows) : 0;
    settings.stochastic = property_is(params, "rounding", "stochastic");
    settings.feedback = property_has(params, "feedback") ? property_is(params, "feedback", "on")
                                                         : settings.method > TRUEPEAK_BF16;
    settings.workers = (uint32_t)figure_or(params, "workers", figure_or(params, "ranks", 1));
    settings.seed = seed;
    return settings;
}

properties level_params(const truepeak_settings *settings)
{
    properties params = PROPERTIES(
        {"method", scalar_text(codec_method_names[settings->method])},
        {"ratio", scalar_real(settings->ratio)}, {"bits", scalar_integer(settings->bits)},
        {"threshold", scalar_real(settings->threshold)}, {"rank", scalar_integer(settings->rank)});
    drop_unused(&params);
    return params;
}

char *level_name(const truepeak_settings *settings)
{
    properties params = level_params(settings);
    char *name = level_label(&params);
    properties_free(&params);
    return name;
}

/* Memory is counted in tensors: the input, the output, two residuals and the check's copy, and the
 * largest payloads. */
case_cost codec_cost(const properties *params, size_t workers)
{
    const truepeak_settings settings = codec_settings(params, ISA_UNCAPPED, 0);
    const double bytes = (double)codec_count(params) * sizeof(float);
    const double payloads[] = {[TRUEPEAK_NONE] = 1,
                               [TRUEPEAK_BF16] = 0.5,
                               [TRUEPEAK_TOPK] = 1.5 * settings.ratio,
                               [TRUEPEAK_RANDOMK] = settings.ratio,
                               [TRUEPEAK_THRESHOLD] = 1.5,
                               [TRUEPEAK_QUANTIZE] = 0.26,
                               [TRUEPEAK_SIGN] = 0.04,
                               [TRUEPEAK_TERNARY] = 0.07,
                               [TRUEPEAK_POWERSGD] = 0.1};
    const double residuals = settings.feedback || is_adaptive(params) ? 3 : 0;
    return (case_cost){.work = bytes,
                       .memory_bytes = bytes * (2 + residuals +
                                                (double)(2 + workers) * payloads[settings.method])};
}

void describe_payload(size_t count, double payload_bytes, properties *metrics)
{
    const double input_bytes = (double)count * sizeof(float);
    property_set(metrics, "input_bytes", scalar_count(input_bytes));
    property_set(metrics, "payload_bytes", scalar_count(payload_bytes));
    property_set(metrics, "compression_ratio", scalar_real(input_bytes / payload_bytes));
    property_set(metrics, "saved_bytes", scalar_integer((int64_t)(input_bytes - payload_bytes)));
    property_set(metrics, "memory_saved", scalar_real(1 - payload_bytes / input_bytes));
}

bool codec_ok(truepeak_status status, error *problem)
{
    const error_kind kind = status == TRUEPEAK_NO_MEMORY || status == TRUEPEAK_NOT_FINITE
                                ? ERROR_UNSUPPORTED
                                : ERROR_WRONG;
    return status == TRUEPEAK_OK || FAIL(problem, kind, "%s", truepeak_status_text(status));
}
