/* Says where a test file went wrong, and how. */
#pragma once

#include "backends/storage/file_set.h"

typedef struct {
    char text[512];
} place_name;

/* "offset 4096 of a test file in /data". It also adds the place to the fault's figures. */
place_name name_place(const file_set *files, file_place place, storage_fault *fault);

/* For a block that was read from `position` and does not match. It reads the block into `data`
 * again, which tells bad stored data from a bad transfer. */
void report_corruption(const file_set *files, uint64_t position, uint8_t *data, size_t size_bytes,
                       storage_fault *fault);
