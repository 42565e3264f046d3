/* Writes a file_set, or reads and checks it, with many requests in flight. Data is made and checked
 * while the other requests keep the storage busy. */
#pragma once

#include "backends/storage/file_set.h"
#include "backends/storage/queues.h"

/* Numbers that threads claim in order, until there are no more or the time is up. */
typedef struct {
    uint64_t count;
    uint64_t least;     /* are handed out whatever the time */
    double end_seconds; /* by clock_seconds(); may be infinite */
    _Atomic uint64_t next;
} work_counter;

/* Claims up to `most` numbers from `*first` on, and returns how many. */
size_t work_claim(work_counter *self, size_t most, uint64_t *first);

/* How many were claimed; those are the lowest. */
uint64_t work_claimed(const work_counter *self);

/* The place of `index` in a random order of the numbers under `count`. */
uint64_t shuffled_index(uint64_t index, uint64_t count, uint64_t key);

typedef struct {
    const file_set *files;
    work_counter blocks; /* of the queues' size; the last may be shorter */
    uint64_t shuffle;    /* the key of a random order; 0 for the files' own */
    bool writes;
    /* The blocks that arrive after the last request are left for check_last_blocks(), since no
     * I/O would hide the time of their check. */
    bool leaves_last_blocks;
} block_pass;

/* A queue_task whose context is a block_pass. A read that fills only part of its buffer is noticed
 * unless the buffer held that very block, so clear the buffers between passes. */
queue_task move_blocks;

/* A queue_task whose context is the file_set. */
queue_task check_last_blocks;
