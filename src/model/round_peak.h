/* The peak of a single round, where that is measured along with the result. All of this needs a run
 * that is not yet sealed. */
#pragma once

#include "model/run.h"

/* The share of the result's threads that its library can use. */
double library_thread_share(const result *self);

/* Whether its peak differs from round to round: it has a ceiling, or depends on the clock. */
bool result_has_round_peaks(const result *self);

/* What the arithmetic and the memory allow in one round, and the lower of the two in the result's
 * unit. NAN where a ceiling was not measured in that pass. */
double arithmetic_in_round(const run *self, const result *bounded, const round_record *round);
double bandwidth_in_round(const run *self, const result *bounded, const round_record *round);
double peak_in_round(const run *self, const result *bounded, const round_record *round);
