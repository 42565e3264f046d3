/* Runs one set of data through the kernels on every thread at once, and finds who was wrong. */
#pragma once

#include "workloads/integrity_exchange.h"
#include "workloads/integrity_vote.h"

/* In a set, each thread runs each kernel for at least that many cycles and operations. */
typedef struct {
    size_t sets;
    double cycles, operations;
} pass_size;

/* `sets` is 0 for the usual. `share` is that of each thread's time that a CPU quota leaves. In a
 * usual pass even the slowest kernel makes five million operations on each CPU, or two million
 * under a quota. */
pass_size integrity_pass_size(size_t sets, double share);

/* The caller sets the first four members. */
typedef struct {
    const integrity_kernel *kernels[MOST_INTEGRITY_KERNELS];
    size_t kernel_count;
    pass_size pass;
    const word_access *access; /* for the exchange between cores, or NULL for none */

    device *on;
    integrity_operands *operands; /* of each kernel; all threads read the same */
    kernel_tally *tallies;        /* by kernel, and then by thread */
    thread_blocks scratch;
    core_exchange exchange;
    _Atomic size_t finished; /* threads */
    double operations;       /* that have been checked; the caller may reset it */
} integrity_team;

/* The team must be closed even if this fails. */
bool integrity_team_open(integrity_team *self, device *on, error *problem);
void integrity_team_close(const integrity_team *self);

/* Of several faults, it returns the first of those that blame most precisely. */
integrity_fault integrity_team_run(integrity_team *self, uint64_t seed);
