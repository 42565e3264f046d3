/* The keys of a product in data/products.yaml and in a profile. Both lists are NULL-terminated. */
#pragma once

enum {
    PRODUCT_NAME,
    PRODUCT_ALIASES,
    PRODUCT_MEMORY,
    PRODUCT_PCIE,
    PRODUCT_LANES,
    PRODUCT_DIRECT_LINKS,
    PRODUCT_PEAKS,
    PRODUCT_FLOORS,
    PRODUCT_WARNINGS,
    PRODUCT_KEYS
};
extern const char *const product_keys[PRODUCT_KEYS + 1];

/* The keys under "peaks", "floors" and "warnings". Those from FIGURE_MEMORY on are bandwidths. */
enum { FIGURE_SOURCE, FIRST_FIGURE, FIGURE_MEMORY = 9, FIGURE_DIRECT_LINKS, FIGURE_KEYS };
extern const char *const figure_keys[FIGURE_KEYS + 1];
