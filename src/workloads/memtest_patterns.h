/* The patterns of a memory test, for the host and for GPUs alike.
 *
 * A pass is a list of steps. Each step is one sweep: it checks that every word holds the step's
 * data, and overwrites it with the next step's. The last writes the first data of the next pass. */
#pragma once

#include "kernels/memtest.h"

typedef enum {
    PATTERN_ALL,
    PATTERN_ADDRESS,
    PATTERN_INVERSIONS,
    PATTERN_WALKING,
    PATTERN_RANDOM,
    PATTERN_HOLD,
} memtest_pattern;

extern const char *const memtest_pattern_names[];

typedef struct {
    memtest_sweep sweep;
    memtest_pattern pattern; /* of the data that it checks */
    bool waits;              /* that data is first left alone for the time of a hold */
} memtest_step;

/* Which pass of a run. Each has data of its own. */
typedef struct {
    uint64_t seed;
    size_t round, pass;
} pass_number;

size_t memtest_step_count(memtest_pattern asked);

/* The steps that wait come last. */
memtest_step memtest_step_at(memtest_pattern asked, pass_number number, size_t index);

/* The index of the word to which WORDS_ADDRESS gives that value. Every value has one. */
uint64_t memtest_owner_of(memtest_data data, uint64_t value);
