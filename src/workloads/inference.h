/* What the three networks share as workloads. Each gives only its axes and how they make a network.
 */
#pragma once

#include "nets/network.h"
#include "util/tensor_file.h"
#include "workloads/workload.h"

struct inference {
    /* Optional: fills in the sizes that were left to "auto". `input` is the shape of the user's, or
     * NULL. */
    void (*complete)(json_t *params, const dimensions *input);
    network (*build)(const json_t *params);
    /* How many images or tokens a call stands for; NULL where the unit is GFLOP/s. */
    double (*items)(const json_t *params);
};

extern const workload_form inference_form;

/* The `ceiling` of them all. */
json_t *inference_ceiling(const json_t *params, const case_site *site);
