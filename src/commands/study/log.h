/* The log of one run of a study: nccl-tests' output, or the JSON of a `truepeak run`. */
#pragma once

#include "util/groups.h"
#include "util/schema.h"

/* Starts the line that ends the log of a run whose process failed. */
#define FAILED_RUN_MARK "# truepeak: the run failed: "

typedef enum { CYCLE_TIME_US, CYCLE_BUS_BANDWIDTH, CYCLE_IN_PLACE_US, CYCLE_FIGURES } cycle_figure;

/* One row of the log. A figure that is unknown is NAN. */
typedef struct {
    double figures[CYCLE_FIGURES];
} study_cycle;

typedef LIST(study_cycle) cycle_list;

/* It starts zeroed. */
typedef struct {
    name_set sizes;          /* in bytes, or a case's label where its size does not identify it */
    LIST(cycle_list) cycles; /* for each size */
    properties versions;
} study_log;

/* Fails with ERROR_WRONG, naming the log, where the run failed, is cut off, is wrong, or has fewer
 * rows of one size than of another. The log must be freed even then. */
bool read_study_log(const char *path, study_log *log, error *problem);
void study_log_free(study_log *log);

/* An empty list where the log lacks that size. */
const cycle_list *cycles_at(const study_log *log, const char *size);

/* A size as an integer where it is one, and otherwise as text that is borrowed. */
scalar size_value(const char *size);
