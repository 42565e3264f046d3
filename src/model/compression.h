/* The summary of a run's codec results. docs/compression.md describes the keys. */
#pragma once

#include "util/schema.h"

/* The case that leads by one measure. */
typedef struct {
    properties params;
    double compression_ratio;
    double throughput;
    double saved_bytes;
    double relative_error;
    const char *extra;
} best_codec;

/* Geometric means over the cases that have the same value on one axis. */
typedef struct {
    const char *name; /* that value */
    double cases;
    double encode_seconds, decode_seconds;
    const char *extra;
} codec_times;

typedef codec_times method_times; /* its times are per gigabyte of input */
typedef codec_times shape_times;
typedef LIST(codec_times) codec_times_list;

/* The speed of a fast encoder as a multiple of its reference implementation's. */
typedef struct {
    properties params;
    double reference_seconds, fast_seconds;
    double gain, low, high;
    const char *extra;
} codec_gain;

typedef struct {
    /* Each is NULL where no codec made its tensor smaller. */
    best_codec *best_ratio, *best_throughput, *best_memory_saving;
    codec_times_list by_method, by_shape;
    LIST(codec_gain) gains;
    const char *extra;
} compression_summary;

extern const schema best_codec_schema, method_times_schema, shape_times_schema, codec_gain_schema,
    compression_summary_schema;
