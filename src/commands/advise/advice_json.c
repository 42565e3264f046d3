#include "commands/advise/advice.h"

const char *const gradient_place_names[] = {"cpu", "gpu", NULL};
const char *const advice_basis_names[] = {"prediction", "measured", NULL};

SCHEMA(advice_question, FIELD(advice_question, input, "input", FIELD_ALWAYS),
       FIELD(advice_question, threads, "threads", FIELD_ALWAYS | FIELD_WHOLE),
       FIELD(advice_question, workers, "workers", FIELD_ALWAYS | FIELD_WHOLE),
       FIELD(advice_question, step_seconds, "step_seconds", FIELD_ALWAYS),
       FIELD(advice_question, bytes_per_second, "bytes_per_second", 0),
       FIELD(advice_question, latency_seconds, "latency_seconds", 0),
       FIELD(advice_question, max_error, "max_error", FIELD_ALWAYS),
       FIELD(advice_question, overlap, "overlap", FIELD_ALWAYS),
       ENUM_FIELD(advice_question, gradients_on, "gradients_on", FIELD_ALWAYS,
                  gradient_place_names),
       FIELD(advice_question, copy_bytes_per_second, "copy_bytes_per_second", 0),
       FIELD(advice_question, gradient_bytes, "gradient_bytes", FIELD_ALWAYS | FIELD_WHOLE),
       FIELD(advice_question, bucket_bytes, "bucket_bytes", FIELD_ALWAYS | FIELD_WHOLE),
       EXTRA_FIELD(advice_question));

SCHEMA(advice_option, FIELD(advice_option, name, "name", FIELD_ALWAYS),
       FIELD(advice_option, params, "params", FIELD_ALWAYS),
       FIELD(advice_option, choice, "choice", FIELD_ALWAYS),
       FIELD(advice_option, exchange, "exchange", FIELD_ALWAYS),
       FIELD(advice_option, payload_bytes, "payload_bytes", FIELD_ALWAYS | FIELD_WHOLE),
       FIELD(advice_option, accumulated_error, "accumulated_error", FIELD_ALWAYS),
       FIELD(advice_option, predicted_seconds, "predicted_seconds", FIELD_ALWAYS),
       FIELD(advice_option, measured_seconds, "measured_seconds", FIELD_ALWAYS),
       FIELD(advice_option, seconds, "seconds", FIELD_ALWAYS),
       FIELD(advice_option, low, "low", FIELD_ALWAYS),
       FIELD(advice_option, high, "high", FIELD_ALWAYS),
       FIELD(advice_option, speed_up, "speed_up", FIELD_ALWAYS),
       FIELD(advice_option, step_seconds, "step_seconds", FIELD_ALWAYS),
       FIELD(advice_option, step_speed_up, "step_speed_up", FIELD_ALWAYS),
       FIELD(advice_option, break_even_bytes_per_second, "break_even_bytes_per_second",
             FIELD_ALWAYS),
       FIELD(advice_option, always_pays, "always_pays", FIELD_ALWAYS),
       FIELD(advice_option, rejected, "rejected", FIELD_ALWAYS), EXTRA_FIELD(advice_option));

SCHEMA(compression_advice,
       ENUM_FIELD(compression_advice, basis, "basis", FIELD_ALWAYS, advice_basis_names),
       FIELD(compression_advice, workers, "workers", FIELD_ALWAYS | FIELD_WHOLE),
       FIELD(compression_advice, bytes_per_second, "bytes_per_second", FIELD_ALWAYS),
       FIELD(compression_advice, latency_seconds, "latency_seconds", FIELD_ALWAYS),
       FIELD(compression_advice, compress, "compress", FIELD_ALWAYS),
       FIELD(compression_advice, winner, "winner", FIELD_ALWAYS),
       FIELD(compression_advice, baseline, "baseline", FIELD_ALWAYS),
       FIELD(compression_advice, recommendation, "recommendation", FIELD_ALWAYS),
       FIELD(compression_advice, caveat, "caveat", FIELD_ALWAYS),
       LIST_FIELD(compression_advice, options, "options", FIELD_ALWAYS, advice_option),
       EXTRA_FIELD(compression_advice));
