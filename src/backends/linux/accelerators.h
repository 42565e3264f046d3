/* Finds the GPUs on the PCI bus with no driver's help, so that none goes unmentioned. */
#pragma once

#include <jansson.h>

/* An array of {"vendor", "vendor_id", "address", "driver"}.
 * `root` is "" or a folder that stands in for "/". */
json_t *find_accelerators(const char *root);
