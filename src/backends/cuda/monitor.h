/* Watching cards through NVML while other processes load them. It lives in a worker of its own for
 * the whole run, so it sees an Xid that kills the worker which caused it. */
#pragma once

#include "util/error.h"

#include <jansson.h>

typedef struct monitor monitor;

/* `cards` must outlive it. */
bool monitor_open(const json_t *cards, monitor **opened, error *problem);
void monitor_close(monitor *self);

/* Samples each card ten times a second, until monitor_stop(). */
void monitor_start(monitor *self);

/* An object for each card: "device", "health", and what has gathered since the last call:
 * "xids", and "samples", each with its "at" by clock_seconds(). It may be called with no start. */
json_t *monitor_stop(monitor *self);
