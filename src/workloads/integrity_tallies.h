/* Judges what the multiprocessors of a GPU filed in one launch of integrity.cl. */
#pragma once

#include "kernels/integrity.h"
#include "util/list.h"

/* Of the threads that ran on one multiprocessor. */
typedef struct {
    uint32_t threads;
    uint32_t wrong;   /* digests */
    uint32_t digests; /* their sum */
} multiprocessor_tally;

/* A multiprocessor's slot is its number, and the numbers may have gaps. The last slot has the
 * threads that moved from one to another. */
enum { TALLY_SLOTS = 1024, MOVED_SLOT = TALLY_SLOTS - 1 };

typedef struct {
    index_list wrong_slots; /* the caller frees the items */
    double threads;
    double wrong_checks, checks; /* in those slots */
    bool outvotes_reference;     /* there are several slots, and all differ from it alike */
} tally_verdict;

/* Each thread made `repeats` checks. `expected` has the digests of a warp's lanes. */
tally_verdict judge_tallies(const multiprocessor_tally tallies[TALLY_SLOTS], size_t repeats,
                            const uint64_t expected[WARP_LANES]);
