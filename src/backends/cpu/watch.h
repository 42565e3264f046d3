/* Signs that something else had the CPUs while a round ran. */
#pragma once

#include <jansson.h>
#include <stddef.h>

typedef struct {
    long id;
    double run_seconds;
    double wait_seconds; /* runnable, but not running */
    double cpu;          /* on which it last ran; only known of a span */
} thread_wait;

/* The kernel's running totals at one moment. What it does not offer is NAN. */
typedef struct {
    double at_seconds;
    thread_wait *threads;
    size_t thread_count;
    double steal_seconds;        /* summed over the placement's CPUs */
    double throttled_seconds;    /* summed over CPUs */
    double *shared_busy_seconds; /* for each of the placement's "shared" CPUs */
} cpu_counters;

/* `root` is "" or a folder that stands in for "/". */
cpu_counters cpu_counters_read(const char *root, const json_t *placement);
void cpu_counters_free(cpu_counters *counters);

/* Shares of the time between two readings: "run_queue_wait" (of the thread that waited most for
 * other processes), "sibling_busy" (of the busiest shared CPU), "steal" and "throttled". Each of
 * the first two has a "..._cpu" that says where. */
json_t *cpu_counters_compare(const char *root, const json_t *placement, const cpu_counters *before,
                             const cpu_counters *after);
