/* What the `gradient` workload adds to an exchange: a codec to set up, and its figures. */
#pragma once

#include "cluster/rank.h"

/* A rank's part in the step "reserve" or "exchange". Its order has the case's "params", and
 * "measures", "warmup" and "calls". NULL where MPI did not return. */
json_t *take_gradient_step(rank_state *self, const json_t *order);

/* From the ranks' answers to an exchange: adds to a round the parts of its time and the codec
 * chosen, and under "metrics" what tuning is to keep. */
void add_gradient_figures(const json_t *answers, const json_t *params, json_t *round);
