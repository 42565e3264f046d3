/* The cases that did not end with a figure, or not in the way that was asked for. */
#pragma once

#include "model/run.h"

/* Sets their verdicts and adds findings. GPU cases that went the same way share one. */
void judge_statuses(run *whole);
