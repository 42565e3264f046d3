/* Choosing, once a case, how to run it: the library, the variant and the batch length. */
#pragma once

#include "exec/supervisor.h"

/* Returns the winning worker's reply, with "library" where there is one. After a race,
 * "metrics" has "libraries": how each one fared, so that a broken loser is not hidden. With a
 * `library` there is no race. */
json_t *tune_case(const supervisor *boss, const planned_case *which, const char *library);

/* Runs a small case on one library, to see whether it is there and works. */
json_t *probe_library(const supervisor *boss, const planned_case *which, const char *library);
