#include "model/compression.h"

SCHEMA(best_codec, FIELD(best_codec, params, "params", FIELD_ALWAYS),
       FIELD(best_codec, compression_ratio, "compression_ratio", FIELD_ALWAYS),
       FIELD(best_codec, throughput, "throughput", FIELD_ALWAYS),
       FIELD(best_codec, saved_bytes, "saved_bytes", FIELD_ALWAYS | FIELD_WHOLE),
       FIELD(best_codec, relative_error, "relative_error", FIELD_ALWAYS), EXTRA_FIELD(best_codec));

SCHEMA(method_times, FIELD(codec_times, name, "method", FIELD_ALWAYS),
       FIELD(codec_times, cases, "cases", FIELD_ALWAYS | FIELD_WHOLE),
       FIELD(codec_times, encode_seconds, "encode_seconds_per_gb", FIELD_ALWAYS),
       FIELD(codec_times, decode_seconds, "decode_seconds_per_gb", FIELD_ALWAYS),
       EXTRA_FIELD(codec_times));

SCHEMA(shape_times, FIELD(codec_times, name, "shape", FIELD_ALWAYS),
       FIELD(codec_times, cases, "cases", FIELD_ALWAYS | FIELD_WHOLE),
       FIELD(codec_times, encode_seconds, "encode_seconds", FIELD_ALWAYS),
       FIELD(codec_times, decode_seconds, "decode_seconds", FIELD_ALWAYS),
       EXTRA_FIELD(codec_times));

SCHEMA(codec_gain, FIELD(codec_gain, params, "params", FIELD_ALWAYS),
       FIELD(codec_gain, reference_seconds, "reference_seconds", FIELD_ALWAYS),
       FIELD(codec_gain, fast_seconds, "fast_seconds", FIELD_ALWAYS),
       FIELD(codec_gain, gain, "gain", FIELD_ALWAYS), FIELD(codec_gain, low, "low", FIELD_ALWAYS),
       FIELD(codec_gain, high, "high", FIELD_ALWAYS), EXTRA_FIELD(codec_gain));

SCHEMA(compression_summary,
       STRUCT_FIELD(compression_summary, best_ratio, "best_ratio", FIELD_ALWAYS, best_codec),
       STRUCT_FIELD(compression_summary, best_throughput, "best_throughput", FIELD_ALWAYS,
                    best_codec),
       STRUCT_FIELD(compression_summary, best_memory_saving, "best_memory_saving", FIELD_ALWAYS,
                    best_codec),
       LIST_FIELD(compression_summary, by_method, "by_method", FIELD_ALWAYS, method_times),
       LIST_FIELD(compression_summary, by_shape, "by_shape", FIELD_ALWAYS, shape_times),
       LIST_FIELD(compression_summary, gains, "gains", FIELD_ALWAYS, codec_gain),
       EXTRA_FIELD(compression_summary));
