/* A run's figures beside those commonly quoted for other hardware: for scale, never for a verdict.
 */
#pragma once

#include "util/error.h"

#include <jansson.h>

/* The entry of data/quoted.json with that name. The caller releases it. */
bool find_quoted(const char *name, json_t **entry, error *problem);

/* Adds "beside" to the record: each quoted figure with the best result of its kind, their ratio,
 * and the geometric mean of the ratios. */
void set_beside(json_t *record, const json_t *entry);
