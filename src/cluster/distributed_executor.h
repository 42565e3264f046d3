/* The part of a pass that ranks or GPUs perform together. */
#pragma once

#include "runner/state.h"

/* Runs a round of each joint case that is in the pass, after tuning those that need it. Links go
 * last, as many at once as share no host. */
void run_joint_pass(driver *self, const size_t *order, double seconds);
