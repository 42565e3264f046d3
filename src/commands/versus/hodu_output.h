/* Reading what a contender prints in hodu's protocol. */
#pragma once

#include "util/child.h"

#define OTHER_SIZES ""

/* A reply for each size that it names, and under OTHER_SIZES one for all that it does not. An "ok"
 * one has "seconds" and "peak_memory_bytes", and may have "reported_memory_bytes". */
json_t *read_hodu_output(child_outcome *outcome, double deadline_seconds);
