/* What a case on a GPU should reach, from its card's product and links. */
#pragma once

#include "plan/plan.h"

/* Adds to the case's description its peak and floor, with their sources, where the profile has
 * given none; "link", for a transfer; and "group", which is the same for cases that should agree.
 */
void add_expectations(const plan *self, const planned_case *each, json_t *description);

/* For a card known only by its name: the one-way rate of its host link or its NVLinks, or with
 * LINK_NONE of its memory. It has "value", "source", "reference", "floor" and "floor_source". NULL
 * where that is unknown. */
json_t *expectation_of_link(const json_t *catalogue, const json_t *card, link_kind link);
