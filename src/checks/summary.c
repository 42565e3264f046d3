#include "checks/summary.h"

#include "checks/readings.h"
#include "model/round_peak.h"
#include "stats/stats.h"
#include "util/alloc.h"
#include "util/json.h"

#include <math.h>
#include <stdlib.h>

typedef double round_figure(const run *whole, const result *of, const round_record *round);

static double value_in_round(const run *whole, const result *of, const round_record *round)
{
    (void)whole;
    (void)of;
    return round->value;
}

static double share_in_round(const run *whole, const result *of, const round_record *round)
{
    return round->value / peak_in_round(whole, of, round);
}

static estimate over_rounds(const run *whole, const result *of, round_figure *wanted,
                            double confidence)
{
    const size_t count = result_measured(of) ? of->round_count : 0;
    double *values = allocate(count, sizeof *values);
    for (size_t i = 0; i < count; i++) {
        values[i] = wanted(whole, of, &of->rounds[i]);
    }
    const estimate found = estimate_median(values, count, confidence);
    free(values);
    return found;
}

estimate result_estimate(const result *of, double confidence)
{
    return over_rounds(NULL, of, value_in_round, confidence);
}

estimate result_share_of_ceiling(const run *whole, const result *of, double confidence)
{
    return over_rounds(whole, of, share_in_round, confidence);
}

estimate result_reading_estimate(const result *of, const char *name, double confidence)
{
    double *values = allocate(of->round_count, sizeof *values);
    for (size_t i = 0; i < of->round_count; i++) {
        values[i] = member_figure(json_object_get(of->rounds[i].event, "telemetry"), name);
    }
    const estimate found = estimate_median(values, of->round_count, confidence);
    free(values);
    return found;
}

double result_reading(const result *of, const char *name)
{
    return result_reading_estimate(of, name, REPORTED_CONFIDENCE).value;
}

static void add_metrics(result *each)
{
    double peak_memory_bytes = NAN;
    double *setups = allocate(each->round_count, sizeof *setups);
    for (size_t i = 0; i < each->round_count; i++) {
        setups[i] = member_figure(each->rounds[i].event, "setup_seconds");
        peak_memory_bytes =
            fmax(peak_memory_bytes, member_figure(each->rounds[i].event, "peak_memory_bytes"));
    }
    const double operations = member_figure(each->description, "operations");
    if (!isnan(operations)) {
        json_object_set_new(each->metrics, "operations", json_real(operations));
        json_object_set_new(each->metrics, "gflops",
                            json_figure(each->figure.value * operations / each->work));
    }
    if (!isnan(result_reading(each, "clock"))) {
        json_object_set_new(each->metrics, "clock_mhz", json_real(result_reading(each, "clock")));
    }
    json_object_set_new(each->metrics, "samples", json_count((double)each->sample_count));
    json_object_set_new(each->metrics, "peak_memory_bytes", json_count(peak_memory_bytes));
    const struct {
        const char *key;
        double value;
    } figures[] = {
        {"setup_seconds", percentile(setups, each->round_count, 0.5)},
        {"cv", coefficient_of_variation(each->samples, each->sample_count)},
        {"p50_seconds", percentile(each->samples, each->sample_count, 0.50)},
        {"p95_seconds", percentile(each->samples, each->sample_count, 0.95)},
        {"p99_seconds", percentile(each->samples, each->sample_count, 0.99)},
    };
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        json_object_set_new(each->metrics, figures[i].key, json_figure(figures[i].value));
    }
    free(setups);
}

static void add_card_metrics(const run *whole, result *each)
{
    static const char *const keys[][2] = {
        {"clock_mhz", "clock"}, {"power_watts", "power"}, {"temperature_celsius", "temperature"}};
    for (size_t i = 0; card_readings(whole, result_device(each)) && i < COUNT_OF(keys); i++) {
        json_object_set_new(each->metrics, keys[i][0],
                            json_figure(sample_during(whole, each, keys[i][1])));
    }
    json_object_set(each->metrics, "link", json_object_get(each->description, "link"));
}

/* Each round of a pool has a round of one rank beside it, so their ratios are paired. */
static void add_scaling(result *each)
{
    double *alone = allocate(each->round_count, sizeof *alone);
    double *ratios = allocate(each->round_count, sizeof *ratios);
    for (size_t i = 0; i < each->round_count; i++) {
        alone[i] = member_figure(each->rounds[i].event, "alone");
        ratios[i] = each->rounds[i].value / alone[i];
    }
    const estimate found = estimate_median(ratios, each->round_count, REPORTED_CONFIDENCE);
    const double ranks = member_figure(json_object_get(each->description, "params"), "ranks");
    json_object_update_new(
        each->metrics,
        json_pack("{so so so so so}", "one_rank",
                  json_figure(percentile(alone, each->round_count, 0.5)), "speed_up",
                  json_figure(found.value), "speed_up_low", json_figure(found.low), "speed_up_high",
                  json_figure(found.high), "efficiency", json_figure(found.value / ranks)));
    free(ratios);
    free(alone);
}

static void add_joint_metrics(result *each)
{
    const double factor = member_figure(each->description, "bus_factor");
    if (!isnan(factor)) {
        json_object_update_new(
            each->metrics,
            json_pack("{so so so}", "algorithm_bandwidth", json_figure(each->figure.value / factor),
                      "min_seconds", json_figure(percentile(each->samples, each->sample_count, 0)),
                      "max_seconds",
                      json_figure(percentile(each->samples, each->sample_count, 1))));
    }
    if (json_object_get(each->metrics, "scaling")) {
        add_scaling(each);
    }
}

/* The parts of a codec's work that its rounds timed, each with its spread over the rounds. */
static void add_parts(result *each)
{
    static const char *const parts[] = {
        "encode_seconds",       "wire_seconds",         "decode_seconds",   "add_seconds",
        "alone_encode_seconds", "alone_decode_seconds", "alone_add_seconds"};
    double *seconds = allocate(each->round_count, sizeof *seconds);
    for (const char *const *part = parts; part < parts + COUNT_OF(parts); part++) {
        for (size_t i = 0; i < each->round_count; i++) {
            seconds[i] = member_figure(each->rounds[i].event, *part);
        }
        const estimate found = estimate_median(seconds, each->round_count, REPORTED_CONFIDENCE);
        const double cv =
            each->round_count > 1 ? coefficient_of_variation(seconds, each->round_count) : NAN;
        const double figures[] = {found.value, found.low, found.high, cv};
        const char *const endings[] = {"", "_low", "_high", "_cv"};
        for (size_t i = 0; !isnan(found.value) && i < COUNT_OF(endings); i++) {
            char *key = format_string("%s%s", *part, endings[i]);
            json_object_set_new(each->metrics, key, json_figure(figures[i]));
            free(key);
        }
    }
    json_object_set(each->metrics, "choice",
                    json_object_get(each->rounds[each->round_count - 1].event, "choice"));
    free(seconds);
}

void summarise(const run *whole, result *each)
{
    each->figure = result_estimate(each, REPORTED_CONFIDENCE);
    if (result_has_round_peaks(each)) {
        each->peak = over_rounds(whole, each, peak_in_round, REPORTED_CONFIDENCE).value;
        each->arithmetic = over_rounds(whole, each, arithmetic_in_round, REPORTED_CONFIDENCE).value;
        each->bandwidth = over_rounds(whole, each, bandwidth_in_round, REPORTED_CONFIDENCE).value;
        each->share = result_share_of_ceiling(whole, each, REPORTED_CONFIDENCE);
    } else {
        each->peak = member_figure(each->description, "peak");
        each->arithmetic = member_figure(each->description, "arithmetic");
        each->bandwidth = member_figure(each->description, "bandwidth");
        each->share = (estimate){each->figure.value / each->peak, each->figure.low / each->peak,
                                 each->figure.high / each->peak};
    }
    if (result_measured(each)) {
        add_metrics(each);
        add_card_metrics(whole, each);
        add_joint_metrics(each);
        add_parts(each);
    }
}
