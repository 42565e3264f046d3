/* A comparison for people, and as one flat table. */
#pragma once

#include "report/page.h"

#include <jansson.h>

/* Does nothing to a record that has none. */
void add_comparison(const json_t *record, page *out);
void comparison_rows(const json_t *record, page *out);

/* Whether the record is a comparison and no more. */
bool is_comparison(const json_t *record);
