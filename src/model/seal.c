/* From a judged run to what run.json holds. */
#include "model/run.h"

#include <math.h>
#include <stdlib.h>

/* The unit of each signal that becomes a series. Its name is its key in the sample's schema, whose
 * rows are in the order of the signals. */
static const char *const cpu_units[] = {"share", "share", "share", "share", "share", "MHz", "°C"};
static const char *const gpu_units[GPU_SIGNALS] = {"MHz", "MHz",  "W",          "°C",    "state",
                                                   "%",   "bits", "generation", "lanes", "count"};

/* Starts a series with no points. */
static telemetry_series *add_series(run *self, const char *device, const field *signal,
                                    const char *unit)
{
    telemetry_series *series = SCHEMA_ADD(telemetry_series, &self->telemetry);
    series->host = copy_string(run_host(self));
    series->device = copy_string(device);
    series->name = copy_string(signal->key);
    series->unit = copy_string(unit);
    series->values.whole = signal->flags & FIELD_WHOLE;
    return series;
}

static void add_point(telemetry_series *series, double at_seconds, double value)
{
    if (isfinite(at_seconds + value)) {
        *LIST_ADD(&series->at_seconds) = at_seconds;
        *LIST_ADD(&series->values) = value;
    }
}

static void drop_last_if_empty(run *self)
{
    telemetry_series *last = &self->telemetry.items[self->telemetry.count - 1];
    if (last->values.count == 0) {
        SCHEMA_FREE(telemetry_series, last);
        self->telemetry.count--;
    }
}

static int by_time(const void *left, const void *right)
{
    const double a = ((const round_record *)left)->at_seconds;
    const double b = ((const round_record *)right)->at_seconds;
    return (a > b) - (a < b);
}

/* The CPU is read around each round. What several ranks read is of no one host. */
static void add_cpu_telemetry(run *self)
{
    LIST(round_record) rounds = {0};
    LIST_START(&rounds);
    FOR_EACH (each, &self->results) {
        for (size_t i = 0; !each->description->distributed && i < each->rounds.count; i++) {
            *LIST_ADD(&rounds) = each->rounds.items[i];
        }
    }
    qsort(rounds.items, rounds.count, sizeof *rounds.items, by_time);
    for (size_t i = 0; i < COUNT_OF(cpu_units); i++) {
        telemetry_series *series =
            add_series(self, "cpu", &cpu_sample_schema.fields[i], cpu_units[i]);
        FOR_EACH (round, &rounds) {
            add_point(series, round->at_seconds, round->measured->telemetry.signals[i]);
        }
        drop_last_if_empty(self);
    }
    free(rounds.items);
}

static void add_gpu_telemetry(run *self, const gpu_history *gpu)
{
    for (size_t i = 0; i < GPU_SIGNALS; i++) {
        telemetry_series *series =
            add_series(self, gpu->device, &gpu_sample_schema.fields[i], gpu_units[i]);
        FOR_EACH (sample, &gpu->samples) {
            add_point(series, sample->at_seconds, sample->signals[i]);
        }
        drop_last_if_empty(self);
    }
}

static void seal_result(result *each)
{
    FOR_EACH_MUTABLE (round, &each->rounds) {
        SCHEMA_DELETE(measurement, round->measured);
        round->measured = NULL;
    }
    SCHEMA_DELETE(case_description, each->description);
    each->description = NULL;
    replace_string(&each->label, NULL);
    /* A saved run has no peak for it at all. */
    if (!isfinite(each->peak.value)) {
        SCHEMA_FREE(result_peak, &each->peak);
    }
}

void run_seal(run *self)
{
    if (!self->session) {
        return;
    }
    add_cpu_telemetry(self);
    FOR_EACH_MUTABLE (gpu, &self->health) {
        add_gpu_telemetry(self, gpu);
        SCHEMA_FREE_LIST(gpu_sample, &gpu->samples);
    }
    size_t kept = 0;
    FOR_EACH_MUTABLE (each, &self->results) {
        if (each->description->helper) {
            SCHEMA_FREE(result, each);
        } else {
            seal_result(each);
            self->results.items[kept++] = *each;
        }
    }
    self->results.count = kept;
    SCHEMA_DELETE(run_session, self->session);
    self->session = NULL;
}
