#include "exec/monitoring.h"

#include "model/gpu.h"

#include <math.h>

static const double deadline_seconds = 30;

json_t *ask_watcher(const supervisor *boss, child **watcher, const json_t *cards, bool sample)
{
    json_t *managed = json_array();
    for (size_t i = 0; i < json_array_size(cards); i++) {
        if (card_library(json_array_get(cards, i), "nvml")) {
            json_array_append(managed, json_array_get(cards, i));
        }
    }
    json_t *reply = json_array_size(managed) == 0
                        ? NULL
                        : supervisor_ask(boss, watcher,
                                         json_pack("{ss sO sb}", "task", "watch", "cards", managed,
                                                   "sample", sample),
                                         fmax(boss->settings.timeout_seconds, deadline_seconds));
    json_decref(managed);
    return reply;
}
