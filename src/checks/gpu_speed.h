/* The speed of GPUs and their links: against their siblings, and what a missed floor means. */
#pragma once

#include "model/run.h"

/* Whether a result lags the others of its group, by the rule of lags_peers(). */
bool lags_its_group(const run *whole, const result *each);

/* In a check, compares a summarised result with its group. Returns whether that is large enough. */
bool judge_group(run *whole, result *each);

/* Adds the findings for all that are slow: one for each card and kind of evidence, with the likely
 * cause. A slow link between two cards is put down to the one that has more of them. */
void explain_slow_cards(run *whole);
