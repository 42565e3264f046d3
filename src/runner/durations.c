#include "runner/durations.h"

#include <math.h>
#include <stdlib.h>

/* Long rounds spread the cost of starting a worker and filling its memory. */
static const double longest_round_seconds = 10;

/* One entry's cases on the CPU, or those on GPUs. The two take turns, so each has its own time. */
typedef struct {
    index_list cases;
    double seconds;
} timed_group;

typedef LIST(timed_group) timed_group_list;

static void add_entry(const plan *cases, size_t entry, timed_group_list *groups)
{
    index_list by_kind[DEVICE_KINDS] = {0};
    double seconds = 0;
    for (size_t i = 0; i < cases->count; i++) {
        const planned_case *each = &cases->cases[i];
        if (each->rules.timed_entry == entry && !each->helper && !each->skipped) {
            *LIST_ADD(&by_kind[each->site.gpu ? DEVICE_GPU : DEVICE_CPU]) = i;
            seconds = each->rules.duration_seconds;
        }
    }
    const bool on_both = by_kind[DEVICE_CPU].count > 0 && by_kind[DEVICE_GPU].count > 0;
    /* One pass over a large host's memory may outlast the budget, so the GPUs go first. */
    const index_list in_order[] = {by_kind[DEVICE_GPU], by_kind[DEVICE_CPU]};
    for (size_t i = 0; i < COUNT_OF(in_order); i++) {
        if (in_order[i].count > 0) {
            *LIST_ADD(groups) = (timed_group){in_order[i], on_both ? seconds / 2 : seconds};
        }
    }
}

static timed_group_list find_groups(const plan *cases)
{
    timed_group_list groups = {0};
    for (size_t entry = 1; entry <= cases->timed_entries; entry++) {
        add_entry(cases, entry, &groups);
    }
    return groups;
}

static void groups_release(timed_group_list *groups)
{
    FOR_EACH (each, groups) {
        free(each->cases.items);
    }
    free(groups->items);
}

double planned_duration_seconds(const plan *cases)
{
    timed_group_list groups = find_groups(cases);
    double seconds = 0;
    FOR_EACH (each, &groups) {
        seconds += each->seconds;
    }
    groups_release(&groups);
    return seconds;
}

void prolong_tests_of_answers(plan *cases, double seconds)
{
    cases->timed_entries++;
    for (size_t i = 0; i < cases->count; i++) {
        case_rules *rules = &cases->cases[i].rules;
        if (cases->cases[i].workload->traits.tests_answers && !rules->timed_entry &&
            !rules->most_rounds) {
            rules->timed_entry = cases->timed_entries;
            rules->duration_seconds = seconds;
        }
    }
}

static void run_group(runner *self, const index_list *cases, double seconds)
{
    const runner_settings *settings = self->settings;
    const planned_case *first = &self->execution.plan->cases[cases->items[0]];
    /* GPUs work at the same time, and the CPU's cases one after another. */
    const double turns = first->site.gpu ? 1 : (double)cases->count;
    const stop_rule until = {
        .rounds = settings->until_precise ? SIZE_MAX : settings->rounds,
        .end_seconds = elapsed_seconds(&self->execution) + seconds,
        .assured_rounds = first->workload->traits.tests_answers ? 1 : LEAST_ROUNDS_FOR_INTERVAL};
    run_stage(self, &(stage){*cases, until},
              fmin(longest_round_seconds, seconds / (turns * 2 * LEAST_ROUNDS_FOR_INTERVAL)));
}

void run_durations(runner *self, double end_seconds)
{
    double planned_seconds = planned_duration_seconds(self->execution.plan);
    timed_group_list groups = find_groups(self->execution.plan);
    FOR_EACH (each, &groups) {
        double left_seconds = fmax(0, end_seconds - elapsed_seconds(&self->execution));
        if (!self->settings->strict_budget) {
            left_seconds = fmax(left_seconds, planned_seconds);
        }
        progress_expect(self->execution.supervisor->bar, left_seconds);
        run_group(self, &each->cases, left_seconds * each->seconds / planned_seconds);
        planned_seconds -= each->seconds;
    }
    groups_release(&groups);
}
