/* A result's name in a table. */
#pragma once

#include "report/page.h"

#include <jansson.h>

void add_case(const json_t *record, const json_t *result, page *out);

const json_t *hosts_of(const json_t *record);

/* The text of that cell. The caller frees it. */
char *case_words(const json_t *record, const json_t *result);
