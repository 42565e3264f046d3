/* The cases of a soak, and its check. */
#pragma once

#include "checks/check.h"
#include "plan/plan.h"

/* Adds one product for each device, or between ranks an all-reduce. `axes` are AXIS=VALUE, for
 * gemm. `memory` is a share such as 80%, or a size. */
bool plan_soak(plan *self, const char *const *axes, size_t count, const char *memory,
               error *problem);

/* Checks that each device kept its speed, and that the CPU did not overheat. */
extern const check soak_check;
