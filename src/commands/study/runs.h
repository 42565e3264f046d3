/* Carries out a study, and writes its summaries. */
#pragma once

#include "commands/study/design.h"
#include "exec/supervisor.h"

/* Makes those of the design's runs that the folder lacks, and stops at one that fails. Sets `*done`
 * to how many the folder then has. `gpus` are those to sample. Fails only where the folder cannot
 * be written. */
bool carry_out_study(const supervisor_state *supervisor, const study_design *design,
                     const gpu_list *gpus, const char *folder, bool quiet, size_t *done,
                     error *problem);

/* Summarises the logs in `from` into the run, and writes the summaries to `to`. A bad log fails the
 * run's verdict; this function fails only where a file cannot be written. */
bool conclude_study(const char *from, const study_design *design, run *into, const char *to,
                    error *problem);
