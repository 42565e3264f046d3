/* In a launch of several ranks: each host's own tests, and putting their records into the run's. */
#pragma once

#include "runner/state.h"

/* Has every host test itself, all at once, and then those that lag once more. Returns a record, or
 * null, for each of the manifest's hosts. */
json_t *test_nodes(driver *self);

/* The same for a soak, with a round of the joint cases after each stretch of products. */
json_t *soak_nodes(driver *self);

/* Records the state of the ports, and the ranks that were lost. */
void take_last_roll(driver *self);

/* Adds the nodes' records to the run's, and judges them against each other. For a host that has
 * none in `nodes`, it takes what that host saved under `folder`. Either may be NULL. There is no
 * verdict if that cannot be read, nor with `all_due` if it is missing. */
void add_nodes(json_t *record, const json_t *nodes, const char *folder, bool all_due);
