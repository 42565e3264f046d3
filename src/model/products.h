/* The catalogue of GPU products, and the peak and floor that it gives a GPU. See docs/gpus.md. */
#pragma once

#include "model/case.h"
#include "model/gpu.h"
#include "util/yaml_reader.h"

typedef struct {
    LIST(gpu_product) products;
    LIST(product_floor) pcie_floors; /* their figures are "gen3", "gen4" and so on */
} product_catalogue;

product_catalogue products_built_in(void);
void products_free(product_catalogue *catalogue);

/* Adds a profile's list of products. A product that is there already keeps whatever the profile
 * leaves out. */
bool products_read(reader *self, const node *list, product_catalogue *catalogue, error *problem);

/* Sets each GPU's `product` and `expected_pcie`, and frees the earlier ones. The product is the one
 * that `as` names; with NULL, the one that has the GPU's whole name and its memory, if any. Fails
 * where `as` is unknown. `gpus` may be NULL. */
bool products_identify(const product_catalogue *catalogue, const char *as, gpu_list *gpus,
                       error *problem);

/* NULL where the product, which may be NULL, has none for that figure. */
const product_peak *product_find_peak(const gpu_product *product, const char *figure);
const product_floor *product_find_floor(const gpu_product *product, const char *figure);

/* What a healthy GPU reaches. The floor is `floor_share` times `peak`. */
typedef struct {
    double peak;              /* NAN where it is unknown */
    double floor_share;       /* NAN where there is no floor */
    const char *floor_source; /* borrowed from the GPU or the catalogue; NULL with no floor */
    char reference[400];      /* the peak's source in words */
    peak_source source;
    bool advisory; /* missing the floor only warns */
} gpu_expectation;

/* For a figure of the GPU's product, such as "bf16" or "memory". */
gpu_expectation expectation_of_figure(const gpu_info *gpu, const char *figure);

/* For one direction of the GPU's host link or of all its direct links; with LINK_NONE, for its
 * memory. The GPU needs only to have been through products_identify(). It may be NULL. */
gpu_expectation expectation_of_link(const product_catalogue *catalogue, const gpu_info *gpu,
                                    link_kind link);
