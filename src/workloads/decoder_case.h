/* What follows from the parameters of a decoder's case: its sizes, its steps and its cost. */
#pragma once

#include "workloads/decoder_check.h"
#include "workloads/workload.h"

typedef struct {
    decoder_shape shape;
    size_t batch, seq;
    size_t positions; /* `seq`, and for decoding one more */
    size_t most_rows; /* of any step */
    dtype type;
    bool decodes;
    bool on_gpu;
} decoder_case;

/* Fails only where config.json cannot be read, and the shape is then all zeros. */
bool decoder_case_of(const properties *params, const case_site *site, decoder_case *made,
                     error *problem);

/* The steps that prefill `seq` tokens, and those that a call runs. The caller frees the items. */
step_list prefill_steps(const decoder_case *self);
step_list timed_steps(const decoder_case *self);

/* The operations of a layer in one call. */
double call_operations(const decoder_case *self, const decoder_layer *of);

double whole_cache_bytes(const decoder_case *self);

/* The least that a call moves to or from memory: each weight that it multiplies, and the cache. */
double decoder_moved_bytes(const decoder_case *self);

case_cost decoder_cost(const properties *params, const case_site *site);
