/* A race: each contender against its heat's baseline, and what to say of those that broke. */
#pragma once

#include "model/run.h"

bool run_is_race(const run *whole);

/* Whether another program than truepeak ran it. */
bool result_is_rival(const result *each);

/* Call once every result has been summarised. */
void judge_race(run *whole);
