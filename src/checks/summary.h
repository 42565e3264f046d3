/* From a result's rounds to its figures. */
#pragma once

#include "model/run.h"

/* The median of the rounds. */
estimate result_estimate(const result *of, double confidence);

/* The median of each round over the peak of its own pass. */
estimate result_share_of_ceiling(const run *whole, const result *of, double confidence);

/* The median of one telemetry reading over the rounds, or NAN. */
double result_reading(const result *of, const char *name);
estimate result_reading_estimate(const result *of, const char *name, double confidence);

/* Sets the figure, the peak and its share, and the metrics that come from samples and telemetry. */
void summarise(const run *whole, result *each);
