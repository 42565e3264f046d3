/* What a study's runs show. See docs/studies.md. */
#pragma once

#include "util/error.h"

#include <jansson.h>

/* Adds "study" to the record: "subject", "notes", "groups" and "recommendations". The design's runs
 * have their "cycles". */
void judge_study(json_t *record, const json_t *design);

/* For a study that failed, or was stopped with `done` of its runs made. */
void fail_study(json_t *record, const error *problem);
void interrupt_study(json_t *record, size_t done, size_t count, const char *folder);

/* A cycle's size as a number where it is one, and otherwise as text. */
json_t *size_value(const char *size);
