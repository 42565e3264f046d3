#include "runner/stages.h"

#include "checks/summary.h"
#include "cluster/distributed_executor.h"
#include "cluster/host_executor.h"
#include "exec/readings.h"
#include "runner/runner.h"
#include "util/clock.h"
#include "util/suspension.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double precise_share = 0.01;

/* The runner makes its own events, so they always apply. */
void record_event(runner *self, const event *happened)
{
    error ignored;
    run_apply(&self->measured, happened, &ignored);
    store_append(self->saved, happened);
}

static const executor *executor_of(const runner *self, size_t index)
{
    const executor *found = self->loop.executors;
    while (!found->takes || !found->takes(&self->execution.plan->cases[index])) {
        found++;
    }
    return found;
}

/* The case stays open for another round. Other executors repeat such a round themselves. */
static bool drops_suspended_round(runner *self, size_t index)
{
    size_t *spoilt = &self->execution.states[index].spoilt_rounds;
    const bool drops = case_is_distributed(&self->execution.plan->cases[index]) &&
                       count_suspensions() != self->loop.suspensions;
    *spoilt = drops ? *spoilt + 1 : 0;
    if (*spoilt > MOST_REPEATS) {
        task_reply *skip = reply_to_suspensions();
        accept_reply(&self->execution, index, skip);
        reply_free(skip);
    }
    return drops;
}

static void sink_round(runner *self, size_t index, const measurement *measured)
{
    if (drops_suspended_round(self, index)) {
        return;
    }
    const size_t pass = executor_of(self, index)->continuous
                            ? self->measured.results.items[index].rounds.count
                            : self->loop.pass;
    const double at_seconds = run_time(&self->execution, clock_seconds());
    record_event(self, &(event){.kind = EVENT_ROUND,
                                .index = index,
                                .round = {*measured, (int64_t)pass, at_seconds}});
}

/* The share of the run that is done, by its rounds or by its time, whichever is further. */
static double share_done(const runner *self)
{
    const stage_state *loop = &self->loop;
    const stage *current = &loop->current;
    const double elapsed = elapsed_seconds(&self->execution);
    const double passes = (double)(loop->pass - loop->first_pass) +
                          (double)loop->begun_rounds / fmax(1, (double)loop->due_rounds);
    const double by_rounds = passes / (double)current->until.rounds;
    if (current->parts == 0) {
        return fmax(by_rounds, elapsed / current->until.end_seconds);
    }
    return fmax(((double)current->part + by_rounds) / (double)current->parts,
                elapsed / self->settings->budget_seconds);
}

static void sink_progress(runner *self, size_t index, size_t rounds)
{
    if (self->loop.current.until.rounds > 0) {
        const result *each = &self->measured.results.items[index];
        const char *verb = tuning_of(&self->execution, index) ? "timing" : "tuning";
        char *activity =
            format_string("%s %s", each->traits.tests_answers ? "running" : verb, each->label);
        show_activity(self, share_done(self), activity);
        free(activity);
    }
    self->loop.begun_rounds += rounds;
    self->loop.suspensions = count_suspensions();
}

static bool sink_broken_off(const runner *self)
{
    return self->settings->rank ? group_broken(&self->settings->rank->team)
                                : supervisor_interrupted(self->execution.supervisor);
}

void show_activity(const runner *self, double share, const char *activity)
{
    progress_show(self->execution.supervisor->bar, share, activity);
}

/* Marks the open cases and their ceilings for the next pass. Returns the time that it will take. */
static double gather_pass(runner *self)
{
    stage_state *loop = &self->loop;
    const plan *cases = self->execution.plan;
    memcpy(loop->in_pass, loop->open, cases->count * sizeof *loop->open);
    for (size_t i = 0; i < cases->count; i++) {
        const size_t ceilings[] = {cases->cases[i].ceiling, cases->cases[i].read_ceiling};
        for (size_t j = 0; loop->open[i] && j < COUNT_OF(ceilings); j++) {
            if (ceilings[j] != NO_INDEX) {
                loop->in_pass[ceilings[j]] = case_is_ok(&self->execution, ceilings[j]);
            }
        }
    }
    double seconds = 0;
    loop->due_rounds = 0;
    for (size_t i = 0; i < cases->count; i++) {
        loop->due_rounds += loop->in_pass[i];
        seconds += loop->in_pass[i] ? self->execution.states[i].worker_seconds : 0;
    }
    return seconds;
}

stop_reason reason_to_stop(const result *each, const stop_rule *rule, double next_end_seconds)
{
    const size_t rounds = each->rounds.count;
    if (each->status != STATUS_OK) {
        return STOP_FAILURE;
    }
    if (rounds >= rule->rounds || (double)rounds >= each->description->most_rounds) {
        return STOP_ROUNDS;
    }
    /* A test of answers needs no interval, and one round of it may take minutes. */
    if (each->traits.tests_answers && rounds > 0 && rule->until_precise) {
        return STOP_ROUNDS;
    }
    const estimate found = result_estimate(each, REPORTED_CONFIDENCE);
    if (rule->until_precise && (found.high - found.low) / 2 < precise_share * found.value) {
        return STOP_PRECISION;
    }
    return next_end_seconds > rule->end_seconds && rounds >= rule->assured_rounds ? STOP_BUDGET
                                                                                  : STOP_NONE;
}

static void close_finished(runner *self)
{
    const double next_end_seconds = elapsed_seconds(&self->execution) + gather_pass(self);
    for (size_t i = 0; i < self->execution.plan->count; i++) {
        if (!self->loop.open[i]) {
            continue;
        }
        stop_reason why = reason_to_stop(&self->measured.results.items[i],
                                         &self->loop.current.until, next_end_seconds);
        why = why == STOP_NONE && out_of_time(&self->execution) ? STOP_BUDGET : why;
        if (why != STOP_NONE) {
            self->loop.open[i] = false;
            record_event(self, &(event){.kind = EVENT_STOP, .index = i, .stop = {why}});
        }
    }
}

/* Runs the waiting cases of one executor, and empties the list. */
static void run_waiting(runner *self, const executor *by, index_list *waiting, double seconds)
{
    if (waiting->count > 0) {
        by->run_rounds(by->self, &self->execution, waiting, seconds);
    }
    free(waiting->items);
    *waiting = (index_list){0};
}

/* One executor works at a time, since a GPU's worker keeps a core busy. */
void run_cases(runner *self, const index_list *cases, double round_seconds)
{
    const execution *shared = &self->execution;
    const executor *executors = self->loop.executors;
    index_list waiting[EXECUTORS] = {0};
    FOR_EACH (index, cases) {
        const executor *by = executor_of(self, *index);
        if (by->batches && case_is_ok(shared, *index)) {
            *LIST_ADD(&waiting[by - executors]) = *index;
        }
    }
    for (size_t i = 0;
         i < cases->count && !supervisor_interrupted(shared->supervisor) && !out_of_time(shared);
         i++) {
        const executor *by = executor_of(self, cases->items[i]);
        if (!by->batches) {
            by->run_rounds(by->self, &self->execution, &(index_list){&cases->items[i], 1},
                           round_seconds);
        } else if (self->loop.current.interleaved) {
            run_waiting(self, by, &waiting[by - executors], round_seconds);
        }
    }
    for (size_t i = 0; i < EXECUTORS; i++) {
        run_waiting(self, &executors[i], &waiting[i], round_seconds);
    }
}

bool run_pass(runner *self, double round_seconds)
{
    stage_state *loop = &self->loop;
    const execution *shared = &self->execution;
    if (broken_off(shared)) {
        return false;
    }
    if (loop->current.until.rounds > 0) {
        close_finished(self);
    }
    gather_pass(self);
    if (loop->due_rounds == 0) {
        return false;
    }
    const uint64_t seed = (uint64_t)shared->supervisor->settings.seed;
    index_list order = {plan_order(shared->plan, seed, loop->pass), 0};
    for (size_t i = 0; i < shared->plan->count; i++) {
        if (loop->in_pass[order.items[i]]) {
            order.items[order.count++] = order.items[i];
        }
    }
    loop->begun_rounds = 0;
    run_cases(self, &order, round_seconds);
    free(order.items);
    loop->pass++;
    return true;
}

/* Returns whether the case can have rounds in this stage. */
static bool prepare_case(runner *self, size_t index)
{
    execution *shared = &self->execution;
    const executor *by = executor_of(self, index);
    if (shared->plan->cases[index].skipped || broken_off(shared) || out_of_time(shared)) {
        return false;
    }
    report_progress(shared, index, 0);
    if (by->prepare) {
        by->prepare(by->self, shared, index);
    }
    return true;
}

void begin_stage(runner *self, const stage *wanted)
{
    stage_state *loop = &self->loop;
    loop->current = *wanted;
    loop->executors[OWN_EXECUTOR] = wanted->own ? *wanted->own : (executor){0};
    loop->first_pass = wanted->parts > 0 ? loop->pass : 0;
    loop->begun_rounds = 0;
    memset(loop->open, 0, self->execution.plan->count * sizeof *loop->open);
    FOR_EACH (index, &wanted->cases) {
        loop->open[*index] = !wanted->prepares || prepare_case(self, *index);
    }
}

static void close_executor(runner *self, executor *which)
{
    if (which->close) {
        which->close(which->self, &self->execution);
    }
    *which = (executor){0};
}

void end_stage(runner *self)
{
    close_executor(self, &self->loop.executors[OWN_EXECUTOR]);
    host_collectives_release(&self->loop.executors[HOST_COLLECTIVE_EXECUTOR]);
}

void run_stage(runner *self, const stage *wanted, double round_seconds)
{
    begin_stage(self, wanted);
    while (run_pass(self, round_seconds)) {
    }
    end_stage(self);
}

void stages_open(runner *self)
{
    const size_t count = self->execution.plan->count;
    self->execution.sink =
        (round_sink){self, sink_round, record_event, sink_progress, sink_broken_off};
    self->execution.states = allocate(count, sizeof(case_state));
    self->loop = (stage_state){
        .executors = {[CPU_EXECUTOR] = cpu_executor(),
                      [GPU_EXECUTOR] = gpu_executor(),
                      [HOST_COLLECTIVE_EXECUTOR] =
                          host_collective_executor(&self->loop.current.until.rounds),
                      [DISTRIBUTED_EXECUTOR] = distributed_executor(self->settings->rank)},
        .open = allocate(count, sizeof(bool)),
        .in_pass = allocate(count, sizeof(bool))};
    *self->execution.supervisor->bar = progress_start(self->settings->quiet);
}

void stages_close(runner *self)
{
    for (size_t i = 0; i < EXECUTORS; i++) {
        close_executor(self, &self->loop.executors[i]);
    }
    for (size_t i = 0; i < self->execution.plan->count; i++) {
        reply_free(self->execution.states[i].tuned);
    }
    progress_end(self->execution.supervisor->bar);
    free(self->execution.states);
    free(self->loop.open);
    free(self->loop.in_pass);
}
