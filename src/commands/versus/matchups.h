/* Turns each case of a plan into a matchup, whose cases are adjacent and start with truepeak's. */
#pragma once

#include "commands/versus/contender.h"
#include "runner/runner.h"

/* The plan takes over the contenders. */
void plan_matchups(plan *self, contender_list contenders);

/* Runs a stage for each matchup in turn, so that only one matchup's contenders are in memory. No
 * case stops early for being precise, because ratios are taken round by round. */
pacing pace_matchups;

/* NULL for a case that is only a ceiling. */
static inline const contender *contender_of(const planned_case *each)
{
    return each->command_data;
}

/* Whether an external program runs the case. */
bool is_external(const planned_case *each);
