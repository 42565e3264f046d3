/* Threads as the workers of a data-parallel job. */
#pragma once

#include "support.h"

enum { WORKERS = 4 };

typedef void worker_job(const truepeak_group *group, uint32_t worker, void *shared);

/* Each worker adds the terms of a sum in an order of its own, as a library is free to. */
void run_workers(worker_job *job, void *shared);
