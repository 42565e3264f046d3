/* What the memory workload's two forms and the plan share. */
#pragma once

#include "kernels/stream.h"
#include "workloads/workload.h"

/* In the order of stream_op. */
extern const char *const memory_op_names[];

size_t memory_array_count(const properties *params);

/* Whether a case on the CPU is large enough to measure the memory, and not a cache. */
bool memory_is_past_caches(const properties *params, const case_site *site);
