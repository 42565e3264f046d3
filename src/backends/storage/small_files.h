/* Many small files, each of which is created, written, read back, checked and deleted. */
#pragma once

#include "backends/storage/blocks.h"

typedef struct {
    const storage_folder *folder;
    work_counter files; /* of one block each */
    uint64_t stamp;     /* of the first; the others count up from it */
} small_file_pass;

/* A queue_task whose context is a small_file_pass, for an engine that blocks. */
queue_task cycle_small_files;
