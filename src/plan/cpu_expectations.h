/* What a case on the CPU should reach, from its cores and its memory. */
#pragma once

#include "plan/plan.h"

/* Whether the hardware gives the case a peak, with no ceiling measured for it. */
bool has_cpu_peak(const plan *self, const planned_case *each);

/* Adds to the case's description its peak and floor, with their sources, where the profile has
 * given none. A peak that depends on the clock is given as "operations_a_cycle". */
void add_cpu_expectations(const plan *self, const planned_case *each, json_t *description);
