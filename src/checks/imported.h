/* Judging another tool's log as `check` would, as far as single samples allow. */
#pragma once

#include <jansson.h>

/* Gives each result of an imported record its figures, and the record its findings and verdict. */
void judge_imported(json_t *record);
