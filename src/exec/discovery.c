#include "exec/discovery.h"

#include "backends/linux/accelerators.h"
#include "util/text.h"

#include <stdlib.h>

/* With no persistence daemon, the driver takes seconds to start each GPU. */
static const double usual_deadline_seconds = 120;

static gpu_discovery discover(const supervisor_state *supervisor, const back_end *row,
                              const char *library_folder)
{
    const worker_request request = {.kind = TASK_DISCOVER,
                                    .back_end = row->name,
                                    .library_folder = library_folder,
                                    .deadline_seconds =
                                        supervisor_deadline(supervisor, usual_deadline_seconds)};
    child *worker = NULL;
    task_reply *reply = supervisor_ask(supervisor, &worker, &request);
    child_stop(&worker, 1);
    gpu_discovery found = {0};
    if (!reply_ok(reply)) {
        found.problem = copy_string(reply->status == REPLY_INTERRUPTED ? "the run was stopped"
                                                                       : or_empty(reply->reason));
        found.crashed = true;
    } else if (reply->discovered) {
        found = SCHEMA_COPY(gpu_discovery, reply->discovered);
    }
    reply_free(reply);
    return found;
}

gpu_inventory take_inventory(const supervisor_state *supervisor, const bool wanted[BACK_ENDS],
                             const char *library_folder)
{
    gpu_inventory inventory = {.on_bus = find_accelerators("")};
    for (size_t i = 0; i < BACK_ENDS; i++) {
        const char *variable = back_ends[i].visible_devices_variable;
        inventory.restricted[i] = variable && getenv(variable);
        if (wanted[i]) {
            inventory.found[i] = discover(supervisor, &back_ends[i], library_folder);
        }
    }
    return inventory;
}
