/* A soak: whether each device kept its speed. */
#pragma once

#include "model/run.h"

/* A throttle in this share of a soak has lasted. */
#define LASTING_SHARE 0.1

bool run_is_soak(const run *whole);

/* Call once every result has been summarised. */
void judge_soak(run *whole);
