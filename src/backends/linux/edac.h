/* The host's ECC counters, from the kernel's EDAC drivers. */
#pragma once

#include "util/list.h"

typedef struct {
    const char *label; /* or NULL */
    double corrected, uncorrected;
} edac_module;

/* A count is NAN where no controller has it, as in a virtual machine. */
typedef struct {
    double corrected, uncorrected;
    LIST(edac_module) modules;
} edac_counts;

edac_counts edac_read(void);
void edac_free(edac_counts *counts);

/* The rise of each count since `before`. It is NAN for one that has been cleared. */
edac_counts edac_read_since(const edac_counts *before);

/* The label of the module with the most errors of the worst kind, or NULL. */
const char *edac_worst_module(const edac_counts *counts);
