/* Reads the values that a user gives an axis. */
#pragma once

#include "workloads/workload.h"

bool find_axis(const workload *of, const char *name, const axis **found, error *problem);

/* Appends to `values` what `text` lists. Items are separated by commas, and each is a value or a
 * range FROM..TO that doubles. "auto" is appended as null. */
bool axis_read(const axis *which, const char *text, const cpu_machine *machine, scalar_list *values,
               error *problem);

/* Whether that value of the axis is a path. */
bool axis_names_file(const axis *which, const char *text);

/* Appends to `paths` those of the values from `first` on that name files. `paths` may be NULL. */
void axis_list_paths(const axis *which, const scalar_list *values, size_t first,
                     string_list *paths);

/* The values that the axis takes, in a few words. The caller frees it. */
char *axis_values_help(const axis *which);

/* A list of values for each axis of one workload, in the order of its axes. It starts zeroed. An
 * axis whose list is empty takes its default. */
typedef struct {
    scalar_list lists[MOST_AXES];
} axis_values;

void axis_values_free(axis_values *values);
