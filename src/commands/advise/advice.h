/* Whether compression pays, from the results of `truepeak advise`. */
#pragma once

#include <jansson.h>

/* Adds "advice" to a record whose manifest has the "question". docs/compression.md has the keys of
 * both. Where no dense exchange has a result, there is no advice. */
void add_advice(json_t *record);
