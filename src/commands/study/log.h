/* The log of one run of a study: nccl-tests' output, or the record of one of our own runs. */
#pragma once

#include "util/error.h"

#include <jansson.h>

/* The line that ends the log of a run whose process did not end well. */
#define FAILED_RUN_MARK "# truepeak: the run failed: "

/* Sets the run's "cycles": by size, a list of {"time_us", "busbw", "in_place_time_us"}; and its
 * "versions". Fails with ERROR_WRONG, naming the log, where the run failed, is cut off, is wrong,
 * or has fewer rows of one size than of another. */
bool read_study_log(const char *path, json_t *of_run, error *problem);
