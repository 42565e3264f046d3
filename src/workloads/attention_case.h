/* What the `attention` workload is on every device: its shape, its inputs and its check. */
#pragma once

#include "nets/decoder.h"
#include "workloads/workload.h"

/* The tensors are batch x seq x heads x head_size elements of `type`, with kv_heads for the keys
 * and the values. The output is like the queries. */
typedef struct {
    size_t batch, seq, heads, kv_heads, head_size;
    dtype type;
} attention_shape;

attention_shape attention_shape_of(const properties *params);

size_t attention_query_bytes(const attention_shape *shape);
size_t attention_key_bytes(const attention_shape *shape);

/* A form's `complete`: chooses what was left to "auto", and rejects a shape that has no meaning. */
bool complete_attention(properties *params, const case_site *site, error *problem);

/* The work of a call, and the host's memory for one copy of the inputs and of the output. */
case_cost attention_cost(const properties *params);

typedef struct {
    void *queries, *keys, *values;
} attention_inputs;

/* Fills the caller's buffers. */
void fill_attention_inputs(const attention_shape *shape, uint64_t seed, attention_inputs into);

/* Checks that all of `out` is finite, and recomputes a sample of its heads in double precision.
 * Gives a hash of all of it. */
bool check_attention_output(const attention_shape *shape, attention_inputs inputs, const void *out,
                            uint64_t seed, uint64_t *hash, error *problem);

/* For a form's `export_tensors`. */
void export_attention(const attention_shape *shape, attention_inputs inputs, const void *out,
                      tensor_export *into);
