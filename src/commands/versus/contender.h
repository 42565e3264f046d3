/* A contender that speaks truepeak's own protocol (docs/versus.md), so that the supervisor times it
 * and checks its output. Between its turns, all its processes are stopped. */
#pragma once

#include "exec/supervisor.h"

/* It starts zeroed. */
typedef struct {
    const supervisor *boss;
    const planned_case *which;
    const json_t *sheet; /* the reply to "export" */
    child *process;
    int output_file;
    double call_seconds;
} contender;

/* Both give a reply like a worker's, to tuning and to a round. After one that is not "ok", the
 * contender is gone. */
json_t *contender_start(contender *self, const supervisor *boss, const planned_case *which,
                        const json_t *sheet);
json_t *contender_round(contender *self, double seconds);

/* Those that were never started are left alone. */
void contenders_dismiss(contender *all, size_t count);
