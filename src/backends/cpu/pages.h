/* Memory for CPU workloads. */
#pragma once

#include "backends/device.h"

/* Untouched memory, aligned to a page. NULL, with the reason, where there is not enough. */
void *cpu_allocate_pages(size_t size_bytes, error *problem);
void cpu_release_pages(void *memory, size_t size_bytes);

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
