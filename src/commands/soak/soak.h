/* The cases of a soak, and its check. */
#pragma once

#include "checks/check.h"
#include "cli/options.h"
#include "plan/plan.h"

/* In a GPU's first result: the id of another process that joined ours on it. */
#define OTHER_PROCESS_METRIC "other_pid"

/* False in an all-reduce that could not run between the passes of the load. */
#define DURING_LOAD_METRIC "during_load"

/* Of all the cases of one device. */
enum { LEAST_ROUNDS_FOR_SAG = 10 };

/* Adds the cases of each device, which stand together, and the all-reduce. */
bool plan_soak(const options *given, plan *self, error *problem);

/* The other cases are the CPU's ceiling and the all-reduce, which have the devices to themselves.
 */
static inline bool is_part_of_load(const planned_case *which)
{
    return !which->helper && !case_is_distributed(which);
}

static inline bool is_product(const planned_case *which)
{
    return which->workload->traits.roofline == ROOFLINE_PRODUCT;
}

/* See tests.h. A device's tests follow its other cases. */
static inline bool is_test(const planned_case *which)
{
    return which->workload->whole_passes;
}

bool soak_has_pulses(const plan *self);

/* Checks that each device kept its speed and had work, and that the CPU did not overheat. */
extern const check soak_check;
