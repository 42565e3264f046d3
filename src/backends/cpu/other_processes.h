/* Finds the other processes that used the CPUs during a run, so that a finding can name them. */
#pragma once

#include "model/run.h"

typedef struct {
    long pid;
    double cpu_seconds;
} process_time;

typedef LIST(process_time) process_times;

/* The CPU time that each visible process has used so far, by pid. The caller frees the items. */
process_times read_process_times(void);

/* The processes that averaged a twentieth of a core or more in the `seconds` since `before` was
 * read: the three busiest, busiest first. The caller frees the list. */
other_process_list busiest_processes(const process_times *before, double seconds);
