/* For judges that work on a finished record, and not on a run. */
#pragma once

#include "model/run.h"

/* A new object that maps names to the manifest's hosts. */
json_t *hosts_by_name(const json_t *record);

/* The array under `key`, which is made if need be. */
json_t *array_member(json_t *record, const char *key);

/* Moves the findings and the verdict of `judged` to the record, but none that it has already. */
void take_findings(json_t *record, run *judged);

/* The numbers under `key` in a result's rounds. The caller frees them. */
double *round_figures(const json_t *row, const char *key, size_t *count);

/* case_label() of a result. The caller frees it. */
char *row_label(const json_t *row);
