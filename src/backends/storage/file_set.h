/* The test files of one pass, seen as one run of bytes that is striped over them. */
#pragma once

#include "backends/storage/folder.h"

enum { MOST_SET_FILES = 256 };

/* It starts zeroed but for `folder` and `stripe_bytes`. */
typedef struct {
    const storage_folder *folder;
    uint64_t stripe_bytes;
    uint64_t size_bytes;
    uint64_t stamp; /* of its data; see pattern.h */
    size_t count;
    int files[MOST_SET_FILES];
} file_set;

typedef struct {
    size_t file; /* among the set's */
    uint64_t offset;
} file_place;

file_place file_set_place(const file_set *self, uint64_t position);

/* Gives an empty set new files that have room for `size_bytes`, and hold no data yet. */
bool file_set_create(file_set *self, size_t count, uint64_t size_bytes, uint64_t stamp,
                     storage_fault *fault);

bool file_set_sync(const file_set *self, storage_fault *fault);

/* Evicts the files from the page cache, and returns the bytes that stayed. */
uint64_t file_set_evict(const file_set *self);

/* Stops the kernel from reading ahead. */
void file_set_expect_random_reads(const file_set *self);

void file_set_close(file_set *self);
