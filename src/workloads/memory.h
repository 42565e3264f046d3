/* What the memory workload's two forms and the plan share. */
#pragma once

#include "kernels/stream.h"
#include "workloads/workload.h"

/* In the order of stream_op. */
extern const char *const memory_op_names[];

size_t memory_array_count(const properties *params);

/* The `op` and `size` of a read of at least that many bytes on the CPU. The size is rounded up, so
 * that cases of about one size share a read. */
properties memory_read_of(double bytes, const case_site *site);

/* Whether a case on the CPU is large enough to measure the memory, and not a cache. */
bool memory_is_past_caches(const properties *params, const case_site *site);
