/* Finds the wrong CPUs from what each computed. No CPU is trusted: each computes its own reference,
 * and the references are compared like any other result. */
#pragma once

#include "workloads/integrity_fault.h"

/* What one thread saw of one kernel on one set of data. */
typedef struct {
    integrity_digest reference;
    integrity_digest differing; /* of the first run that did not give `reference` */
    size_t runs, differing_runs;
} kernel_tally;

integrity_fault integrity_vote(const integrity_kernel *kernel, const kernel_tally *tallies,
                               size_t threads);
