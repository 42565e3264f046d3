/* NVIDIA's nvbandwidth as the engine of a transfer case. It is shown only the case's cards. */
#pragma once

#include "workloads/workload.h"

typedef struct {
    const char *program; /* a name or a path */
    const json_t *params;
    const case_site *site;
    double deadline_seconds;
    const char *test; /* from an earlier result; NULL to find it among the program's tests */
} nvbandwidth_request;

typedef struct {
    const char *test;
    double rate; /* GB/s of payload */
} nvbandwidth_result;

/* Fails with ERROR_SYSTEM where the program is missing or hangs, so that no other case need try,
 * and with ERROR_UNSUPPORTED where it has no figure for this case. */
bool nvbandwidth_run(const nvbandwidth_request *request, nvbandwidth_result *result,
                     error *problem);
