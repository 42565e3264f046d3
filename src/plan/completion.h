/* Completes one case: places its threads, chooses what was left to "auto", and checks its fit. */
#pragma once

#include "plan/plan.h"

/* `added` has its workload, its GPUs and its participants. This sets its params, site and cost, or
 * why it is skipped. It changes `params`. The case must be freed even if this fails. */
bool complete_case(const plan *self, planned_case *added, properties *params, error *problem);

/* Whether the case fits in the host's memory and its GPU's. The error suggests a size that does. */
bool check_fit(const cpu_machine *machine, const planned_case *added, error *problem);
