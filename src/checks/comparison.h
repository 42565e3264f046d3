/* What changed between earlier runs and later ones, case by case. */
#pragma once

#include "model/run.h"

typedef struct {
    const json_t *before; /* an array of records */
    double least_change;  /* a share */
} baseline;

/* {"min_change", "confidence", "cases", "only_before", "only_after", "differences"}; see
 * docs/comparing.md. `after` is an array of records. */
json_t *compare_runs(baseline against, const json_t *after);

/* Whether a case of a comparison is worth measuring again. */
bool may_prove_slower(const json_t *compared, double least_change);

/* Adds the comparison to the record, with its findings and their verdict. Takes it. With
 * `needs_second_look`, a slowdown fails only if the case's own later rounds show it too. */
void judge_comparison(json_t *record, json_t *comparison, bool needs_second_look);

/* The same for a check. */
void judge_against_baseline(json_t *record, baseline against);
