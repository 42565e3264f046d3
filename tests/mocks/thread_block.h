/* What a GPU gives a kernel and C lacks: a block of threads with barriers, and fp16 conversions. */
#pragma once

#include <stdint.h>

enum { MOCK_BLOCK_THREADS = 256 };

/* Runs `kernel` once for each of a block's threads, of which `*thread` is the first. It is the
 * number of the running thread throughout. */
void run_block(void (*kernel)(const void *), const void *argument, uint64_t *thread);

/* Lets the block's other threads run until all are here. */
void wait_at_barrier(void);

float from_half(uint16_t bits);
uint16_t to_half(float value);
