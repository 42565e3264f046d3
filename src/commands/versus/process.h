/* What the two protocols for external contenders share. */
#pragma once

#include "exec/asking.h"

/* Runs `command` on the cores, threads and GPU of truepeak's own case. Free the request with
 * program_request_free(). */
child_request contender_request(const supervisor_state *supervisor, const planned_case *which,
                                const string_list *command);

/* The reply for a round of `calls` calls that took `call_seconds` each. */
task_reply *timed_reply(const planned_case *which, size_t calls, double call_seconds);

/* The device as both protocols name it. */
static inline const char *contender_device(const planned_case *which)
{
    return which->site.gpu ? "cuda" : "cpu";
}
