/* The folder in which storage is tested. Any call here may hang with its mount, so only a worker
 * makes one. */
#pragma once

#include "backends/storage/fault.h"
#include "backends/storage/medium.h"
#include "backends/storage/scratch.h"

/* It starts zeroed. */
typedef struct {
    const char *path; /* borrowed; NULL while it is closed */
    int descriptor;
    file_system_type type;
    dev_t device;
    scratch_space scratch;
    bool is_direct; /* O_DIRECT works there */
    bool is_cached; /* reads come from a cache in or below the file system, whatever we do */
} storage_folder;

/* Writes a small file with no name, to learn what the folder allows. It refuses memory that looks
 * like a disk. Call storage_folder_close() either way. */
bool storage_folder_open(const char *path, storage_folder *folder, storage_fault *fault);
void storage_folder_close(storage_folder *folder);

/* A new file as from scratch_create(), which bypasses the page cache if it can; or -1. */
int storage_create_file(const storage_folder *folder, size_t creator, storage_fault *fault);

/* fsync(). */
bool storage_sync_file(const storage_folder *folder, int file, storage_fault *fault);
