/* What the memory workload's forms share. */
#pragma once

#include "kernels/stream.h"
#include "workloads/workload.h"

/* In the order of stream_op. */
extern const char *const memory_op_names[];

size_t memory_array_count(const json_t *params);

/* Whether a case on the CPU is large enough to measure the memory, and not a cache. */
bool memory_is_past_caches(const json_t *params, const case_site *site);
