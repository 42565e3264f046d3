/* The page of `truepeak advise`. */
#pragma once

#include "report/page.h"

#include <jansson.h>

/* For a record that has "advice": what was asked, a row for each option, and the answer. */
void add_advice_view(const json_t *record, page *out);

/* The options as one table with every digit, for CSV. */
void advice_rows(const json_t *record, page *out);
