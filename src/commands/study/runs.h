/* Carrying out a study, and writing what it shows. */
#pragma once

#include "exec/supervisor.h"

/* Makes those of the design's runs that the folder lacks, and stops at one that fails. Returns how
 * many it has then. `cards` are those to watch. Fails only where the folder cannot be written. */
bool carry_out_study(const supervisor *boss, json_t *design, const json_t *cards,
                     const char *folder, bool quiet, size_t *done, error *problem);

/* Judges the logs in `from` into the record, and writes the summaries to `to`. A bad log fails the
 * record; this fails only where a file cannot be written. */
bool conclude_study(const char *from, json_t *design, json_t *record, const char *to,
                    error *problem);
