/* Measures how much other work competed for the CPUs during a round. */
#pragma once

#include "backends/cpu/placement.h"
#include "model/round.h"

typedef struct {
    size_t id;
    double run_seconds;
    double wait_seconds; /* runnable, but not running */
    double cpu;          /* on which it last ran; set only in a difference of two readings */
} thread_wait;

/* The kernel's running totals at one moment. What it does not offer is NAN. */
typedef struct {
    int process; /* whose threads they are; 0 for this one */
    double at_seconds;
    LIST(thread_wait) threads;
    double steal_seconds;        /* summed over the placement's CPUs */
    double throttled_seconds;    /* summed over CPUs */
    double *shared_busy_seconds; /* for each of the placement's "shared" CPUs */
} cpu_counters;

/* `root` is "" or a folder that replaces "/". */
cpu_counters cpu_counters_read(const char *root, const cpu_placement *placement);
cpu_counters cpu_counters_of(const char *root, int process, const cpu_placement *placement);
void cpu_counters_free(cpu_counters *counters);

/* Shares of the time between two readings. The run-queue wait is that of the thread that waited
 * most for other processes, and the sibling is the busiest shared CPU. */
cpu_sample cpu_counters_compare(const char *root, const cpu_placement *placement,
                                const cpu_counters *before, const cpu_counters *after);
