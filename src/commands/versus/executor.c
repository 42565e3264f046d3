#include "commands/versus/executor.h"

#include "commands/versus/hodu.h"
#include "commands/versus/matchups.h"
#include "exec/gpu_executor.h"
#include "util/json.h"

bool opens_heat(const plan *cases, size_t index)
{
    return cases->cases[index].entrant && cases->cases[index].heat == index;
}

size_t count_heats(const plan *cases)
{
    size_t count = 0;
    for (size_t i = 0; i < cases->count; i++) {
        count += opens_heat(cases, i);
    }
    return count;
}

static bool is_self_timed(const planned_case *which)
{
    return member_is(which->entrant, "protocol", "hodu");
}

/* Frameworks emulate a narrow type that the CPU lacks. The answer in fp32 then serves. */
static json_t *export_tensors(const driver *self, size_t heat)
{
    const planned_case *own = &self->cases->cases[heat];
    const result *so_far = &self->measured.results[heat];
    worker_task task = round_task(self, heat, 0);
    task.name = "export";
    if (so_far->status == STATUS_OK) {
        return supervisor_run(self->boss, &task);
    }
    if (so_far->status != STATUS_SKIPPED || own->site.card ||
        !(member_is(own->params, "dtype", "bf16") || member_is(own->params, "dtype", "fp16"))) {
        return failed_reply("skipped", so_far->reason);
    }
    json_t *wider = json_copy(own->params);
    json_object_set_new(wider, "dtype", json_string("fp32"));
    json_t *sheet =
        supervisor_run(self->boss, &(worker_task){"export", own, wider, .library = "onednn"});
    json_decref(wider);
    return sheet;
}

static json_t *start(driver *self, size_t index, json_t **sheet)
{
    const planned_case *which = &self->cases->cases[index];
    if (is_self_timed(which)) {
        return hodu_prepare(self->boss, which, self->outside_runs);
    }
    *sheet = *sheet ? *sheet : export_tensors(self, which->heat);
    if (!member_is(*sheet, "status", "ok")) {
        return json_pack("{ss so}", "status", "skipped", "reason",
                         json_sprintf("truepeak has no answer to check it against: %s",
                                      member_text(*sheet, "reason")));
    }
    return contender_start(&self->contenders[index], self->boss, which, *sheet);
}

json_t *begin_heat(driver *self, size_t heat)
{
    json_t *sheet = NULL;
    self->begun_in_pass = 0;
    for (size_t i = heat; i < self->cases->count && self->cases->cases[i].entrant &&
                          self->cases->cases[i].heat == heat;
         i++) {
        const planned_case *which = &self->cases->cases[i];
        if (which->skipped || broken_off(self) || out_of_time(self)) {
            continue;
        }
        show_progress(self, i);
        self->states[i].open = true;
        if (is_outside(which)) {
            json_t *reply = self->states[i].tuned = start(self, i, &sheet);
            if (take_reply(self, i, reply)) {
                emit(self, "tuned", i,
                     json_pack("{sO}", "metrics", json_object_get(reply, "metrics")));
            }
        } else if (which->site.card) {
            tune_on_gpu(self, i);
        } else {
            tune_on_cpu(self, i);
        }
    }
    return sheet;
}

void end_heat(driver *self)
{
    contenders_dismiss(self->contenders, self->cases->count);
}

void take_outside_turn(driver *self, size_t index, double seconds)
{
    const planned_case *which = &self->cases->cases[index];
    const size_t round = self->measured.results[index].round_count;
    contender *rival = &self->contenders[index];
    const double began_seconds = elapsed_seconds(self);
    show_progress(self, index);
    self->begun_in_pass++;
    json_t *reply = is_self_timed(which) ? hodu_round(self->boss, which, self->outside_runs, round)
                                         : contender_round(rival, round_seconds_of(which, seconds));
    if (which->site.card && rival->process) {
        json_object_set_new(
            reply, "gpu_memory_bytes",
            json_count(card_bytes_held(self, which->site.card, child_id(rival->process))));
    }
    self->states[index].worker_seconds = elapsed_seconds(self) - began_seconds;
    take_round(self, index, reply);
    json_decref(reply);
}
