#include "exec/gpu_executor.h"

#include "commands/versus/matchups.h"
#include "exec/gpu_workers.h"
#include "exec/monitoring.h"
#include "util/alloc.h"
#include "util/json.h"

#include <math.h>
#include <stdlib.h>

static const double search_share_of_budget = 0.5;

enum { MOST_STRIKES = 2 };

typedef struct {
    driver *owner;
    worker_task *tasks;
    size_t count;
    json_t *kept;   /* the candidates, which the tasks point into */
    double seconds; /* of all the tasks together */
} batch;

static size_t case_of(const batch *self, size_t task)
{
    return (size_t)(self->tasks[task].of - self->owner->cases->cases);
}

static void add_task(batch *self, worker_task task)
{
    self->tasks = grow(self->tasks, self->count, sizeof task);
    self->tasks[self->count++] = task;
}

static bool is_due(const driver *self, size_t index)
{
    const case_site *site = &self->cases->cases[index].site;
    return site->card && !site->seats && self->states[index].in_pass &&
           !is_outside(&self->cases->cases[index]) &&
           self->measured.results[index].status == STATUS_OK;
}

static const json_t *given_up(const driver *self, const json_t *card)
{
    const char *name = member_text(card, "device");
    const bool lost =
        json_is_true(json_object_get(json_object_get(self->measured.readings, name), "lost"));
    return lost || json_object_size(json_object_get(self->strikes, name)) >= MOST_STRIKES ? card
                                                                                          : NULL;
}

static void count_strike(driver *self, const json_t *card, const char *occasion, bool broke)
{
    const char *name = member_text(card, "device");
    if (!broke || !json_object_get(self->strikes, name)) {
        json_object_set_new(self->strikes, name, json_object());
    }
    if (broke) {
        json_object_set_new(json_object_get(self->strikes, name), occasion, json_null());
    }
}

/* Every case of a card that is gone would otherwise wait out its own deadline. All the links to one
 * partner count once, since it may be the partner that is gone. */
static void count_strikes(driver *self, size_t index, const json_t *reply)
{
    const case_site *site = &self->cases->cases[index].site;
    const bool broke = member_is(reply, "status", "error") || member_is(reply, "status", "timeout");
    if (site->peer) {
        count_strike(self, site->card, member_text(site->peer, "device"), broke);
        count_strike(self, site->peer, member_text(site->card, "device"), broke);
    } else {
        count_strike(self, site->card, self->measured.results[index].label, broke);
    }
}

static bool begin_task(void *context, size_t task)
{
    const batch *self = context;
    driver *owner = self->owner;
    const size_t index = case_of(self, task);
    const case_site *site = &self->tasks[task].of->site;
    const json_t *silent = given_up(owner, site->card) ? site->card : given_up(owner, site->peer);
    const bool searching = !self->tasks[task].choice && owner->states[index].tuned;
    if (!is_due(owner, index) || out_of_time(owner) ||
        (searching &&
         elapsed_seconds(owner) > search_share_of_budget * owner->settings->budget_seconds)) {
        return false;
    }
    if (silent) {
        emit(owner, "failure", index,
             json_pack("{ss so sb}", "status", "skipped", "reason",
                       json_sprintf("%s had stopped answering", member_text(silent, "device")),
                       "abandoned", true));
        return false;
    }
    show_progress(owner, index);
    owner->begun_in_pass += self->tasks[task].choice != NULL;
    return true;
}

/* Two engines' rounds make no one figure, so the case starts again. */
static bool falls_back(driver *self, size_t index, const json_t *reply)
{
    case_state *state = &self->states[index];
    if (!member_string(reply, "fallback")) {
        return false;
    }
    state->fallback = format_string("%s", member_text(reply, "fallback"));
    json_decref(state->tuned);
    state->tuned = NULL;
    emit(self, "fallback", index, json_pack("{ss}", "reason", state->fallback));
    return true;
}

static void keep_if_best(case_state *state, const worker_task *task, json_t *reply)
{
    json_t *metrics = json_object_get(reply, "metrics");
    const case_site *site = &task->of->site;
    if (task->params != task->of->params) {
        json_t *tried = json_object_get(json_object_get(state->tuned, "metrics"), "sizes");
        json_object_set_new(metrics, "sizes", tried ? json_incref(tried) : json_object());
        json_object_set(json_object_get(metrics, "sizes"), member_text(task->params, "size"),
                        json_object_get(reply, "value"));
        json_object_set(metrics, "size", json_object_get(task->params, "size"));
        json_object_update_new(
            reply, json_pack("{sO sf}", "params", task->params, "work",
                             form_at(task->of->workload, site)->cost(task->params, site).work));
    }
    if (!(member_figure(reply, "value") <= member_figure(state->tuned, "value"))) {
        json_decref(state->tuned);
        state->tuned = json_incref(reply);
    }
}

static void finish_tuning(void *context, size_t task, json_t *reply, double seconds)
{
    (void)seconds;
    const batch *self = context;
    const size_t index = case_of(self, task);
    case_state *state = &self->owner->states[index];
    count_strikes(self->owner, index, reply);
    /* A later candidate that cannot run merely loses. */
    if ((state->tuned && member_is(reply, "status", "skipped")) ||
        falls_back(self->owner, index, reply)) {
        return;
    }
    if (take_reply(self->owner, index, reply)) {
        keep_if_best(state, &self->tasks[task], reply);
    }
}

static void add_tuning(batch *self, size_t index)
{
    const planned_case *which = &self->owner->cases->cases[index];
    const workload_form *form = form_at(which->workload, &which->site);
    json_t *candidates = form->candidates ? form->candidates(which->params, &which->site) : NULL;
    if (!candidates) {
        add_task(self, (worker_task){"tune", which, which->params,
                                     .fallback = self->owner->states[index].fallback});
        return;
    }
    for (size_t i = 0; i < json_array_size(candidates); i++) {
        add_task(self, (worker_task){"try", which, json_array_get(candidates, i)});
    }
    json_array_append_new(self->kept, candidates);
}

static void tune_due_cases(driver *owner, const size_t *order)
{
    batch self = {owner, .kept = json_array()};
    for (size_t i = 0; i < owner->cases->count; i++) {
        if (is_due(owner, order[i]) && !owner->states[order[i]].tuned) {
            add_tuning(&self, order[i]);
        }
    }
    crew_run(owner->boss, self.tasks, self.count,
             &(crew_listener){&self, begin_task, finish_tuning});
    for (size_t i = 0; i < self.count; i++) {
        const json_t *tuned = owner->states[case_of(&self, i)].tuned;
        if (tuned && (i == 0 || self.tasks[i].of != self.tasks[i - 1].of)) {
            emit(owner, "tuned", case_of(&self, i),
                 json_pack("{sO sO*}", "metrics", json_object_get(tuned, "metrics"), "work",
                           json_object_get(tuned, "work")));
        }
    }
    json_decref(self.kept);
    free(self.tasks);
}

static json_t *run_time(const driver *self, const json_t *clock_time)
{
    return json_real(round(1000 * (json_number_value(clock_time) - self->start_seconds)) / 1000);
}

static void finish_round(void *context, size_t task, json_t *reply, double seconds)
{
    batch *self = context;
    const size_t index = case_of(self, task);
    json_t *window = json_object_get(reply, "window");
    self->seconds += seconds;
    self->owner->states[index].worker_seconds = seconds;
    count_strikes(self->owner, index, reply);
    for (size_t i = 0; i < json_array_size(window); i++) {
        json_array_set_new(window, i, run_time(self->owner, json_array_get(window, i)));
    }
    if (!falls_back(self->owner, index, reply)) {
        take_round(self->owner, index, reply);
    }
}

static void time_due_cases(driver *owner, const size_t *order, double seconds)
{
    batch self = {owner};
    for (size_t i = 0; i < owner->cases->count; i++) {
        const planned_case *which = &owner->cases->cases[order[i]];
        if (is_due(owner, order[i]) && owner->states[order[i]].tuned) {
            add_task(&self, round_task(owner, order[i], round_seconds_of(which, seconds)));
        }
    }
    const double began_seconds = elapsed_seconds(owner);
    crew_run(owner->boss, self.tasks, self.count,
             &(crew_listener){&self, begin_task, finish_round});
    /* Rounds overlap, so each is charged its share of the time that passed. */
    for (size_t i = 0; i < self.count && self.seconds > 0; i++) {
        owner->states[case_of(&self, i)].worker_seconds *=
            (elapsed_seconds(owner) - began_seconds) / self.seconds;
    }
    free(self.tasks);
}

static void thin_out(json_t *reading, size_t most)
{
    const json_t *samples = json_object_get(reading, "samples");
    const size_t count = json_array_size(samples);
    json_t *kept = most > 0 && count > most ? json_array() : NULL;
    for (size_t i = 0; kept && i < most; i++) {
        json_array_append(kept, json_array_get(samples, (2 * i + 1) * count / (2 * most)));
    }
    json_object_set_new(reading, "samples", kept);
}

void take_readings(driver *self, bool sample)
{
    json_t *reply = self->measured.unwatched
                        ? NULL
                        : ask_watcher(self->boss, &self->watcher, self->cases->cards, sample);
    const json_t *readings = json_object_get(reply, "readings");
    for (size_t i = 0; i < json_array_size(readings); i++) {
        json_t *reading = json_array_get(readings, i);
        thin_out(reading, self->most_samples);
        const json_t *samples = json_object_get(reading, "samples");
        for (size_t j = 0; j < json_array_size(samples); j++) {
            json_t *each = json_array_get(samples, j);
            json_object_set_new(each, "at", run_time(self, json_object_get(each, "at")));
        }
        emit(self, "readings", NO_CASE, json_incref(reading));
    }
    if (reply && !readings && !supervisor_interrupted(self->boss)) {
        emit(self, "unwatched", NO_CASE, json_pack("{ss}", "reason", member_text(reply, "reason")));
    }
    json_decref(reply);
}

void run_gpu_pass(driver *self, const size_t *order, double seconds)
{
    bool any = false;
    for (size_t i = 0; i < self->cases->count; i++) {
        any = any || is_due(self, i);
    }
    if (!any || supervisor_interrupted(self->boss) || out_of_time(self)) {
        return;
    }
    take_readings(self, true);
    tune_due_cases(self, order);
    /* Again, for those whose outside engine has just been given up. */
    tune_due_cases(self, order);
    time_due_cases(self, order, seconds);
    take_readings(self, false);
}

void tune_on_gpu(driver *self, size_t index)
{
    size_t *order = plan_order(self->cases, 0, 0);
    take_readings(self, false);
    self->states[index].in_pass = true;
    tune_due_cases(self, order);
    free(order);
}

double card_bytes_held(driver *self, const json_t *card, int process)
{
    take_readings(self, false);
    const json_t *health = json_object_get(
        json_object_get(self->measured.readings, member_text(card, "device")), "after");
    const json_t *ids = json_object_get(health, "process_ids");
    for (size_t i = 0; i < json_array_size(ids); i++) {
        if (json_integer_value(json_array_get(ids, i)) == process) {
            return json_number_value(json_array_get(json_object_get(health, "process_bytes"), i));
        }
    }
    return NAN;
}
