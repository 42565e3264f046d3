/* The runs of a study, in their order. */
#pragma once

#include "commands/study/subject.h"

/* Sets `design` to {"subject", "cycles", "notes", "runs"}. A run has "name", "factor", "variant",
 * "replicate", "rank" (its variant's, 0 for the reference), "settings" and "command". */
bool design_study(const study_subject *of, const json_t *study, json_t **design, error *problem);
