/* What a run's cases of `compress` show when they are taken together. */
#pragma once

#include <jansson.h>

/* Adds "compression" to a record that has several such results. docs/compression.md has the keys.
 */
void summarise_codecs(json_t *record);
