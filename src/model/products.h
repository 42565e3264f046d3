/* What is known of GPU products: their peaks, and floors for a healthy card. See docs/gpus.md.
 *
 * A catalogue is {"products": [...], "pcie": {"gen5": {"share", "source"}, ...}}. A product has
 * "name", "aliases", "memory_bytes", "pcie" (0 where the host link is not PCIe), "lanes",
 * "nvlinks", and by figure, "peaks" of {"value", "source", "built_in"} and "floors" of {"share",
 * "source", "advisory"}. */
#pragma once

#include "util/yaml_reader.h"

#include <jansson.h>

json_t *products_built_in(void);

/* Adds a profile's list of products. One that is there already keeps what the profile leaves out.
 */
bool products_read(reader *self, const node *list, json_t *catalogue, error *problem);

/* Gives each card its "product": the one that `as` names, or with NULL the one whose whole name and
 * memory are the card's, if any. Also gives it "expected_pcie", where its host link can be judged.
 */
bool products_identify(const json_t *catalogue, const char *as, json_t *cards, error *problem);
