/* A network as another framework gets it: layers, weights, input and our answer. */
#pragma once

#include "nets/weights.h"
#include "workloads/race_data.h"

/* `slots` holds what each slot has after the last layer. */
bool export_network(const network *model, const weight_source *weights, float *const *slots,
                    race_data *into, error *problem);
