/* Keeps the page cache out of a test, and finds the evidence for whether that worked. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Turns O_DIRECT on or off. False where the file system refuses. */
bool cache_bypass(int file, bool bypasses);

/* Whether the file system states an alignment for O_DIRECT, as it can from Linux 6.1. */
bool cache_bypass_is_confirmed(int file);

/* Evicts a file's pages. Those that were not synced stay. */
void cache_evict(int file);

/* How much of the file's first `size_bytes` is in the page cache; 0 if it cannot be mapped. */
uint64_t cache_resident_bytes(int file, uint64_t size_bytes);

/* What this process has read from block devices so far; NAN where the kernel does not count. */
double device_read_bytes(void);
