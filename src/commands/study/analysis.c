#include "commands/study/analysis.h"

#include "stats/tails.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>

static const double steady_cv = 0.05;
static const double least_effect = 0.01;
/* An effect must clear the range of identical runs by this many of the gaps between them, because
 * the range of a few runs says little about the next one. */
static const double clearance = 3;
static const double crowded_share = 0.2;

typedef LIST(const finished_run *) run_set;
typedef enum { ALL_CYCLES, FIRST_CYCLE, LATER_CYCLES } cycle_choice;

static number_list gather(const run_set *runs, const char *size, cycle_figure figure,
                          cycle_choice which)
{
    number_list found = {0};
    for (size_t i = 0; i < runs->count; i++) {
        const cycle_list *cycles = cycles_at(&runs->items[i]->log, size);
        for (size_t j = 0; j < cycles->count; j++) {
            if (which == ALL_CYCLES || (j == 0) == (which == FIRST_CYCLE)) {
                *LIST_ADD(&found) = cycles->items[j].figures[figure];
            }
        }
    }
    return found;
}

/* Frees the values. */
static double median_of(number_list values)
{
    const double middle = percentile(values.items, values.count, 0.5);
    free(values.items);
    return middle;
}

/* The lowest and the highest of the runs' median times. */
static estimate range_of(const run_set *runs, const char *size)
{
    estimate range = {NAN, NAN, NAN};
    for (size_t i = 0; i < runs->count; i++) {
        const double middle =
            median_of(gather(&(run_set){runs->items + i, 1}, size, CYCLE_TIME_US, ALL_CYCLES));
        range.low = fmin(range.low, middle);
        range.high = fmax(range.high, middle);
    }
    return range;
}

typedef struct {
    LIST(run_set) variants; /* by rank, so the reference is first */
    run_set identical;      /* all runs of the study that had the reference's command */
} factor_runs;

/* The range of the runs that had the reference's command. A factor with few such runs borrows the
 * spread of `most`, the largest such set. `value` is the factor by which an effect must clear it.
 */
static estimate identical_band(const run_set *identical, const run_set *most, const char *size,
                               double reference_us)
{
    const estimate widest = range_of(most, size);
    estimate band = range_of(identical, size);
    if (identical->count < most->count) {
        band.low = fmin(band.low, reference_us * widest.low / widest.high);
        band.high = fmax(band.high, reference_us * widest.high / widest.low);
    }
    const double gaps = (double)most->count - 1;
    band.value = pow(widest.high / widest.low, clearance / gaps);
    return gaps > 0 ? band : (estimate){NAN, NAN, NAN};
}

static study_effect effect_of(estimate own, estimate band, double ratio)
{
    if (own.low > band.high * band.value && ratio > 1 + least_effect) {
        return EFFECT_SLOWER;
    }
    return own.high < band.low / band.value && ratio < 1 - least_effect ? EFFECT_FASTER
                                                                        : EFFECT_NONE;
}

static double waiting_share(const run_set *runs)
{
    number_list found = {0};
    for (size_t i = 0; i < runs->count; i++) {
        FOR_EACH (sample, &runs->items[i]->samples) {
            *LIST_ADD(&found) = sample->run_queue_wait;
        }
    }
    return median_of(found);
}

static study_group summarise_group(const run_set *runs, const factor_runs *factor,
                                   const run_set *most_identical, const char *size)
{
    const run_set *reference = factor->variants.items;
    const number_list times = gather(runs, size, CYCLE_TIME_US, ALL_CYCLES);
    const number_list reference_times = gather(reference, size, CYCLE_TIME_US, ALL_CYCLES);
    const double middle = percentile(times.items, times.count, 0.5);
    const double cv = coefficient_of_variation(times.items, times.count);
    const double ratio = middle / percentile(reference_times.items, reference_times.count, 0.5);
    const double first_cycle = median_of(gather(runs, size, CYCLE_TIME_US, FIRST_CYCLE));
    const double later_cycles = median_of(gather(runs, size, CYCLE_TIME_US, LATER_CYCLES));
    const estimate band = identical_band(&factor->identical, most_identical, size, middle / ratio);
    const double waiting = waiting_share(runs);
    const study_group group = {
        .factor = copy_string(or_empty(runs->items[0]->planned->factor)),
        .variant = copy_string(or_empty(runs->items[0]->planned->variant)),
        .size = scalar_copy(size_value(size)),
        .samples = (double)times.count,
        .runs = (double)runs->count,
        .median_time_us = middle,
        .p95_time_us = supported_percentile(percentile(times.items, times.count, 0.95), 0.95,
                                            (double)times.count),
        .cycle_cv_percent = 100 * cv,
        .median_bus_bandwidth = median_of(gather(runs, size, CYCLE_BUS_BANDWIDTH, ALL_CYCLES)),
        .median_in_place_time_us = median_of(gather(runs, size, CYCLE_IN_PLACE_US, ALL_CYCLES)),
        .change_percent = 100 * (ratio - 1),
        .first_cycle_us = first_cycle,
        .later_cycles_us = later_cycles,
        .first_cycle_penalty_percent = 100 * (first_cycle / later_cycles - 1),
        .identical_low_percent = 100 * (band.low * ratio / middle - 1),
        .identical_high_percent = 100 * (band.high * ratio / middle - 1),
        .run_queue_wait = waiting,
        .effect =
            runs == reference ? EFFECT_REFERENCE : effect_of(range_of(runs, size), band, ratio),
        .exact =
            times.count > 1 && cv <= steady_cv &&
            coefficient_of_variation(reference_times.items, reference_times.count) <= steady_cv,
        .crowded = waiting > waiting_share(reference) + crowded_share,
    };
    free(reference_times.items);
    free(times.items);
    return group;
}

/* In a damaged design, a rank may be out of range or have no runs. */
static factor_runs sort_runs(const finished_runs *runs, const index_list *of_factor)
{
    factor_runs sorted = {0};
    (void)LIST_ADD(&sorted.variants);
    FOR_EACH (index, of_factor) {
        const finished_run *each = &runs->items[*index];
        const size_t rank = (size_t)each->planned->rank % runs->count;
        while (sorted.variants.count <= rank) {
            (void)LIST_ADD(&sorted.variants);
        }
        *LIST_ADD(&sorted.variants.items[rank]) = each;
    }
    const run_set *reference = sorted.variants.items;
    FOR_EACH (each, runs) {
        if (reference->count > 0 && text_is(each->command_key, reference->items[0]->command_key)) {
            *LIST_ADD(&sorted.identical) = each;
        }
    }
    return sorted;
}

static void factor_runs_free(factor_runs *self)
{
    FOR_EACH (each, &self->variants) {
        free((void *)each->items);
    }
    free(self->variants.items);
    free((void *)self->identical.items);
}

static study_group_list summarise_groups(const finished_runs *runs)
{
    index_groups by_factor = {0};
    for (size_t i = 0; i < runs->count; i++) {
        groups_add(&by_factor, or_empty(runs->items[i].planned->factor), i);
    }
    factor_runs *factors = allocate(by_factor.count, sizeof *factors);
    const run_set *most = &factors->identical;
    for (size_t i = 0; i < by_factor.count; i++) {
        factors[i] = sort_runs(runs, &by_factor.items[i].members);
        most = factors[i].identical.count > most->count ? &factors[i].identical : most;
    }
    study_group_list groups = {0};
    for (size_t i = 0; i < by_factor.count; i++) {
        FOR_EACH (own, &factors[i].variants) {
            const string_list *sizes = own->count > 0 ? &own->items[0]->log.sizes.names : NULL;
            for (size_t j = 0; sizes && j < sizes->count; j++) {
                *LIST_ADD(&groups) = summarise_group(own, &factors[i], most, sizes->items[j]);
            }
        }
    }
    for (size_t i = 0; i < by_factor.count; i++) {
        factor_runs_free(&factors[i]);
    }
    free(factors);
    groups_free(&by_factor);
    return groups;
}

study_summary summarise_study(const study_design *design, const finished_runs *runs)
{
    study_summary summary = {copy_string(design->subject), (double)runs->count,
                             string_list_copy(&design->notes), summarise_groups(runs)};
    summary.recommendations = recommend(&summary.groups, design);
    return summary;
}
