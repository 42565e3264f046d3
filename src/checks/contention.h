/* Whether something else had the CPUs, in which case a figure is not the hardware's. */
#pragma once

#include "model/run.h"

/* Whether it, or its ceiling, lost time in at least half of its rounds. A median shrugs off fewer.
 */
bool is_contended(const run *whole, const result *each);

/* The same, leaving out steal time, which comes in spells that a second look may outlast. */
bool is_contended_from_within(const run *whole, const result *each);

/* Adds a finding for each cause, and makes the rows that it touched inconclusive in a check. */
void judge_contention(run *whole);
