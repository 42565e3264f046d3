/* The cases of a soak: one product for each device, and between ranks an all-reduce. */
#pragma once

#include "plan/plan.h"

/* `axes` are AXIS=VALUE, for gemm. `memory` is a share such as 80%, or a size. */
bool plan_soak(plan *self, const char *const *axes, size_t count, const char *memory,
               error *problem);
