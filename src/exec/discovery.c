#include "exec/discovery.h"

#include "backends/linux/accelerators.h"
#include "util/json.h"

#include <stdlib.h>

/* With no persistence daemon, the driver takes seconds to start each card. */
static const double usual_deadline_seconds = 120;

static json_t *survey(const supervisor *boss, const char *back_end, const char *cuda_folder)
{
    const double given_seconds = boss->settings.timeout_seconds;
    child *worker = NULL;
    json_t *reply = supervisor_ask(
        boss, &worker,
        json_pack("{ss ss ss*}", "task", "survey", "back_end", back_end, "folder", cuda_folder),
        given_seconds > 0 ? given_seconds : usual_deadline_seconds);
    child_dismiss(&worker, 1);
    if (!member_is(reply, "status", "ok")) {
        json_object_update_new(reply, json_pack("{ss sb}", "problem",
                                                member_is(reply, "status", "interrupted")
                                                    ? "the run was stopped"
                                                    : member_text(reply, "reason"),
                                                "broke", true));
    }
    return reply;
}

gpu_inventory take_inventory(const supervisor *boss, const bool wanted[BACK_ENDS],
                             const char *cuda_folder)
{
    gpu_inventory inventory = {.on_bus = find_accelerators(""),
                               .visible = getenv("CUDA_VISIBLE_DEVICES")};
    for (size_t i = 0; i < BACK_ENDS; i++) {
        inventory.surveys[i] = wanted[i] ? survey(boss, back_end_names[i], cuda_folder) : NULL;
    }
    return inventory;
}
