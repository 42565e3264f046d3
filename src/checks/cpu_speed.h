/* Why a CPU is slow: its clock, a core that it shares, or a library's limit. */
#pragma once

#include "model/run.h"

/* The result's clock against its floor, as floor_verdict() has it for the figure. */
verdict clock_verdict(const result *each);

/* Adds one finding for each cause, from the result that shows it best. Call it once the results are
 * summarised. Returns whether a clock was judged. */
bool judge_cpu_speed(run *whole);
