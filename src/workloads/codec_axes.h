/* The axes that the codec workloads share, and the codec settings that they stand for. */
#pragma once

#include "truepeak/compress.h"
#include "workloads/gradients.h"
#include "workloads/workload.h"

/* In the order of truepeak_method, and then "adaptive". */
extern const char *const codec_method_names[];
extern const char *const codec_rounding_names[];

#define DEFAULT_MAX_ERROR "0.05"

/* clang-format off */
#define CODEC_AXES(usual_shape)                                                                    \
    {.name = "method", .kind = AXIS_CHOICE, .choices = codec_method_names, .fallback = "topk",     \
     .help = "adaptive picks the codec and level that make the exchange shortest"},                \
    {.name = "ratio", .kind = AXIS_REAL, .most = 1, .fallback = "0.01",                            \
     .help = "topk, randomk: the share of values kept"},                                           \
    {.name = "bits", .kind = AXIS_COUNT, .most = 8, .fallback = "8", .help = "quantize"},          \
    {.name = "threshold", .kind = AXIS_REAL, .fallback = "0.01",                                   \
     .help = "threshold: the least magnitude kept; seeded input has a deviation of 1"},            \
    {.name = "rank", .kind = AXIS_COUNT, .most = TRUEPEAK_MOST_RANK, .fallback = "4",              \
     .help = "powersgd; the first side of the shape gives the rows"},                              \
    {.name = "rounding", .kind = AXIS_CHOICE, .choices = codec_rounding_names,                     \
     .fallback = "nearest", .help = "quantize, ternary"},                                          \
    {.name = "shape", .kind = AXIS_TENSOR, .fallback = "auto",                                     \
     .help = "auto is " usual_shape ", or the file's; a file may have more values"},               \
    {.name = "input", .kind = AXIS_FILE, .choices = gradient_kinds, .fallback = "normal",          \
     .help = "or gradients in a .npy or safetensors file", .check_file = gradient_file_check}
/* clang-format on */

#define MAX_ERROR_AXIS                                                                             \
    {                                                                                              \
        .name = "max_error", .kind = AXIS_REAL, .fallback = DEFAULT_MAX_ERROR,                     \
        .help = "adaptive: the most error that may accumulate over 1,000 steps"                    \
    }

/* Drops the axes that the method does not use, and settles the shape. */
bool complete_codec(properties *params, const char *usual_shape, error *problem);

bool is_adaptive(const properties *params);
size_t codec_count(const properties *params);

/* For "adaptive", the settings that its options have in common. Feedback is on by default unless
 * the method is dense, as in training. */
truepeak_settings codec_settings(const properties *params, isa cap, uint64_t seed);

/* The method and its level, as parameters and as "topk ratio=0.01". The caller frees each. */
properties level_params(const truepeak_settings *settings);
char *level_name(const truepeak_settings *settings);

/* The cost includes memory for the payloads of that many workers. */
case_cost codec_cost(const properties *params, size_t workers);

/* Adds the metrics that follow from a payload's size. */
void describe_payload(size_t count, double payload_bytes, properties *metrics);

/* Turns any status but TRUEPEAK_OK into an error. */
bool codec_ok(truepeak_status status, error *problem);
