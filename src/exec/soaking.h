/* In a worker: products without end, each one checked, for as long as the supervisor asks. */
#pragma once

#include "exec/tasks.h"
#include "exec/timing.h"

/* Answers the request in hand once it is set up. Each further line gives "seconds" to work for, and
 * gets the "work", "seconds" and "calls" of the products, or 0 to end. */
bool keep_soaking(const workbench *bench, const subject *timed, size_t variant, error *problem);
