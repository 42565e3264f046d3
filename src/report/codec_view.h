/* The parts of a run's page that are about gradient compression. */
#pragma once

#include "report/page.h"

#include <jansson.h>

/* Whether a result has its row in add_codecs(), and so needs none in the main table. */
bool is_timed_codec(const json_t *result);

/* A table of the `compress` results, and their summary. */
void add_codecs(const json_t *record, page *out);
