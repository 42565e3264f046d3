/* In a worker: tuning a case, or timing one round of it. */
#pragma once

#include "backends/device.h"

enum { MOST_OPEN_DEVICES = 1024 };

/* What a worker keeps from one task to the next. It starts zeroed. */
typedef struct {
    device *devices[MOST_OPEN_DEVICES];
    size_t device_count;
    int image_cache;
    bool hot;              /* the card has been heated since it was opened */
    json_t *dead_programs; /* outside engines that are missing or hung, with the reason */
    int reply_descriptor;
} workbench;

bool perform_task(workbench *bench, const json_t *request, json_t *reply, error *problem);

/* Sends a line of JSON to the supervisor. */
bool workbench_reply(const workbench *bench, const json_t *reply);

/* The same, and returns the next line from the supervisor; NULL if there is none. */
json_t *workbench_converse(const workbench *bench, const json_t *news);

void workbench_close(workbench *bench);
