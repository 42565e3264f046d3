/* What NVIDIA's management library says of a card. A reading that it does not give is left out. */
#pragma once

#include "backends/cuda/nvml_api.h"

#include <jansson.h>

typedef struct {
    NVML_FUNCTIONS(FUNCTION_POINTER)
} nvml;

bool nvml_open(const char *path, nvml *self, error *problem);

/* NVML numbers cards in its own order, so only the PCI address will do. NULL where it has none. */
nvmlDevice_t nvml_find(const nvml *self, const char *pci);

/* Every card that NVML knows: its "nvml_index", and its "pci" or a "problem". */
json_t *nvml_list(const nvml *self);

/* Adds to each of CUDA's cards what does not change: serial number, link, neighbours. */
void nvml_describe(const nvml *self, json_t *cards);

/* The readings that change under load. */
json_t *nvml_sample(const nvml *self, nvmlDevice_t card);

/* The counters and states that are compared before and after; {"lost": true} for a lost card. */
json_t *nvml_health(const nvml *self, nvmlDevice_t card);

/* An event set that receives the card's Xid errors, or NULL. */
nvmlEventSet_t nvml_listen(const nvml *self, nvmlDevice_t card);

/* Appends the number of each Xid that has arrived. */
void nvml_collect_xids(const nvml *self, nvmlEventSet_t events, json_t *xids);
