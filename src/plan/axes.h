/* Reading the values that a user gives an axis. */
#pragma once

#include "workloads/workload.h"

bool find_axis(const workload *of, const char *name, const axis **found, error *problem);

/* Appends to `values` what `text` lists: items between commas, each a value or a range FROM..TO
 * that doubles. "auto" is appended as null. */
bool axis_read(const axis *which, const char *text, const cpu_machine *machine, json_t *values,
               error *problem);

static inline bool axis_takes_path(const axis *which)
{
    return which->kind == AXIS_FILE || which->kind == AXIS_LIBRARY || which->kind == AXIS_PROGRAM;
}

/* Whether that value of the axis is a path. */
bool axis_names_file(const axis *which, const char *text);

/* Appends to `paths`, which may be NULL, those of the values from `first` on that name files. */
void axis_list_paths(const axis *which, const json_t *values, size_t first, json_t *paths);

/* What the axis takes, in a few words. The caller frees it. */
char *axis_values_help(const axis *which);
