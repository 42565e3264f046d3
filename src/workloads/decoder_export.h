/* A decoder's case, for another framework to run. docs/versus.md describes what is written. */
#pragma once

#include "nets/decoder_weights.h"
#include "workloads/tensor_export.h"

/* `tokens` has `length` ids for each of `batch` sequences, and `logits` is truepeak's answer: those
 * of each sequence's last token. */
bool export_decoder(const decoder *model, const decoder_weights *weights, const uint32_t *tokens,
                    size_t batch, size_t length, const float *logits, tensor_export *into,
                    error *problem);
