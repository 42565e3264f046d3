#include "checks/summary.h"

#include "checks/gpu_facts.h"
#include "model/round_peak.h"
#include "stats/tails.h"

#include <math.h>
#include <stdlib.h>

typedef double round_figure(const run *whole, const result *of, const round_record *round);

static double share_in_round(const run *whole, const result *of, const round_record *round)
{
    return round->value / peak_in_round(whole, of, round);
}

static estimate over_rounds(const run *whole, const result *of, round_figure *wanted,
                            double confidence)
{
    number_list values = {0};
    for (size_t i = 0; result_measured(of) && i < of->rounds.count; i++) {
        *LIST_ADD(&values) = wanted(whole, of, &of->rounds.items[i]);
    }
    return take_median(values, confidence);
}

estimate result_estimate(const result *of, double confidence)
{
    return take_median(result_measured(of) ? result_values(of, 0) : (number_list){0}, confidence);
}

estimate result_share_of_ceiling(const run *whole, const result *of, double confidence)
{
    return over_rounds(whole, of, share_in_round, confidence);
}

estimate result_signal(const result *of, cpu_signal signal, double confidence)
{
    number_list values = {0};
    FOR_EACH (round, &of->rounds) {
        *LIST_ADD(&values) = round->measured->telemetry.signals[signal];
    }
    return take_median(values, confidence);
}

double median_signal(const result *of, cpu_signal signal)
{
    return result_signal(of, signal, REPORTED_CONFIDENCE).value;
}

static void set_figure(result *each, const char *name, double value)
{
    property_set(&each->metrics, name, scalar_real(value));
}

static double tail_of(const number_list *samples, double share)
{
    return supported_percentile(percentile(samples->items, samples->count, share), share,
                                (double)samples->count);
}

static void add_call_metrics(result *each, const number_list *samples)
{
    double peak_memory_bytes = NAN;
    number_list setups = {0};
    FOR_EACH (round, &each->rounds) {
        *LIST_ADD(&setups) = round->measured->setup_seconds;
        peak_memory_bytes = fmax(peak_memory_bytes, round->measured->peak_memory_bytes);
    }
    const double operations = each->description->operations;
    if (!isnan(operations)) {
        set_figure(each, "operations", operations);
        set_figure(each, "gflops", each->figure.value * operations / each->description->work);
    }
    const double clock_mhz = median_signal(each, CPU_CLOCK);
    if (!isnan(clock_mhz)) {
        set_figure(each, "clock_mhz", clock_mhz);
    }
    property_set(&each->metrics, "samples", scalar_count((double)samples->count));
    property_set(&each->metrics, "peak_memory_bytes", scalar_count(peak_memory_bytes));
    set_figure(each, "setup_seconds", take_median(setups, REPORTED_CONFIDENCE).value);
    set_figure(each, "cv", coefficient_of_variation(samples->items, samples->count));
    set_figure(each, "p50_seconds", percentile(samples->items, samples->count, 0.50));
    set_figure(each, "p95_seconds", tail_of(samples, 0.95));
    set_figure(each, "p99_seconds", tail_of(samples, 0.99));
}

static void add_decoder_metrics(result *each)
{
    const result_peak *peak = &each->peak;
    const bool decodes = property_is(&each->params, "phase", "decode");
    set_figure(each, decodes ? "token_seconds" : "first_token_seconds", each->seconds);
    if (peak->source == PEAK_ROOFLINE) {
        const bool by_memory = peak->bandwidth * peak->operations_a_byte < peak->arithmetic;
        property_set(&each->metrics, "limit", scalar_text(by_memory ? "memory" : "arithmetic"));
    }
}

static void add_gpu_metrics(const run *whole, result *each)
{
    const gpu_history *history = run_gpu_history(whole, each->device);
    if (history) {
        set_figure(each, "clock_mhz", sample_during(history, each, GPU_CLOCK));
        set_figure(each, "power_watts", sample_during(history, each, GPU_POWER));
        set_figure(each, "temperature_celsius", sample_during(history, each, GPU_TEMPERATURE));
    }
    if (each->description->wiring != WIRING_NONE) {
        set_metric(each, METRIC_LINK, scalar_text(link_wiring_names[each->description->wiring]));
    }
}

static void add_collective_metrics(result *each, const number_list *samples)
{
    set_figure(each, "algorithm_bandwidth", each->figure.value / each->description->bus_factor);
    set_figure(each, "min_seconds", percentile(samples->items, samples->count, 0));
    set_figure(each, "max_seconds", percentile(samples->items, samples->count, 1));
}

/* Each round of a pool also measures one rank alone, so the ratios are paired. */
static void add_scaling(result *each)
{
    number_list alone = {0};
    number_list ratios = {0};
    FOR_EACH (round, &each->rounds) {
        *LIST_ADD(&alone) = round->measured->one_rank;
        *LIST_ADD(&ratios) = round->value / round->measured->one_rank;
    }
    const estimate found = take_median(ratios, REPORTED_CONFIDENCE);
    set_figure(each, "one_rank", take_median(alone, REPORTED_CONFIDENCE).value);
    set_figure(each, "speed_up", found.value);
    set_figure(each, "speed_up_low", found.low);
    set_figure(each, "speed_up_high", found.high);
    set_figure(each, "efficiency", found.value / property_number(&each->params, "ranks"));
}

/* Adds each phase of a codec's work that the rounds timed, with its spread. */
static void add_codec_phases(result *each)
{
    static const char *const endings[] = {"", "_low", "_high", "_cv"};
    const size_t count = each->rounds.count;
    double *seconds = allocate(count, sizeof *seconds);
    for (size_t phase = 0; phase < CODEC_PHASES; phase++) {
        for (size_t i = 0; i < count; i++) {
            seconds[i] = each->rounds.items[i].measured->phase_seconds[phase];
        }
        const estimate found = estimate_median(seconds, count, REPORTED_CONFIDENCE);
        const double figures[] = {found.value, found.low, found.high,
                                  coefficient_of_variation(seconds, count)};
        for (size_t i = 0; !isnan(found.value) && i < COUNT_OF(endings); i++) {
            char *name = format_string("%s%s", codec_phase_names[phase], endings[i]);
            set_figure(each, name, figures[i]);
            free(name);
        }
    }
    const char *choice = each->rounds.items[count - 1].measured->choice;
    if (choice) {
        property_set(&each->metrics, "choice", scalar_text(choice));
    }
    free(seconds);
}

static void add_metrics(const run *whole, result *each)
{
    number_list samples = {0};
    FOR_EACH (round, &each->rounds) {
        FOR_EACH (sample, &round->measured->samples) {
            *LIST_ADD(&samples) = *sample;
        }
    }
    add_call_metrics(each, &samples);
    add_gpu_metrics(whole, each);
    if (each->traits.is_decoder) {
        add_decoder_metrics(each);
    }
    if (!isnan(each->description->bus_factor)) {
        add_collective_metrics(each, &samples);
    }
    if (has_metric(each, METRIC_SCALING)) {
        add_scaling(each);
    }
    add_codec_phases(each);
    free(samples.items);
}

static peak_source source_of_peak(const case_description *described)
{
    if (described->ceiling != NO_INDEX) {
        return described->read_ceiling != NO_INDEX ? PEAK_ROOFLINE : PEAK_MEASURED;
    }
    return described->peak_source != PEAK_UNKNOWN ? described->peak_source : PEAK_PROFILE;
}

static double median_of(const run *whole, const result *each, round_figure *wanted)
{
    return over_rounds(whole, each, wanted, REPORTED_CONFIDENCE).value;
}

static void set_peak(const run *whole, result *each)
{
    const case_description *described = each->description;
    const bool by_round = result_has_round_peaks(each);
    const double value = by_round ? median_of(whole, each, peak_in_round) : described->peak;
    if (isnan(value)) {
        return;
    }
    result_peak *peak = &each->peak;
    peak->value = value;
    peak->source = source_of_peak(described);
    replace_string(&peak->reference, described->peak_reference);
    peak->share = by_round ? result_share_of_ceiling(whole, each, REPORTED_CONFIDENCE)
                           : (estimate){each->figure.value / value, each->figure.low / value,
                                        each->figure.high / value};
    peak->operations_a_cycle = described->operations_a_cycle;
    if (peak->source == PEAK_ROOFLINE) {
        peak->arithmetic =
            by_round ? median_of(whole, each, arithmetic_in_round) : described->arithmetic;
        peak->bandwidth =
            by_round ? median_of(whole, each, bandwidth_in_round) : described->bandwidth;
        peak->operations_a_byte = described->operations_a_byte;
    }
}

static void set_round_ceilings(const run *whole, result *each)
{
    FOR_EACH_MUTABLE (round, &each->rounds) {
        round->ceiling = peak_in_round(whole, each, round);
        if (isnan(round->ceiling)) {
            schema_write_null(&round_record_schema, round, "ceiling");
        }
    }
}

void summarise(const run *whole, result *each)
{
    const case_description *described = each->description;
    each->figure = result_estimate(each, REPORTED_CONFIDENCE);
    each->seconds = described->better == LOWER_IS_BETTER
                        ? 1e-6 * each->figure.value
                        : described->work / (1e9 * each->figure.value);
    each->verified = result_measured(each) && !has_metric(each, METRIC_SELF_TIMED);
    set_peak(whole, each);
    each->floor = isnan(described->floor_share) ? described->floor
                                                : described->floor_share * each->peak.value;
    replace_string(&each->floor_source, described->floor_source);
    if (result_has_round_peaks(each)) {
        set_round_ceilings(whole, each);
    }
    if (result_measured(each)) {
        add_metrics(whole, each);
    }
}
