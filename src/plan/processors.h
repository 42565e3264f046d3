/* This machine's processor, as data/processors.yaml describes it. */
#pragma once

#include "backends/cpu/identity.h"
#include "kernels/peak.h"

typedef struct {
    struct node_tree *table;
    const char *core_names[2]; /* of its usual core and its efficiency core; NULL where unknown */
    double channels;           /* of memory, a socket; NAN where unknown */
    double nominal_mhz;        /* the machine's own figure, or else the table's; or NAN */
    double clock_floor;        /* a share of `nominal_mhz` */
} processor;

processor processor_find(const cpu_identity *identity);
void processor_free(processor *self);

typedef struct {
    double operations;     /* in one cycle of one core */
    const char *core_name; /* NULL where that is an estimate */
} core_rate;

/* The rate of the fastest of the kernels, which are all of one type. */
core_rate processor_core_rate(const processor *self, bool efficiency_core,
                              const peak_kernel *const *kernels, size_t kernel_count);
