/* The host's InfiniBand and Ethernet ports, as sysfs shows them. */
#pragma once

#include <jansson.h>

/* An array of {"name", "kind", "up", "gbit", "errors": {COUNTER: N}}. The kind is "infiniband",
 * "roce" or "ethernet". Virtual interfaces are left out. TRUEPEAK_SYSFS stands in for /sys. */
json_t *read_ports(void);

/* The port that a job should be using: the fastest that is up, InfiniBand before others; or NULL.
 */
const json_t *best_port(const json_t *ports);
