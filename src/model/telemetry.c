#include "model/telemetry.h"

#include "util/alloc.h"
#include "util/json.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    const round_record *round;
} timed_entry;

static int by_time(const void *left, const void *right)
{
    const double a = ((const timed_entry *)left)->round->at_seconds;
    const double b = ((const timed_entry *)right)->round->at_seconds;
    return (a > b) - (a < b);
}

typedef struct {
    const char *name;
    const char *unit;
} signal_kind;

/* Adds a series for each signal that any of `samples` has. A sample has its "at". */
static void add_series(json_t *all, const run *whole, const char *device, const json_t *samples,
                       const signal_kind *signals)
{
    for (const signal_kind *each = signals; each->name; each++) {
        json_t *series = json_pack("{ss ss ss ss s[] s[]}", "host", run_host(whole), "device",
                                   device, "name", each->name, "unit", each->unit, "at", "values");
        for (size_t i = 0; i < json_array_size(samples); i++) {
            const json_t *sample = json_array_get(samples, i);
            if (!isnan(member_figure(sample, each->name) + member_figure(sample, "at"))) {
                json_array_append(json_object_get(series, "at"), json_object_get(sample, "at"));
                json_array_append(json_object_get(series, "values"),
                                  json_object_get(sample, each->name));
            }
        }
        if (json_array_size(json_object_get(series, "at")) > 0) {
            json_array_append(all, series);
        }
        json_decref(series);
    }
}

/* The CPU is read around each round. */
static json_t *cpu_samples(const run *whole)
{
    timed_entry *entries = NULL;
    size_t count = 0;
    for (size_t i = 0; i < whole->result_count; i++) {
        for (size_t j = 0; j < whole->results[i].round_count; j++) {
            entries = grow(entries, count, sizeof *entries);
            entries[count++].round = &whole->results[i].rounds[j];
        }
    }
    json_t *samples = json_array();
    if (entries) {
        qsort(entries, count, sizeof *entries, by_time);
    }
    for (size_t i = 0; i < count; i++) {
        json_t *sample = json_pack("{sf}", "at", entries[i].round->at_seconds);
        json_object_update(sample, json_object_get(entries[i].round->event, "telemetry"));
        json_array_append_new(samples, sample);
    }
    free(entries);
    return samples;
}

json_t *telemetry_series(const run *whole)
{
    static const signal_kind of_cpu[] = {{"run_queue_wait", "share"},
                                         {"sibling_busy", "share"},
                                         {"steal", "share"},
                                         {"throttled", "share"},
                                         {"thermal_throttle", "share"},
                                         {"clock", "MHz"},
                                         {"temperature", "°C"},
                                         {0}};
    static const signal_kind of_gpu[] = {{"clock", "MHz"},
                                         {"memory_clock", "MHz"},
                                         {"power", "W"},
                                         {"temperature", "°C"},
                                         {"pstate", "state"},
                                         {"utilisation", "%"},
                                         {"throttle_reasons", "bits"},
                                         {"pcie_generation", "generation"},
                                         {"pcie_width", "lanes"},
                                         {"processes", "count"},
                                         {0}};
    json_t *all = json_array();
    json_t *samples = cpu_samples(whole);
    add_series(all, whole, "cpu", samples, of_cpu);
    json_decref(samples);
    const char *device = NULL;
    json_t *readings = NULL;
    json_object_foreach (whole->readings, device, readings) {
        add_series(all, whole, device, json_object_get(readings, "samples"), of_gpu);
    }
    return all;
}
