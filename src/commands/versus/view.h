/* A race for people: a section for each device, and in it a table for each size. */
#pragma once

#include "report/page.h"

#include <jansson.h>

bool is_race_entry(const json_t *result);

/* The heats, by device and then by title, each with its results, the fastest first. */
json_t *gather_heats(const json_t *results);

void add_race(const json_t *record, page *out);
