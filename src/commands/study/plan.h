/* The plan of a study, read from YAML. See docs/studies.md.
 *
 * It is {"subject", "nccl_tests", "sizes", "cycles", "factors"}. A factor has "name", "order",
 * "replicates" and "variants": by name, the reference first, each with all its settings. */
#pragma once

#include "util/error.h"

#include <jansson.h>

enum { PLAN_FORMAT = 1, MOST_STUDY_RUNS = 10000 };

/* With NULL, the built-in plan. A user's takes from that what it leaves out. */
bool study_plan_load(const char *path, json_t **study, error *problem);
