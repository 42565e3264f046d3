#include "runner/stages.h"

#include "checks/links.h"
#include "checks/summary.h"
#include "cluster/distributed_executor.h"
#include "commands/versus/executor.h"
#include "commands/versus/matchups.h"
#include "exec/gpu_executor.h"
#include "model/record.h"
#include "stats/stats.h"
#include "util/alloc.h"
#include "util/json.h"

#include <math.h>
#include <stdlib.h>

static const double round_seconds = 0.07;
static const double longer_round_seconds = 0.1;
/* The rest of a check's budget is kept for the second look. */
static const double first_look_share = 0.75;

/* A shared host's slow spells outlast 30 rounds, so a case that would fail is watched for longer.
 */
static const double longest_watch_seconds = 40;

enum { SECOND_LOOK_ROUNDS = 30, WATCH_STEP_ROUNDS = 10, MOST_WATCH_STEPS = 17 };

static void measure_on_cpu(driver *self, size_t index, double seconds)
{
    case_state *state = &self->states[index];
    show_progress(self, index);
    self->begun_in_pass++;
    if (!state->tuned && !tune_on_cpu(self, index)) {
        return;
    }
    const double began = elapsed_seconds(self);
    const worker_task task =
        round_task(self, index, round_seconds_of(&self->cases->cases[index], seconds));
    json_t *reply = supervisor_run(self->boss, &task);
    state->worker_seconds = elapsed_seconds(self) - began;
    take_round(self, index, reply);
    json_decref(reply);
}

/* A GPU's worker keeps a core busy, so the CPU is measured apart from them. */
static void run_pass(driver *self, double seconds)
{
    size_t *order = plan_order(self->cases, (uint64_t)self->boss->settings.seed, self->pass);
    bool gpus_done = false;
    self->begun_in_pass = 0;
    for (size_t i = 0;
         i < self->cases->count && !supervisor_interrupted(self->boss) && !out_of_time(self); i++) {
        const planned_case *which = &self->cases->cases[order[i]];
        if (!self->states[order[i]].in_pass) {
            continue;
        }
        if (is_outside(which)) {
            take_outside_turn(self, order[i], seconds);
        } else if (!which->site.card && !which->site.seats) {
            measure_on_cpu(self, order[i], seconds);
        } else if (which->entrant && !gpus_done) {
            run_gpu_pass(self, order, seconds);
            gpus_done = true;
        }
    }
    if (!gpus_done) {
        run_gpu_pass(self, order, seconds);
    }
    run_joint_pass(self, order, seconds);
    free(order);
    self->pass++;
}

/* Marks the open cases and their ceilings for the next pass. Returns how many there are, and adds
 * what they will take to `*seconds`. */
static size_t gather_pass(driver *self, double *seconds)
{
    for (size_t i = 0; i < self->cases->count; i++) {
        self->states[i].in_pass = self->states[i].open;
    }
    for (size_t i = 0; i < self->cases->count; i++) {
        const size_t ceilings[] = {self->cases->cases[i].ceiling,
                                   self->cases->cases[i].read_ceiling};
        for (size_t j = 0; self->states[i].open && j < COUNT_OF(ceilings); j++) {
            if (ceilings[j] != NO_CASE) {
                self->states[ceilings[j]].in_pass =
                    self->measured.results[ceilings[j]].status == STATUS_OK;
            }
        }
    }
    size_t count = 0;
    for (size_t i = 0; i < self->cases->count; i++) {
        count += self->states[i].in_pass;
        *seconds += self->states[i].in_pass ? self->states[i].worker_seconds : 0;
    }
    return count;
}

static void close_finished(driver *self)
{
    double next_end_seconds = elapsed_seconds(self);
    gather_pass(self, &next_end_seconds);
    for (size_t i = 0; i < self->cases->count; i++) {
        const char *why = self->states[i].open ? reason_to_stop(&self->measured.results[i],
                                                                &self->rule, next_end_seconds)
                                               : NULL;
        why = !why && self->states[i].open && out_of_time(self) ? "budget" : why;
        if (why) {
            self->states[i].open = false;
            emit(self, "stop", i, json_pack("{ss}", "why", why));
        }
    }
}

static void take_look(driver *self, look rule, double seconds)
{
    self->rule = rule;
    while (!broken_off(self)) {
        double unused = 0;
        close_finished(self);
        if (gather_pass(self, &unused) == 0) {
            return;
        }
        run_pass(self, seconds);
    }
}

/* The case against its baseline, or NULL. The caller owns it. */
static json_t *compare_so_far(const driver *self, size_t index)
{
    if (!self->settings->against.before || self->cases->cases[index].helper) {
        return NULL;
    }
    result each = self->measured.results[index];
    each.figure = result_estimate(&each, REPORTED_CONFIDENCE);
    json_t *record = json_pack("[{s[o]}]", "results", result_record(&self->measured, &each));
    json_t *comparison = compare_runs(self->settings->against, record);
    json_t *compared = json_incref(json_array_get(json_object_get(comparison, "cases"), 0));
    json_decref(comparison);
    json_decref(record);
    return compared;
}

static void open_suspects(driver *self)
{
    bool *suspect = allocate(self->cases->count, sizeof *suspect);
    bool *slowed = allocate(self->cases->count, sizeof *slowed);
    for (size_t i = 0; i < self->cases->count; i++) {
        json_t *compared = compare_so_far(self, i);
        slowed[i] = may_prove_slower(compared, self->settings->against.least_change);
        json_decref(compared);
        suspect[i] = slowed[i] || deserves_second_look(&self->measured, &self->measured.results[i]);
    }
    mark_suspect_links(&self->measured, suspect);
    for (size_t i = 0; i < self->cases->count; i++) {
        const result *each = &self->measured.results[i];
        self->states[i].open = suspect[i];
        if (slowed[i] || (suspect[i] && result_is_link(each))) {
            emit(self, "tuned", i,
                 json_pack("{s{sI}}", "metrics", "first_look_rounds",
                           (json_int_t)each->round_count));
        }
    }
    free(slowed);
    free(suspect);
}

static void watch_slower_cases(driver *self, double end_seconds)
{
    bool any = true;
    for (int step = 0; any && step < MOST_WATCH_STEPS && elapsed_seconds(self) < end_seconds;
         step++) {
        any = false;
        for (size_t i = 0; i < self->cases->count && !broken_off(self); i++) {
            json_t *compared = compare_so_far(self, i);
            self->states[i].open = member_is(compared, "outcome", "slower");
            any = any || self->states[i].open;
            json_decref(compared);
        }
        take_look(self,
                  (look){.rounds = self->pass + WATCH_STEP_ROUNDS, .end_seconds = end_seconds},
                  longer_round_seconds);
    }
}

void measure_all(driver *self)
{
    const driver_settings *settings = self->settings;
    /* A budget that the user gave is for the whole run, the nodes' own tests included. */
    const double began_seconds = settings->node_budget_seconds > 0 ? elapsed_seconds(self) : 0;
    const double budget_seconds =
        settings->budget_seconds - (settings->strict_budget ? began_seconds : 0);
    look rule = {.rounds = settings->rounds,
                 .until_precise = settings->until_precise,
                 .end_seconds = began_seconds +
                                budget_seconds * (settings->judges_speed ? first_look_share : 1),
                 .assured_rounds = LEAST_ROUNDS_FOR_INTERVAL};
    for (size_t i = 0; i < self->cases->count; i++) {
        self->states[i].open = !self->cases->cases[i].helper;
    }
    take_look(self, rule, round_seconds);

    rule = (look){.rounds = self->pass + SECOND_LOOK_ROUNDS,
                  .end_seconds = began_seconds + budget_seconds};
    /* No link is named unless it was measured again, so that look is certain, and short. */
    if (has_several_ranks(self)) {
        rule.rounds = rule.assured_rounds = self->pass + LEAST_ROUNDS_FOR_INTERVAL;
    }
    const double watch_end_seconds = elapsed_seconds(self) + longest_watch_seconds;
    open_suspects(self);
    take_look(self, rule, longer_round_seconds);
    if (!has_several_ranks(self)) {
        watch_slower_cases(self, fmin(rule.end_seconds, watch_end_seconds));
    }
}

/* One heat at a time, so that only its contenders are in memory. Ratios pair their rounds, so none
 * stops early for being precise. */
void race_all(driver *self)
{
    const size_t heats = count_heats(self->cases);
    self->contenders = allocate(self->cases->count, sizeof *self->contenders);
    self->outside_runs = json_object();
    self->share_of_look = 1 / (double)heats;
    for (size_t i = 0; i < self->cases->count && !broken_off(self) && !out_of_time(self); i++) {
        if (!opens_heat(self->cases, i)) {
            continue;
        }
        self->first_pass = self->pass;
        self->rule = (look){.rounds = self->settings->rounds,
                            .end_seconds = self->settings->budget_seconds *
                                           (self->share_begun + self->share_of_look),
                            .assured_rounds = LEAST_ROUNDS_FOR_INTERVAL};
        json_t *sheet = begin_heat(self, i);
        take_look(self, self->rule, round_seconds);
        end_heat(self);
        json_decref(sheet);
        self->share_begun += self->share_of_look;
    }
    json_decref(self->outside_runs);
    free(self->contenders);
}
