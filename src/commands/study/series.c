#include "commands/study/view.h"

#include "commands/study/folder.h"
#include "report/figure_cells.h"
#include "util/text.h"

#include <stdlib.h>

static void add_size(const char *size, page *out)
{
    const scalar value = size_value(size);
    if (value.kind == SCALAR_INTEGER) {
        add_exact(scalar_number(value), out);
    } else {
        page_words(out, size);
    }
}

void measurement_rows(const void *item, page *out)
{
    static const column columns[] = {
        {"run", false},      {"matrix", false},   {"variant", false},
        {"replicate", true}, {"cycle", true},     {"size_bytes", false},
        {"time_us", true},   {"busbw_GBs", true}, {"in_place_time_us", true}};
    page_table(out, columns, COUNT_OF(columns));
    FOR_EACH (each, (const finished_runs *)item) {
        for (size_t i = 0; i < each->log.cycles.count; i++) {
            const cycle_list *cycles = &each->log.cycles.items[i];
            for (size_t j = 0; j < cycles->count; j++) {
                page_words(out, each->planned->name);
                page_words(out, each->planned->factor);
                page_words(out, each->planned->variant);
                add_exact((double)each->planned->replicate, out);
                add_exact((double)j + 1, out);
                add_size(each->log.sizes.names.items[i], out);
                for (size_t figure = 0; figure < CYCLE_FIGURES; figure++) {
                    add_exact(cycles->items[j].figures[figure], out);
                }
            }
        }
    }
}

/* A GPU is busy with any load at all. The CPU's threshold allows for the sampling itself. */
static bool is_busy(const study_sample *sample)
{
    return sample->reading.signals[GPU_UTILISATION] >= (text_is(sample->device, "cpu") ? 25 : 1);
}

/* These continue gpu_signal. */
enum { SIGNAL_STEAL = GPU_SIGNALS, SIGNAL_RUN_QUEUE_WAIT };

static double signal_of(const study_sample *sample, int signal)
{
    return signal == SIGNAL_STEAL            ? sample->steal
           : signal == SIGNAL_RUN_QUEUE_WAIT ? sample->run_queue_wait
                                             : sample->reading.signals[signal];
}

void sample_rows(const void *item, page *out)
{
    static const column columns[] = {{"run", false},
                                     {"device", false},
                                     {"at_seconds", true},
                                     {"busy", false},
                                     {"utilisation_percent", true},
                                     {"pstate", true},
                                     {"clock_mhz", true},
                                     {"temperature_celsius", true},
                                     {"power_watts", true},
                                     {"steal", true},
                                     {"run_queue_wait", true}};
    static const int signals[] = {GPU_UTILISATION,      GPU_PSTATE, GPU_CLOCK,
                                  GPU_TEMPERATURE,      GPU_POWER,  SIGNAL_STEAL,
                                  SIGNAL_RUN_QUEUE_WAIT};
    page_table(out, columns, COUNT_OF(columns));
    FOR_EACH (each, (const finished_runs *)item) {
        FOR_EACH (sample, &each->samples) {
            page_words(out, each->planned->name);
            page_words(out, sample->device);
            add_exact(sample->reading.at_seconds, out);
            page_words(out, is_busy(sample) ? "true" : "false");
            for (size_t i = 0; i < COUNT_OF(signals); i++) {
                add_exact(signal_of(sample, signals[i]), out);
            }
        }
    }
}

static void add_device_summary(const finished_run *of, const index_group *sampled, page *out)
{
    static const struct {
        int signal;
        double quantile;
    } figures[] = {
        {GPU_PSTATE, 1},      {GPU_CLOCK, 0}, {GPU_CLOCK, 0.5},    {GPU_CLOCK, 1},
        {GPU_TEMPERATURE, 1}, {GPU_POWER, 1}, {SIGNAL_STEAL, 0.5}, {SIGNAL_RUN_QUEUE_WAIT, 0.5}};
    index_list busy = {0};
    FOR_EACH (index, &sampled->members) {
        if (is_busy(&of->samples.items[*index])) {
            *LIST_ADD(&busy) = *index;
        }
    }
    page_words(out, of->planned->name);
    page_words(out, sampled->key);
    add_exact((double)sampled->members.count, out);
    add_exact((double)busy.count, out);
    double *values = allocate(busy.count, sizeof *values);
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        for (size_t j = 0; j < busy.count; j++) {
            values[j] = signal_of(&of->samples.items[busy.items[j]], figures[i].signal);
        }
        add_exact(percentile(values, busy.count, figures[i].quantile), out);
    }
    free(values);
    free(busy.items);
}

void sample_summary_rows(const void *item, page *out)
{
    static const column columns[] = {{"run", false},
                                     {"device", false},
                                     {"samples", true},
                                     {"busy_samples", true},
                                     {"worst_pstate", true},
                                     {"min_clock_mhz", true},
                                     {"median_clock_mhz", true},
                                     {"max_clock_mhz", true},
                                     {"max_temperature_celsius", true},
                                     {"max_power_watts", true},
                                     {"median_steal", true},
                                     {"median_run_queue_wait", true}};
    page_table(out, columns, COUNT_OF(columns));
    FOR_EACH (each, (const finished_runs *)item) {
        index_groups by_device = {0};
        for (size_t i = 0; i < each->samples.count; i++) {
            groups_add(&by_device, or_empty(each->samples.items[i].device), i);
        }
        FOR_EACH (sampled, &by_device) {
            add_device_summary(each, sampled, out);
        }
        groups_free(&by_device);
    }
}
