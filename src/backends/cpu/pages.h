/* Memory for CPU workloads. */
#pragma once

#include "backends/device.h"

/* Untouched memory, aligned to a page. NULL, with the reason, where there is not enough. */
void *cpu_allocate_pages(size_t size_bytes, error *problem);
void cpu_release_pages(void *memory, size_t size_bytes);

/* A block of memory for each lane, untouched. No two share a huge page, which would lie on the
 * NUMA node of only one of them. */
typedef struct {
    device *on;
    unsigned char *start;
    size_t stride_bytes;
} lane_blocks;

bool lane_blocks_allocate(lane_blocks *blocks, device *on, size_t block_bytes, error *problem);

/* Does nothing to blocks that are zeroed, or could not be allocated. */
void lane_blocks_release(const lane_blocks *blocks);

static inline void *lane_block(const lane_blocks *blocks, size_t lane)
{
    return blocks->start + lane * blocks->stride_bytes;
}
