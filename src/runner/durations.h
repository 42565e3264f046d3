/* The cases to which a profile gives a `duration`. They run after all others, so that their heat
 * and their use of memory disturb no other measurement. */
#pragma once

#include "runner/runner.h"

/* The sum of the durations, over the entries that have a case which can run. */
double planned_duration_seconds(const plan *cases);

/* Lets each test of answers that has no limit of its own go on for `seconds`. */
void prolong_tests_of_answers(plan *cases, double seconds);

/* Runs those entries one after another. They share the time until `end_seconds` in proportion to
 * their durations, and only a strict budget gives one less than its own. */
void run_durations(runner *self, double end_seconds);
