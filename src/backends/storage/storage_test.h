/* One kind of load on one folder, made a pass at a time. */
#pragma once

#include "backends/storage/blocks.h"
#include "util/random.h"

typedef enum { STORAGE_WRITE, STORAGE_READ, STORAGE_RANDOM_READ, STORAGE_SMALL_FILES } storage_op;

typedef struct {
    storage_op op;
    const char *path;
    uint64_t size_bytes; /* 0 for what takes about half a second */
    size_t block_bytes;
    size_t depth;
    size_t files;            /* 0 to suit the file system */
    const io_engine *engine; /* NULL for the best that works */
    size_t ranks;            /* that test the same path at the same time; 0 or 1 for this alone */
    uint64_t seed;
} storage_settings;

/* It starts zeroed, and must not move while it is open. */
typedef struct {
    storage_settings settings;
    storage_folder folder;
    queue_set queues;
    file_set files;
    random_source stamps;
    size_t file_count;
    uint64_t room_bytes;  /* the most that a pass writes */
    uint64_t size_bytes;  /* of the data of the last pass */
    double fsync_seconds; /* in the last pass */
    double read_bytes, device_bytes_before;
    bool stayed_cached;
    storage_fault fault; /* after any function here has failed */
} storage_test;

/* For a read, it also writes the files. Call storage_test_close() either way. */
bool storage_test_open(storage_test *self, device *on, const storage_settings *settings);
void storage_test_close(storage_test *self);

/* The work to be timed. Sets `*done` to its bytes, or to its random reads or small files. */
bool storage_test_pass(storage_test *self, double *done);

/* Must follow each pass. It reads back what that wrote, and gets ready for the next. */
bool storage_test_finish_pass(storage_test *self);

/* Whether the reads so far came from the storage: "bypassed", "unproven" or "used". */
const char *storage_test_page_cache(const storage_test *self);

/* The most memory that its buffers take. */
double storage_buffer_bytes(const storage_settings *settings);
