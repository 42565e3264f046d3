/* Loading the runs that stand on one side of a comparison. */
#pragma once

#include "util/error.h"

#include <jansson.h>

/* Appends the records that `name` stands for: a run, a folder of runs, another tool's log, or
 * several of those between commas. */
bool load_side(const char *name, json_t *records, error *problem);
