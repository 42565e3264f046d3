/* Compares earlier runs with later ones, case by case, and judges the changes. */
#pragma once

#include "model/run.h"

typedef struct {
    const run_list *before; /* sealed runs, at least one; NULL where there is no baseline */
    double least_change;    /* a share */
} baseline;

/* How a result that is still being measured compares with its baseline. */
typedef enum {
    BASELINE_CLEAR,   /* it keeps up, or it has no baseline */
    BASELINE_SUSPECT, /* it may prove slower, so it deserves a retest */
    BASELINE_SLOWER,  /* it is a suspect, and its rounds so far show that it is slower */
} baseline_status;

baseline_status compare_with_baseline(baseline against, const result *measured);

/* Adds to `into` the comparison of the `after` runs with the baseline, its findings and their
 * verdict. */
void judge_runs_compared(run *into, baseline against, const run_list *after);

/* The same for one sealed run and its baseline. Here a slowdown fails only if the rounds of the
 * case's retest show it too. */
void judge_against_baseline(run *sealed, baseline against);

/* Whether the interval shows a slowdown, though perhaps not all of it is beyond `least_change`. */
static inline bool seems_slower(const compared_case *compared, double least_change)
{
    return compared->change < -least_change && compared->high < 0;
}
