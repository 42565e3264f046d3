/* Who takes part in a race, as the flags of `versus` say.
 *
 * An entrant is an object: "name", "mode", "protocol" ("own", "adapter" or "hodu"), and for those
 * that are not our own, a "command" or a "crates" folder with a "bin". It may have "modules" and
 * "packages" (an adapter of ours), "missing" (why it cannot run), "required" and "favoured" (it is
 * the baseline, where it finishes). */
#pragma once

#include "util/error.h"

#include <jansson.h>

/* The lists are arrays of texts, or NULL. */
typedef struct {
    const char *frameworks, *modes, *hodu, *relative_to;
    json_t *pythons, *contenders, *adapters;
} race_flags;

/* Appends to `entrants`, truepeak first. `for_network` leaves out those that run no ResNet or BERT,
 * unless they were named. */
bool list_entrants(const race_flags *flags, bool for_network, json_t *entrants, error *problem);
