#include "commands/study/analysis.h"

#include "checks/findings.h"
#include "checks/records.h"
#include "commands/study/recommendations.h"
#include "stats/stats.h"
#include "util/alloc.h"
#include "util/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double steady_cv = 0.05;
static const double least_effect = 0.01;
/* The range of a few runs says little of the next, so an effect must clear it by this much of it,
 * over the gaps between those runs. */
static const double clearance = 3;
static const double crowded_share = 0.2;

typedef struct {
    double *values;
    size_t count;
} series;

typedef enum { ALL_CYCLES, FIRST_CYCLE, LATER_CYCLES } cycle_choice;

static void add_cycles(series *into, const json_t *of_run, const char *size, const char *key,
                       cycle_choice which)
{
    const json_t *cycles = json_object_get(json_object_get(of_run, "cycles"), size);
    for (size_t i = 0; i < json_array_size(cycles); i++) {
        if (which == ALL_CYCLES || (i == 0) == (which == FIRST_CYCLE)) {
            into->values = grow(into->values, into->count, sizeof(double));
            into->values[into->count++] = member_figure(json_array_get(cycles, i), key);
        }
    }
}

static series gather(const json_t *runs, const char *size, const char *key, cycle_choice which)
{
    series found = {0};
    for (size_t i = 0; i < json_array_size(runs); i++) {
        add_cycles(&found, json_array_get(runs, i), size, key, which);
    }
    return found;
}

/* Frees the series. */
static double median_of(series of)
{
    const double middle = percentile(of.values, of.count, 0.5);
    free(of.values);
    return middle;
}

/* The lowest and the highest of the runs' median times. */
static estimate range_of(const json_t *runs, const char *size)
{
    estimate range = {NAN, NAN, NAN};
    for (size_t i = 0; i < json_array_size(runs); i++) {
        series own = {0};
        add_cycles(&own, json_array_get(runs, i), size, "time_us", ALL_CYCLES);
        const double middle = median_of(own);
        range.low = fmin(range.low, middle);
        range.high = fmax(range.high, middle);
    }
    return range;
}

typedef struct {
    const json_t *reference; /* the runs of the factor's first variant */
    const json_t *identical; /* all runs of the whole study that had the same command as those */
    const json_t *most_identical; /* the largest such set of any factor */
} yardstick;

/* Where runs with the reference's command lie. One that has few borrows the spread of the most. */
static estimate identical_band(yardstick by, const char *size, double reference_us)
{
    const estimate most = range_of(by.most_identical, size);
    estimate band = range_of(by.identical, size);
    if (json_array_size(by.identical) < json_array_size(by.most_identical)) {
        band.low = fmin(band.low, reference_us * most.low / most.high);
        band.high = fmax(band.high, reference_us * most.high / most.low);
    }
    const double gaps = (double)json_array_size(by.most_identical) - 1;
    band.value = pow(most.high / most.low, clearance / gaps);
    return gaps > 0 ? band : (estimate){NAN, NAN, NAN};
}

/* The band's `value` is the factor by which it has to be cleared. */
static const char *name_effect(estimate own, estimate band, double ratio)
{
    if (own.low > band.high * band.value && ratio > 1 + least_effect) {
        return "slower";
    }
    return own.high < band.low / band.value && ratio < 1 - least_effect ? "faster" : "none";
}

static double waiting_share(const json_t *runs)
{
    series found = {0};
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const json_t *samples = json_object_get(json_array_get(runs, i), "samples");
        for (size_t j = 0; j < json_array_size(samples); j++) {
            found.values = grow(found.values, found.count, sizeof(double));
            found.values[found.count++] =
                member_figure(json_array_get(samples, j), "run_queue_wait");
        }
    }
    return median_of(found);
}

json_t *size_value(const char *size)
{
    return *size && !size[strspn(size, "0123456789")] ? json_integer(strtoll(size, NULL, 10))
                                                      : json_text(size);
}

static json_t *summarise_group(const json_t *runs, yardstick by, const char *size)
{
    const json_t *first = json_array_get(runs, 0);
    const series times = gather(runs, size, "time_us", ALL_CYCLES);
    const series reference = gather(by.reference, size, "time_us", ALL_CYCLES);
    const double middle = percentile(times.values, times.count, 0.5);
    const double cv = coefficient_of_variation(times.values, times.count);
    const double ratio = middle / percentile(reference.values, reference.count, 0.5);
    const double first_cycle = median_of(gather(runs, size, "time_us", FIRST_CYCLE));
    const double later_cycles = median_of(gather(runs, size, "time_us", LATER_CYCLES));
    const estimate band = identical_band(by, size, middle / ratio);
    const double waiting = waiting_share(runs);
    const struct {
        const char *key;
        double value;
    } figures[] = {
        {"median_time_us", middle},
        {"p95_time_us", percentile(times.values, times.count, 0.95)},
        {"cycle_cv_percent", 100 * cv},
        {"median_busbw_GBs", median_of(gather(runs, size, "busbw", ALL_CYCLES))},
        {"median_in_place_time_us", median_of(gather(runs, size, "in_place_time_us", ALL_CYCLES))},
        {"relative_to_reference_percent", 100 * (ratio - 1)},
        {"first_cycle_median_us", first_cycle},
        {"steady_cycle_median_us", later_cycles},
        {"first_cycle_penalty_percent", 100 * (first_cycle / later_cycles - 1)},
        {"identical_low_percent", 100 * (band.low * ratio / middle - 1)},
        {"identical_high_percent", 100 * (band.high * ratio / middle - 1)},
        {"run_queue_wait", waiting},
    };
    json_t *group = json_pack(
        "{ss ss so sI sI ss sb}", "matrix", member_text(first, "factor"), "variant",
        member_text(first, "variant"), "size_bytes", size_value(size), "samples",
        (json_int_t)times.count, "runs", (json_int_t)json_array_size(runs), "effect",
        runs == by.reference ? "reference" : name_effect(range_of(runs, size), band, ratio),
        "exact",
        times.count > 1 && cv <= steady_cv &&
            coefficient_of_variation(reference.values, reference.count) <= steady_cv);
    json_object_set_new(group, "crowded",
                        json_boolean(waiting > waiting_share(by.reference) + crowded_share));
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        json_object_set_new(group, figures[i].key, json_figure(figures[i].value));
    }
    free(reference.values);
    free(times.values);
    return group;
}

/* By factor, a list with the runs of each variant, the reference first. */
static json_t *sort_runs(const json_t *runs)
{
    json_t *factors = json_object();
    for (size_t i = 0; i < json_array_size(runs); i++) {
        json_t *each = json_array_get(runs, i);
        const size_t rank = (size_t)member_integer(each, "rank") % json_array_size(runs);
        while (json_array_size(json_object_get(factors, member_text(each, "factor"))) <= rank) {
            json_append_under(factors, member_text(each, "factor"), json_array());
        }
        json_array_append(
            json_array_get(json_object_get(factors, member_text(each, "factor")), rank), each);
    }
    return factors;
}

static json_t *runs_like(const json_t *runs, const json_t *variants)
{
    const json_t *command =
        json_object_get(json_array_get(json_array_get(variants, 0), 0), "command");
    json_t *alike = json_array();
    for (size_t i = 0; i < json_array_size(runs); i++) {
        if (json_equal(json_object_get(json_array_get(runs, i), "command"), command)) {
            json_array_append(alike, json_array_get(runs, i));
        }
    }
    return alike;
}

static json_t *summarise_groups(const json_t *runs)
{
    json_t *factors = sort_runs(runs);
    json_t *identical = json_object();
    json_t *groups = json_array();
    const json_t *most = NULL;
    const char *name = NULL;
    json_t *variants = NULL;
    json_object_foreach (factors, name, variants) {
        json_t *alike = runs_like(runs, variants);
        most = json_array_size(alike) > json_array_size(most) ? alike : most;
        json_object_set_new(identical, name, alike);
    }
    json_object_foreach (factors, name, variants) {
        const yardstick by = {json_array_get(variants, 0), json_object_get(identical, name), most};
        for (size_t i = 0; i < json_array_size(variants); i++) {
            const json_t *own = json_array_get(variants, i);
            const char *size = NULL;
            json_t *unused = NULL;
            json_object_foreach (json_object_get(json_array_get(own, 0), "cycles"), size, unused) {
                json_array_append_new(groups, summarise_group(own, by, size));
            }
        }
    }
    json_decref(identical);
    json_decref(factors);
    return groups;
}

void judge_study(json_t *record, const json_t *design)
{
    const json_t *runs = json_object_get(design, "runs");
    json_t *groups = summarise_groups(runs);
    json_object_set_new(record, "study",
                        json_pack("{ss sI sO? so so}", "subject", member_text(design, "subject"),
                                  "runs", (json_int_t)json_array_size(runs), "notes",
                                  json_object_get(design, "notes"), "groups", groups,
                                  "recommendations", recommend(groups, runs)));
}

void fail_study(json_t *record, const error *problem)
{
    run judged = {.findings = json_array()};
    add_host_finding(&judged, ALL_HOSTS, "all", "bad-run", EFFECT_FAIL,
                     "%s. Nothing is summarised. Mend the cause, and run the same command with the "
                     "same --out: it "
                     "keeps the runs that were good.",
                     problem->message);
    take_findings(record, &judged);
}

void interrupt_study(json_t *record, size_t done, size_t count, const char *folder)
{
    run judged = {.findings = json_array()};
    add_host_finding(&judged, ALL_HOSTS, "all", "incomplete", EFFECT_NO_VERDICT,
                     "The study was stopped after %zu of its %zu runs. To resume, run the same "
                     "command with --out %s",
                     done, count, folder);
    json_object_set_new(record, "complete", json_false());
    take_findings(record, &judged);
}
