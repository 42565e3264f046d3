/* Checks one token's outputs of a decoder's layer against the layer computed in double precision.
 *
 * Each output has a tolerance of its own, which follows from the roundings that the type permits
 * and from the sizes of that output's terms. So outliers in real weights widen only the tolerances
 * of the outputs that they enter. */
#pragma once

#include "nets/decoder_weights.h"
#include "util/random.h"

/* What a layer read and wrote for one token. */
typedef struct {
    size_t sequence, position;
    uint32_t token;
    float *in;     /* its row of `from` */
    float *before; /* its row of `to`, before a projection added to it */
    float *out;    /* its row of `to`; for QKV, followed by its keys and values in the cache */
} token_record;

typedef struct {
    const decoder_shape *shape;
    const decoder_weights *weights;
    const decoder_layer *of;
    random_source *picks;
} layer_reference;

/* The length of a record's `out`. */
size_t layer_output_width(const decoder_shape *shape, const decoder_layer *of);

/* For any layer but attention. Recomputes any output that is not finite, the first and the last of
 * each matrix, and a sample that makes up `share` of the rest.
 *
 * Both functions fail with ERROR_WRONG, or ERROR_UNSUPPORTED where the type cannot hold the answer.
 */
bool check_matrix_layer(const layer_reference *self, const token_record *records, size_t count,
                        double share, error *problem);

/* Recomputes all of one head, and of any head that is not finite. `keys` and `values` are the
 * sequence's cache up to the token, as in cache_span. */
bool check_attention_layer(const layer_reference *self, const token_record *record,
                           const void *keys, const void *values, error *problem);
