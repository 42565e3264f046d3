/* Computes a result's figures from its rounds. The run must not yet be sealed. */
#pragma once

#include "model/run.h"

/* The median of the rounds. It is unknown unless the result was measured. */
estimate result_estimate(const result *of, double confidence);

/* The median of each round's share of the peak of its own pass. */
estimate result_share_of_ceiling(const run *whole, const result *of, double confidence);

/* The median of one of the CPU's signals over the rounds. */
estimate result_signal(const result *of, cpu_signal signal, double confidence);
double median_signal(const result *of, cpu_signal signal);

/* Sets the result's figure, seconds, peak and floor, each round's ceiling, and the metrics that
 * come from samples and telemetry. */
void summarise(const run *whole, result *each);
