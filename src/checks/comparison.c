#include "checks/comparison.h"

#include "checks/judge.h"
#include "checks/shared_change.h"
#include "checks/summary.h"
#include "model/params.h"
#include "stats/change.h"
#include "util/names.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>

/* Each case's confidence is 99%, or more where that is needed for 95% over all cases together. */
static const double case_doubt = 0.01;
static const double whole_doubt = 0.05;

typedef LIST(const result *) result_pointers;

/* Results that were not skipped, in groups of the same case. */
typedef struct {
    name_set keys;
    LIST(result_pointers) groups; /* for each key */
} grouped_results;

/* The same for the same case on any host and on any device of one back end. */
static char *identity_of(const result *of)
{
    char *params = params_identity(&of->params);
    char *identity = format_string("%.*s %s %s %s", (int)strcspn(of->device, ":"), of->device,
                                   or_empty(of->workload), params, of->unit);
    free(params);
    return identity;
}

/* With `by_place`, a group is also of one host and device. With `workload`, others are left out. */
static grouped_results group_results(const run_list *runs, bool by_place, const char *workload)
{
    grouped_results found = {0};
    FOR_EACH (whole, runs) {
        FOR_EACH (each, &whole->results) {
            if (each->status == STATUS_SKIPPED ||
                (workload && !text_is(each->workload, workload))) {
                continue;
            }
            char *identity = identity_of(each);
            char *key = by_place ? format_string("%s %s %s", identity, each->host, each->device)
                                 : copy_string(identity);
            const size_t index = name_set_add(&found.keys, key);
            result_pointers *group =
                index < found.groups.count ? &found.groups.items[index] : LIST_ADD(&found.groups);
            *LIST_ADD(group) = each;
            free(key);
            free(identity);
        }
    }
    return found;
}

static void grouped_results_free(grouped_results *self)
{
    FOR_EACH (group, &self->groups) {
        free((void *)group->items);
    }
    free(self->groups.items);
    name_set_free(&self->keys);
}

/* The results that are most like `like`. The same host counts for more than the same device. The
 * caller frees `items`. */
static result_pointers most_alike(const result_pointers *results, const result *like)
{
    result_pointers kept = {0};
    int best = 0;
    for (size_t i = 0; i < results->count; i++) {
        const result *each = results->items[i];
        const int likeness =
            2 * text_is(each->host, like->host) + text_is(each->device, like->device);
        if (likeness > best) {
            best = likeness;
            kept.count = 0;
        }
        if (likeness == best) {
            *LIST_ADD(&kept) = each;
        }
    }
    return kept;
}

/* One side of a case, as speeds, so that more is better whatever the unit. */
typedef struct {
    number_list speeds;
    double slowest_run, fastest_run;
    bool contended, broken;
} side;

static double speed_of(const result *of, double value)
{
    return of->better == LOWER_IS_BETTER ? 1 / value : value;
}

static side gather_side(const result_pointers *results, size_t first_round)
{
    side found = {.slowest_run = NAN, .fastest_run = NAN};
    for (size_t i = 0; i < results->count; i++) {
        const result *each = results->items[i];
        for (size_t j = first_round; each->status == STATUS_OK && j < each->rounds.count; j++) {
            const double value = each->rounds.items[j].value;
            if (value > 1e-100 && value < 1e100) {
                *LIST_ADD(&found.speeds) = speed_of(each, value);
            }
        }
        found.slowest_run = fmin(found.slowest_run, speed_of(each, each->figure.value));
        found.fastest_run = fmax(found.fastest_run, speed_of(each, each->figure.value));
        found.contended = found.contended || has_metric(each, METRIC_CONTENDED);
        found.broken = found.broken || each->status != STATUS_OK;
    }
    return found;
}

static double speed_at(const side *of, double share)
{
    return percentile(of->speeds.items, of->speeds.count, share);
}

static double scatter_of(const side *of)
{
    return speed_at(of, 0.75) / speed_at(of, 0.25) - 1;
}

static estimate change_between(const side *before, const side *after, double confidence)
{
    return estimate_change(before->speeds.items, before->speeds.count, after->speeds.items,
                           after->speeds.count, confidence);
}

/* A side whose best round keeps up is not certainly slower, because noise mostly slows rounds. */
static bool keeps_up_at_best(const side *slow, const side *fast, double least_change)
{
    return speed_at(slow, 1) >= speed_at(fast, 0.75) * (1 - least_change / 2);
}

/* Why the outcome that the interval gives cannot be trusted, or NULL. */
static const char *doubt_about(const side *before, const side *after, estimate change,
                               case_outcome outcome, double least_change)
{
    if (after->broken || (before->broken && before->speeds.count == 0)) {
        return after->broken ? DOUBT_FAILED_AFTER : "it failed before";
    }
    if (isnan(change.low)) {
        return before->speeds.count + after->speeds.count == 0 ? DOUBT_NO_FIGURES
                                                               : "too few rounds";
    }
    if (outcome != OUTCOME_SLOWER && outcome != OUTCOME_FASTER) {
        return NULL;
    }
    const side *slow = outcome == OUTCOME_SLOWER ? after : before;
    const side *fast = outcome == OUTCOME_SLOWER ? before : after;
    if (slow->contended) {
        return "other work ran beside it";
    }
    if (keeps_up_at_best(slow, fast, least_change)) {
        return "the slower side's best round is as fast as the other side";
    }
    return slow->fastest_run >= fast->slowest_run ? "the runs within one side differ by as much"
                                                  : NULL;
}

static compared_case name_case(const result *of)
{
    compared_case named = SCHEMA_BLANK(compared_case);
    named.workload = copy_string(or_empty(of->workload));
    named.host = copy_string(of->host);
    named.device = copy_string(of->device);
    named.params = properties_copy(&of->params);
    named.unit = copy_string(of->unit);
    named.better = of->better;
    return named;
}

static void add_one_sided(compared_case_list *list, const result *of)
{
    compared_case *added = LIST_ADD(list);
    *added = name_case(of);
    omit_compared_figures(added);
}

static void compare_retest(compared_case *compared, const side *before,
                           const result_pointers *later)
{
    const double first = metric_number(later->items[0], METRIC_ROUNDS_BEFORE_RETEST);
    if (first >= 0 && first < 0x1p53) {
        const side retest = gather_side(later, (size_t)first);
        compared->retest_high = change_between(before, &retest, REPORTED_CONFIDENCE).high - 1;
        if (isnan(compared->retest_high)) {
            schema_write_null(&compared_case_schema, compared, "second_look_high");
        }
        free(retest.speeds.items);
    }
}

static compared_case compare_case(const result_pointers *earlier, const result_pointers *later,
                                  double least_change, double confidence)
{
    const result *first = later->items[0];
    const result_pointers alike = most_alike(earlier, first);
    const side before = gather_side(&alike, 0);
    const side after = gather_side(later, 0);
    const estimate change = change_between(&before, &after, confidence);
    const case_outcome outcome =
        (case_outcome)(1 + name_index(outcome_names + 1, name_difference(change, least_change)));
    compared_case compared = name_case(first);
    compared.before = speed_of(first, speed_at(&before, 0.5));
    compared.after = speed_of(first, speed_at(&after, 0.5));
    compared.before_rounds = (double)before.speeds.count;
    compared.after_rounds = (double)after.speeds.count;
    compared.change = change.value - 1;
    compared.low = change.low - 1;
    compared.high = change.high - 1;
    compared.doubt = copy_string(doubt_about(&before, &after, change, outcome, least_change));
    compared.outcome = compared.doubt ? OUTCOME_INCONCLUSIVE : outcome;
    compared.keeps_up_at_best = keeps_up_at_best(&after, &before, least_change);
    compared.scatter = fmax(scatter_of(&before), scatter_of(&after));
    compare_retest(&compared, &before, later);
    free((void *)alike.items);
    free(before.speeds.items);
    free(after.speeds.items);
    return compared;
}

/* With `workload`, only the baseline's results of that workload count. */
static run_comparison *compare_results(baseline against, const run_list *after,
                                       const char *workload)
{
    grouped_results earlier = group_results(against.before, false, workload);
    grouped_results later = group_results(after, true, NULL);
    bool *matched = allocate(earlier.groups.count, sizeof *matched);
    run_comparison *made = SCHEMA_NEW(run_comparison);
    made->least_change = against.least_change;
    made->confidence = 1 - fmin(case_doubt, whole_doubt / fmax(1, (double)later.groups.count));
    FOR_EACH (group, &later.groups) {
        char *identity = identity_of(group->items[0]);
        const size_t same = name_set_find(&earlier.keys, identity);
        if (same < earlier.groups.count) {
            matched[same] = true;
            *LIST_ADD(&made->cases) = compare_case(&earlier.groups.items[same], group,
                                                   against.least_change, made->confidence);
        } else {
            add_one_sided(&made->only_after, group->items[0]);
        }
        free(identity);
    }
    FOR_EACH (group, &earlier.groups) {
        if (!matched[group - earlier.groups.items]) {
            add_one_sided(&made->only_before, group->items[0]);
        }
    }
    doubt_shared_changes(&made->cases);
    free(matched);
    grouped_results_free(&later);
    grouped_results_free(&earlier);
    return made;
}

baseline_status compare_with_baseline(baseline against, const result *measured)
{
    if (!against.before) {
        return BASELINE_CLEAR;
    }
    result so_far = *measured;
    so_far.figure = result_estimate(measured, REPORTED_CONFIDENCE);
    const run_list after = {&(run){.results = {&so_far, 1}}, 1};
    run_comparison *made = compare_results(against, &after, measured->workload);
    baseline_status status = BASELINE_CLEAR;
    FOR_EACH (each, &made->cases) {
        if (each->outcome == OUTCOME_SLOWER) {
            status = BASELINE_SLOWER;
        } else if (seems_slower(each, against.least_change) ||
                   (each->change < -against.least_change && isfinite(each->high) &&
                    !each->keeps_up_at_best)) {
            status = BASELINE_SUSPECT;
        }
    }
    SCHEMA_DELETE(run_comparison, made);
    return status;
}

static void judge_comparison(run *into, baseline against, const run_list *after, bool needs_retest)
{
    run_comparison *made = compare_results(against, after, NULL);
    made->differences =
        manifest_differences(&against.before->items->manifest, &after->items->manifest);
    FOR_EACH_MUTABLE (each, &made->cases) {
        if (needs_retest && each->outcome == OUTCOME_SLOWER &&
            !(each->retest_high < -against.least_change)) {
            each->outcome = OUTCOME_INCONCLUSIVE;
            replace_string(&each->doubt, "a retest did not confirm it");
        }
    }
    SCHEMA_DELETE(run_comparison, into->comparison);
    into->comparison = made;
    judge(into, NEEDS_COMPARISON);
}

void judge_runs_compared(run *into, baseline against, const run_list *after)
{
    judge_comparison(into, against, after, false);
}

void judge_against_baseline(run *sealed, baseline against)
{
    judge_comparison(sealed, against, &(run_list){sealed, 1}, true);
}
