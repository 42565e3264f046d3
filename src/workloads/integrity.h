/* What the CPU's and the GPU's forms of `integrity` share. */
#pragma once

#include "kernels/integrity.h"
#include "model/fault.h"
#include "util/random.h"
#include "workloads/workload.h"

extern const workload_form integrity_on_cpu, integrity_on_gpu;

integrity_unit integrity_unit_of(const properties *params);

/* The seeds of a worker's sets of data. No two rounds have the same, unless the case names one. */
typedef struct {
    random_source source;
    uint64_t named; /* or 0 */
    uint64_t latest;
} integrity_seeds;

integrity_seeds integrity_seeds_of(const workload_job *job);
uint64_t integrity_next_seed(integrity_seeds *self);

/* As "0-3,8". The caller frees it. */
char *number_ranges(const index_list *numbers);

/* Sets the metrics of the units that ran, and of those that were asked for and that the part lacks.
 */
void integrity_describe_units(const properties *params, const bool ran[ALL_UNITS],
                              properties *metrics);

/* Gives a fault its unit and seed, and the command that replays it, in the figures and the action.
 */
void integrity_add_replay(const workload_job *job, integrity_unit unit, uint64_t seed,
                          case_fault *fault);

/* For a test that proved nothing either way. */
void integrity_leave_unjudged(const char *action, case_fault *fault);
