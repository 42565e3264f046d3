/* The usual pacing, which measures suspects again before they are judged. checks/suspects.h and the
 * baseline say which results are suspects. */
#include "runner/retests.h"

#include "checks/network_floors.h"
#include "checks/suspects.h"
#include "cluster/clients.h"
#include "runner/durations.h"
#include "runner/node_runs.h"
#include "runner/nodes.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>

/* The rest of a check's budget is kept for the retests. */
static const double first_stage_share = 0.75;
/* Of a --budget, where the cases with a duration take the rest. */
static const double untimed_share = 0.2;
static const double retest_round_seconds = 0.1;

enum { RETEST_ROUNDS = 30 };

/* Adds the cases that may be slower than their baseline. */
static void add_slower_cases(const runner *self, suspect_list *suspects)
{
    const index_list slower = find_slower_results(self->settings->against, &self->measured);
    FOR_EACH (index, &slower) {
        *LIST_ADD(suspects) = (suspect){*index, SUSPECT_SLOWER, true};
    }
    free(slower.items);
}

static void mark_start_of_retest(runner *self, size_t index)
{
    const result *each = &self->measured.results.items[index];
    if (!has_metric(each, METRIC_ROUNDS_BEFORE_RETEST)) {
        property rounds = {metric_name(METRIC_ROUNDS_BEFORE_RETEST),
                           scalar_integer((int64_t)each->rounds.count)};
        report_metrics(&self->execution, index, &(properties){&rounds, 1});
    }
}

/* Runs one stage for the suspects, and frees their list. A link is retested only where it lags
 * other links or its floor, and not for being slower than its baseline. */
static void retest(runner *self, suspect_list suspects, stop_rule until)
{
    index_list cases = {0};
    FOR_EACH (each, &suspects) {
        if (each->retest_judged_apart) {
            mark_start_of_retest(self, each->result);
        }
        if (each->reason != SUSPECT_SLOWER ||
            !result_is_link(&self->measured.results.items[each->result])) {
            *LIST_ADD(&cases) = each->result;
        }
    }
    run_stage(self, &(stage){cases, until}, retest_round_seconds);
    free(cases.items);
    free(suspects.items);
}

void retest_cases(runner *self, double end_seconds)
{
    revise_network_floors(&self->measured);
    suspect_list suspects = find_suspects(&self->measured);
    add_slower_cases(self, &suspects);
    if (has_several_ranks(self)) {
        /* No link is blamed without a retest, so here the retest is short and ignores the time. */
        const size_t rounds = self->loop.pass + LEAST_ROUNDS_FOR_INTERVAL;
        retest(self, suspects, (stop_rule){rounds, end_seconds, .assured_rounds = rounds});
    } else {
        retest(self, suspects, (stop_rule){self->loop.pass + RETEST_ROUNDS, end_seconds});
    }
}

/* The hosts and results of the nodes' runs as one. It borrows them, and owns only the two arrays.
 */
static run borrow_fleet(const reply_list *nodes)
{
    run fleet = run_empty(find_workload_traits);
    FOR_EACH (reply, nodes) {
        for (size_t i = 0; reply->node && i < reply->node->manifest.hosts.count; i++) {
            *LIST_ADD(&fleet.manifest.hosts) = reply->node->manifest.hosts.items[i];
        }
        for (size_t i = 0; reply->node && i < reply->node->results.count; i++) {
            *LIST_ADD(&fleet.results) = reply->node->results.items[i];
        }
    }
    return fleet;
}

/* For each host, the labels of its suspects; NULL where no host has any. */
static string_list *label_suspects(const runner *self)
{
    const rank_table *table = &self->settings->rank->table;
    const run fleet = borrow_fleet(&self->nodes);
    const suspect_list suspects = find_suspects(&fleet);
    string_list *labels = suspects.count > 0 ? allocate(table->nodes.count, sizeof *labels) : NULL;
    name_set hosts = {0};
    FOR_EACH (each, &table->nodes) {
        name_set_add(&hosts, each->host);
    }
    for (size_t i = 0; labels && i < suspects.count; i++) {
        const result *lagging = &fleet.results.items[suspects.items[i].result];
        const size_t host = name_set_find(&hosts, lagging->host);
        if (host != NO_INDEX) {
            *LIST_ADD(&labels[host]) = result_label(lagging);
        }
    }
    name_set_free(&hosts);
    free(suspects.items);
    free(fleet.manifest.hosts.items);
    free(fleet.results.items);
    return labels;
}

/* Notes each figure of `retested` that has an interval in the same result of `own`. */
static void keep_retests(run *own, const run *retested)
{
    FOR_EACH (later, &retested->results) {
        if (isnan(later->figure.low)) {
            continue;
        }
        char *wanted = result_label(later);
        FOR_EACH_MUTABLE (first, &own->results) {
            char *name = result_label(first);
            if (text_is(name, wanted)) {
                property_encode(&first->metrics, metric_name(METRIC_RETEST), &estimate_schema,
                                &later->figure);
            }
            free(name);
        }
        free(wanted);
    }
}

/* Has each host retest its results that lag those of the other hosts. */
static void retest_nodes(runner *self)
{
    string_list *labels = label_suspects(self);
    if (!labels) {
        return;
    }
    reply_list again = ask_for_tests(self, labels);
    for (size_t i = 0; i < again.count; i++) {
        if (self->nodes.items[i].node && again.items[i].node) {
            keep_retests(self->nodes.items[i].node, again.items[i].node);
        }
        string_list_free(&labels[i]);
    }
    SCHEMA_FREE_LIST(task_reply, &again);
    free(labels);
}

/* As for a link, this ignores the time unless the budget is strict. */
static void retest_clients(runner *self)
{
    if (has_several_ranks(self) && self->settings->judges_speed) {
        measure_clients_alone(self->settings->rank, &self->execution);
    }
}

void pace_with_retests(runner *self)
{
    const runner_settings *settings = self->settings;
    const plan *cases = self->execution.plan;
    double began_seconds = 0;
    if (settings->node_budget_seconds > 0) {
        self->nodes = ask_for_tests(self, NULL);
        retest_nodes(self);
        if (abridges_nodes(self)) {
            keep_nodes(self->saved, &self->nodes);
        }
        began_seconds = elapsed_seconds(&self->execution);
    }
    /* A budget that the user gave is for the whole run, the nodes' own tests included. */
    double budget_seconds =
        settings->budget_seconds - (settings->strict_budget ? began_seconds : 0);
    const double duration_seconds = planned_duration_seconds(cases);
    double whole_seconds = budget_seconds + duration_seconds;
    if (settings->strict_budget && duration_seconds > 0) {
        whole_seconds = budget_seconds;
        budget_seconds *= untimed_share;
    }
    if (duration_seconds > 0 && isfinite(whole_seconds)) {
        progress_expect(self->execution.supervisor->bar, whole_seconds);
    }
    const double share = settings->judges_speed ? first_stage_share : 1;
    stage first = {.until = {.rounds = settings->rounds,
                             .until_precise = settings->until_precise,
                             .end_seconds = began_seconds + share * budget_seconds,
                             .assured_rounds = LEAST_ROUNDS_FOR_INTERVAL}};
    for (size_t i = 0; i < cases->count; i++) {
        if (!cases->cases[i].helper &&
            (!cases->cases[i].rules.timed_entry || cases->cases[i].skipped)) {
            *LIST_ADD(&first.cases) = i;
        }
    }
    run_stage(self, &first, USUAL_ROUND_SECONDS);
    free(first.cases.items);
    retest_cases(self, began_seconds + budget_seconds);
    retest_clients(self);
    run_durations(self, isfinite(whole_seconds) ? began_seconds + whole_seconds : 0);
    retest_clients(self);
}
