/* Which other processes used the CPUs during a run, so that a finding can name them. */
#pragma once

#include <jansson.h>

/* The CPU time that each visible process has used so far. */
json_t *neighbours_snapshot(void);

/* An array of {"pid", "name", "cores"} for the processes that averaged a twentieth of a core or
 * more in the `seconds` since the snapshot: the three busiest, busiest first. */
json_t *neighbours_since(const json_t *snapshot, double seconds);
