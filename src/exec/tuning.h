/* Chooses, once for each case, how to run it: the library, the variant and the batch length. */
#pragma once

#include "exec/supervisor.h"

/* Returns the reply of the fastest library. Where several were tried, METRIC_LIBRARIES says how
 * each fared, so that a broken one is not hidden. A `library` that is not NULL is the only one
 * tried. */
task_reply *tune_case(const supervisor_state *supervisor, const planned_case *which,
                      const char *library);

/* Runs a small case on one library, to see whether it is there and works. */
task_reply *probe_library(const supervisor_state *supervisor, const planned_case *which,
                          const char *library);
