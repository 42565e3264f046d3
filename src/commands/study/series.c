#include "commands/study/series.h"

#include "commands/study/analysis.h"
#include "stats/stats.h"
#include "util/alloc.h"
#include "util/json.h"

#include <stdlib.h>

static json_t *row_for(const json_t *of_run)
{
    return json_pack("{ss ss ss sI}", "run", member_text(of_run, "name"), "matrix",
                     member_text(of_run, "factor"), "variant", member_text(of_run, "variant"),
                     "replicate", (json_int_t)member_integer(of_run, "replicate"));
}

json_t *list_measurements(const json_t *design)
{
    const json_t *runs = json_object_get(design, "runs");
    json_t *rows = json_array();
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const char *size = NULL;
        json_t *cycles = NULL;
        json_object_foreach (json_object_get(json_array_get(runs, i), "cycles"), size, cycles) {
            for (size_t j = 0; j < json_array_size(cycles); j++) {
                json_t *row = row_for(json_array_get(runs, i));
                json_object_update(row, json_array_get(cycles, j));
                json_object_update_new(row, json_pack("{so sI sO?}", "size_bytes", size_value(size),
                                                      "cycle", (json_int_t)j + 1, "busbw_GBs",
                                                      json_object_get(row, "busbw")));
                json_array_append_new(rows, row);
            }
        }
    }
    return rows;
}

/* A GPU reports any kernel at all; a CPU has the sampling itself to do. */
static bool is_busy(const json_t *sample)
{
    return member_figure(sample, "utilisation") >= (member_is(sample, "device", "cpu") ? 25 : 1);
}

json_t *list_samples(const json_t *design)
{
    static const char *const renamed[][2] = {{"at", "at_seconds"},
                                             {"clock", "clock_mhz"},
                                             {"temperature", "temperature_celsius"},
                                             {"power", "power_watts"},
                                             {"utilisation", "utilisation_percent"}};
    const json_t *runs = json_object_get(design, "runs");
    json_t *rows = json_array();
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const json_t *samples = json_object_get(json_array_get(runs, i), "samples");
        for (size_t j = 0; j < json_array_size(samples); j++) {
            json_t *row = row_for(json_array_get(runs, i));
            json_object_update(row, json_array_get(samples, j));
            json_object_set_new(row, "busy", json_boolean(is_busy(row)));
            for (size_t k = 0; k < COUNT_OF(renamed); k++) {
                json_object_set(row, renamed[k][1], json_object_get(row, renamed[k][0]));
            }
            json_array_append_new(rows, row);
        }
    }
    return rows;
}

static json_t *summarise_device(const json_t *of_run, const char *sampled, const json_t *samples)
{
    static const struct {
        const char *key, *signal;
        double share;
    } figures[] = {{"worst_pstate", "pstate", 1},
                   {"min_clock_mhz", "clock", 0},
                   {"median_clock_mhz", "clock", 0.5},
                   {"max_clock_mhz", "clock", 1},
                   {"max_temperature_celsius", "temperature", 1},
                   {"max_power_watts", "power", 1},
                   {"median_steal", "steal", 0.5},
                   {"median_run_queue_wait", "run_queue_wait", 0.5}};
    json_t *row = row_for(of_run);
    double *values = allocate(json_array_size(samples), sizeof *values);
    size_t busy = 0;
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        busy = 0;
        for (size_t j = 0; j < json_array_size(samples); j++) {
            if (is_busy(json_array_get(samples, j))) {
                values[busy++] = member_figure(json_array_get(samples, j), figures[i].signal);
            }
        }
        json_object_set_new(row, figures[i].key,
                            json_figure(percentile(values, busy, figures[i].share)));
    }
    json_object_update_new(row, json_pack("{ss sI sI}", "device", sampled, "samples",
                                          (json_int_t)json_array_size(samples), "busy_samples",
                                          (json_int_t)busy));
    free(values);
    return row;
}

json_t *summarise_samples(const json_t *design)
{
    const json_t *runs = json_object_get(design, "runs");
    json_t *rows = json_array();
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const json_t *samples = json_object_get(json_array_get(runs, i), "samples");
        json_t *by_device = json_object();
        for (size_t j = 0; j < json_array_size(samples); j++) {
            json_t *each = json_array_get(samples, j);
            json_append_under(by_device, member_text(each, "device"), json_incref(each));
        }
        const char *sampled = NULL;
        json_t *own = NULL;
        json_object_foreach (by_device, sampled, own) {
            json_array_append_new(rows, summarise_device(json_array_get(runs, i), sampled, own));
        }
        json_decref(by_device);
    }
    return rows;
}
