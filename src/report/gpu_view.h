/* The parts of a run's page that only GPUs need. */
#pragma once

#include "report/page.h"

#include <jansson.h>

/* A line for each card, where the record is of one host. */
void add_cards(const json_t *hosts, page *out);

/* Takes the links between cards out of `results`, where there are enough of one kind to read better
 * as a matrix, and appends all the others to `rest`. */
json_t *gather_matrices(const json_t *results, json_t *rest);
void add_matrices(const json_t *matrices, bool with_host, page *out);

/* Where the peaks that were not measured come from. */
void add_peak_sources(const json_t *results, page *out);

/* The case without its two ends; NULL where it is no link between cards or hosts. */
char *matrix_title(const json_t *result, bool with_host);
