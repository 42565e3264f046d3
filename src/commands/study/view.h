/* A study for people, and its flat tables. */
#pragma once

#include "report/report.h"

/* It ends with the recommended settings. */
void add_study(const json_t *record, page *out);

view study_rows; /* of a record: summary.csv */

/* Of the lists in judge/study_series.h. */
view measurement_rows;
view sample_rows;
view sample_summary_rows;

/* Of a design whose runs have their "line": the command as text. */
view design_view;

/* "1 MiB", or the case's own words. The caller frees it. */
char *group_size_label(const json_t *group);
const char *effect_words(const json_t *group);
