/* A result against its floor. */
#pragma once

#include "model/run.h"

/* Pass where the whole interval is above the floor, fail where it is below, and otherwise
 * inconclusive. VERDICT_NONE where there is no floor or no figure. */
verdict floor_verdict(const run *whole, const result *each);

/* Sets the floor and the verdict of a summarised result, and adds findings. Returns whether its
 * floor has a say in the run's verdict. */
bool judge_floor(run *whole, result *each);
