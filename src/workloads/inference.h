/* What all network workloads share. Each gives only its axes and how to build its network. */
#pragma once

#include "nets/weights.h"
#include "workloads/workload.h"

struct inference {
    /* Optional: fills in the sizes that were left to "auto". `input` is the shape of the user's
     * input file, or NULL. */
    void (*complete)(properties *params, const dimensions *input);
    network (*build)(const properties *params);
    /* How many images or tokens one call processes; NULL where the unit is GFLOP/s. */
    double (*items)(const properties *params);
};

extern const workload_form inference_form;

/* The `ceiling` of every network. */
properties inference_ceiling(const properties *params, const case_site *site);

/* Exports a network for another framework: its layers, weights and input, and truepeak's answer.
 * `slots` holds each slot's contents after the last layer. */
bool export_network(const network *model, const weight_source *weights, float *const *slots,
                    tensor_export *into, error *problem);
