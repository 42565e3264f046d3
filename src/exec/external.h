/* Starting other people's programs: on chosen CPUs, and with chosen variables. */
#pragma once

#include "exec/supervisor.h"

/* `command` is an array of words, whose first is a path. It must outlive the request. `variables`
 * and `cpus` may be NULL. */
child_request program_request(const supervisor *boss, const json_t *command, json_t *variables,
                              json_t *cpus);

/* The same for a contender, on the cores, threads and GPU of truepeak's own case. */
child_request outsider_request(const supervisor *boss, const planned_case *which,
                               const json_t *command);
void outsider_request_free(child_request *request);

/* "cpu" or "cuda". */
const char *outsider_device(const planned_case *which);

/* --timeout, or else `usual_seconds`. */
double outsider_deadline(const supervisor *boss, double usual_seconds);

/* An error that quotes the start of `line`, and says what was `expected`. */
json_t *reply_to_nonsense(const char *line, const char *expected, const child_outcome *outcome);
