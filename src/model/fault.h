/* What a workload knows of its own failure, beyond the reason: the type of finding, the part to
 * blame, and the figures. It travels in the metrics of the failed reply and of the journal's
 * "failure" event, under METRIC_FAULT, and checks/statuses.c makes the finding from it. */
#pragma once

#include "util/schema.h"

/* It owns its text. Each member may be unset. */
typedef struct {
    const char *code;   /* a finding's; by default that of the result's status */
    const char *part;   /* "memory", "cpu" or a disk; by default the result's own part */
    const char *place;  /* within the part: "NUMA node 1", "CPU 3", "multiprocessor 17" */
    const char *action; /* by default that of the code */
    properties figures; /* they become the finding's `details` */
    const char *extra;
} case_fault;

extern const schema case_fault_schema;
