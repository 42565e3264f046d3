/* Shows a study's summary, its design, and its cycles and samples. */
#pragma once

#include "report/report.h"

extern const command_view study_view;

/* The item is a study_design from design_to_show(). */
view design_view;

/* Flat tables of a `finished_runs`. The last has a row for each run and device, over the samples in
 * which that device was busy. */
view measurement_rows, sample_rows, sample_summary_rows;
