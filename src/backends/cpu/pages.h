/* Memory for CPU workloads. */
#pragma once

#include "backends/device.h"

#include <stdint.h>

/* Untouched memory, aligned to a page. NULL, with the reason, where there is not enough. */
void *cpu_allocate_pages(size_t size_bytes, error *problem);
/* The same, but the end that does not fill a huge page has small ones, so no more is resident. */
void *cpu_allocate_exact_pages(size_t size_bytes, error *problem);
void cpu_release_pages(void *memory, size_t size_bytes);

/* Keeps pages from being swapped out once they are touched. False where a limit forbids that. */
bool cpu_lock_pages(void *memory, size_t size_bytes);

/* Puts untouched pages on one NUMA node. Where that is forbidden, as in some containers, each goes
 * to the node of the thread that first touches it. */
void cpu_bind_pages(void *memory, size_t size_bytes, int numa);

/* Frees some of an allocation's pages. Their addresses stay taken, and may not be used. */
void cpu_discard_pages(void *memory, size_t size_bytes);

/* Where a byte is at present; both are -1 where the kernel does not say. It gives the physical
 * address only to a process with CAP_SYS_ADMIN. */
int64_t cpu_physical_address(const void *address);
int cpu_node_of_address(const void *address);

/* A block of memory for each thread, untouched. No two share a huge page, since it would lie on the
 * NUMA node of only one of them. */
typedef struct {
    device *on;
    unsigned char *start;
    size_t stride_bytes;
} thread_blocks;

bool thread_blocks_allocate(thread_blocks *blocks, device *on, size_t block_bytes, error *problem);

/* Does nothing to blocks that are zeroed, or could not be allocated. */
void thread_blocks_release(const thread_blocks *blocks);

static inline void *thread_block(const thread_blocks *blocks, size_t thread)
{
    return blocks->start + thread * blocks->stride_bytes;
}
