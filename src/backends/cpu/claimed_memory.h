/* A large part of the host's free memory, as one mapping with an area on each NUMA node.
 *
 * Others may be taking memory at the same time, so it is claimed in steps, and the free memory is
 * read again before each. It may therefore end up smaller than was wanted. */
#pragma once

#include "backends/cpu/spare_memory.h"
#include "util/error.h"

/* Sizes are whole multiples of the first, and areas start at multiples of the second. */
enum { CLAIM_UNIT_BYTES = 4096, CLAIM_BLOCK_BYTES = 2 << 20 };

/* Either a number of bytes, or a share of what is free. The other is 0. */
typedef struct {
    double bytes, share;
} memory_amount;

/* What that comes to in `room`. A share leaves the reserve. */
double amount_bytes(memory_amount amount, memory_room room);

typedef struct {
    size_t offset_bytes;
    size_t size_bytes;    /* that it has now */
    size_t touched_bytes; /* that it had before the last step */
    size_t most_bytes;
    size_t threads;
    double reserve_bytes; /* of its node */
    int numa;             /* or ANY_NUMA_NODE */
} memory_area;

typedef struct {
    const char *root;
    unsigned char *start;
    size_t mapped_bytes;
    LIST(memory_area) areas;
    size_t *area_of_thread;
    double wanted_bytes;
    double possible_bytes; /* what would be wanted if nothing else used the memory */
    double reserve_bytes;
    bool locked; /* it cannot be swapped out */
} claimed_memory;

/* Maps the memory for a thread on each of `cpus`, and claims none yet. `root` is as in
 * spare_memory.h. `self` must be closed even if this fails, which it does as ERROR_UNSUPPORTED. */
bool claim_open(claimed_memory *self, const char *root, const index_list *cpus,
                memory_amount wanted, error *problem);
void claim_close(claimed_memory *self);

/* Makes the areas larger by a step, and is false where none could grow. The caller must write to
 * what each has gained before it takes the next step. */
bool claim_step(claimed_memory *self);

/* Makes the areas smaller if others have since used up half of the reserve. */
void claim_give_back(claimed_memory *self);

size_t claimed_bytes(const claimed_memory *self);

/* NULL for an offset that no area has. */
const memory_area *claimed_area_at(const claimed_memory *self, size_t offset_bytes);
