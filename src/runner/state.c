#include "runner/state.h"

#include "exec/tuning.h"
#include "util/alloc.h"
#include "util/clock.h"
#include "util/json.h"

#include <math.h>
#include <stdlib.h>

/* Short bursts flatter a card that is at its power limit. */
static const double heated_round_seconds = 0.5;

double elapsed_seconds(const driver *self)
{
    return clock_seconds() - self->start_seconds;
}

/* The driver makes its events itself, so they always apply. */
void emit(driver *self, const char *kind, size_t index, json_t *body)
{
    json_t *event = json_pack("{ss}", "event", kind);
    if (index != NO_CASE) {
        json_object_set_new(event, "case", json_integer((json_int_t)index));
    }
    json_object_update_new(event, body);
    error ignored;
    run_apply(&self->measured, event, &ignored);
    store_append(self->saved, event);
    json_decref(event);
}

bool take_reply(driver *self, size_t index, json_t *reply)
{
    const bool ok = member_is(reply, "status", "ok");
    if (!ok && !broken_off(self)) {
        emit(self, "failure", index, json_incref(reply));
    }
    return ok;
}

/* The library that won on another NUMA node, for the same work; or NULL. */
static const char *library_of_other_node(const driver *self, const planned_case *which)
{
    const char *library = NULL;
    for (size_t i = 0; json_object_get(which->params, "numa") && !library && i < self->cases->count;
         i++) {
        const planned_case *other = &self->cases->cases[i];
        if (self->states[i].tuned && json_object_get(other->params, "numa")) {
            json_t *moved = json_copy(other->params);
            json_object_set(moved, "numa", json_object_get(which->params, "numa"));
            library = other->workload == which->workload && json_equal(moved, which->params)
                          ? member_string(self->states[i].tuned, "library")
                          : NULL;
            json_decref(moved);
        }
    }
    return library;
}

bool tune_on_cpu(driver *self, size_t index)
{
    const planned_case *which = &self->cases->cases[index];
    json_t *tuned = tune_case(self->boss, which, library_of_other_node(self, which));
    self->states[index].tuned = tuned;
    /* A race that was interrupted has libraries in it that were never tried. */
    if (supervisor_interrupted(self->boss) || !take_reply(self, index, tuned)) {
        return false;
    }
    emit(self, "tuned", index, json_pack("{sO}", "metrics", json_object_get(tuned, "metrics")));
    return true;
}

bool broken_off(const driver *self)
{
    return self->settings->rank ? group_broken(&self->settings->rank->team)
                                : supervisor_interrupted(self->boss);
}

bool has_several_ranks(const driver *self)
{
    return self->settings->rank && self->settings->rank->team.size > 1;
}

bool out_of_time(const driver *self)
{
    return self->settings->strict_budget && elapsed_seconds(self) >= self->settings->budget_seconds;
}

double round_seconds_of(const planned_case *which, double usual_seconds)
{
    if (which->workload->brief_rounds) {
        return 0;
    }
    return form_at(which->workload, &which->site)->heats ? heated_round_seconds : usual_seconds;
}

worker_task round_task(const driver *self, size_t index, double seconds)
{
    const planned_case *which = &self->cases->cases[index];
    const json_t *tuned = self->states[index].tuned;
    const json_t *found_by_search = json_object_get(tuned, "params");
    return (worker_task){.name = "round",
                         .of = which,
                         .params = found_by_search ? found_by_search : which->params,
                         .library = member_string(tuned, "library"),
                         .choice = json_object_get(tuned, "choice"),
                         .seconds = seconds,
                         .expected_rate = member_figure(tuned, "value")};
}

void take_round(driver *self, size_t index, json_t *reply)
{
    if (take_reply(self, index, reply)) {
        json_t *body = json_copy(reply);
        json_object_del(body, "status");
        json_object_update_new(body, json_pack("{sI sf}", "pass", (json_int_t)self->pass, "at",
                                               round(1000 * elapsed_seconds(self)) / 1000));
        emit(self, "round", index, body);
    }
}

void show_progress(const driver *self, size_t index)
{
    size_t in_pass = 0;
    for (size_t i = 0; i < self->cases->count; i++) {
        in_pass += self->states[i].in_pass;
    }
    const double passes = (double)(self->pass - self->first_pass) +
                          (double)self->begun_in_pass / fmax(1, (double)in_pass);
    const double by_rounds =
        self->share_begun + self->share_of_look * passes / (double)self->rule.rounds;
    char *activity = format_string("%s %s", self->states[index].tuned ? "timing" : "tuning",
                                   self->measured.results[index].label);
    progress_show(
        &self->bar,
        fmax(by_rounds, elapsed_seconds(self) / (self->contenders ? self->settings->budget_seconds
                                                                  : self->rule.end_seconds)),
        elapsed_seconds(self), activity);
    free(activity);
}
