/* Whether the run covered the devices that it should have. */
#pragma once

#include "model/run.h"

void judge_census(run *whole);
