/* The host's memory as a memory test reaches it. The threads of each NUMA node share out the blocks
 * of that node's area as they go, so that a slow core holds up no other. */
#pragma once

#include "workloads/memtest_passes.h"

#include <stdatomic.h>

typedef struct {
    atomic_size_t taken; /* blocks, in this sweep */
    char apart[120];     /* each has a cache line of its own */
} block_counter;

/* Where a fault was seen. The last two are -1 where they are unknown. */
typedef struct {
    size_t thread;
    int64_t physical_address;
    int numa;
} fault_site;

typedef struct {
    device *on;
    const memtest_kernel *kernel;
    claimed_memory claimed;
    double cache_bytes;
    double room_read_seconds;
    block_counter *counters; /* by area */
    sweep_errors *errors;    /* by thread */
    fault_site fault;
} host_memory;

extern const memory_access host_memory_access;

/* It has no memory yet: a sweep that only writes fills what the last claim_step() added. `self`
 * must be closed even if this fails. */
bool host_memory_open(host_memory *self, const workload_job *job, error *problem);
void host_memory_close(host_memory *self);
