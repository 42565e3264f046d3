/* Checks a layer's output against the same layer computed in double precision. */
#pragma once

#include "nets/weights.h"
#include "util/dtype.h"

/* The tensors are complete, and in the layout of network.h. */
typedef struct {
    const layer *of;
    dtype type;
    const float *in;
    const float *before; /* what the output's slot held, for a layer that accumulates */
    const float *out;
} layer_record;

/* Checks that every output is finite, and recomputes the first, the last and a seeded sample of the
 * rest. Fails with ERROR_WRONG, or with ERROR_UNSUPPORTED where the type cannot hold the answer. */
bool check_layer_output(const layer_record *record, const weight_source *weights, uint64_t seed,
                        error *problem);
