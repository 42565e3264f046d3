#include "commands/soak/checks.h"

#include "checks/findings.h"
#include "checks/readings.h"
#include "stats/stats.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>

/* A healthy card settles up to a tenth under its first speed. A CPU loses its turbo, and in a guest
 * shares its cores. A collective also waits on whatever else uses the network. */
static const double gpu_sag = 0.15;
static const double cpu_sag = 0.25;
static const double collective_sag = 0.5;
static const double longest_stretch_seconds = 60;
/* A guest's cores can halve for a few seconds, which is a whole stretch of a short soak. */
static const double shortest_sag_seconds = 10;
static const double stolen_share = 0.1;

enum { LEAST_STRETCH_ROUNDS = 5, STRETCHES_IN_A_SOAK = 10 };

typedef struct {
    size_t first, count; /* rounds */
    double usual;        /* before it */
    double share;        /* of that, which three quarters of its rounds stay under */
} stretch;

bool run_is_soak(const run *whole)
{
    return json_object_get(whole->manifest, "soak_seconds") != NULL;
}

/* The usual speed is the highest that the median of all rounds so far has been, so that a slow
 * decline counts too. */
static stretch worst_stretch(const result *each, const double *values)
{
    const size_t total = each->round_count;
    const double round_seconds =
        (each->rounds[total - 1].at_seconds - each->rounds[0].at_seconds) / (double)total;
    const size_t count =
        (size_t)fmax(LEAST_STRETCH_ROUNDS, fmin((double)total / STRETCHES_IN_A_SOAK,
                                                longest_stretch_seconds / round_seconds));
    stretch worst = {.share = NAN};
    double usual = 0;
    for (size_t first = count; first + count <= total; first++) {
        usual = fmax(usual, percentile(values, first, 0.5));
        const double share = percentile(values + first, count, 0.75) / usual;
        if (!(share >= worst.share)) {
            worst = (stretch){first, count, usual, share};
        }
    }
    return worst;
}

static double mean_reading(const result *each, size_t first, size_t count, const char *name)
{
    double sum = 0;
    for (size_t i = first; i < first + count; i++) {
        sum += member_figure(json_object_get(each->rounds[i].event, "telemetry"), name);
    }
    return sum / (double)count;
}

/* From the first to the last of its slow rounds, and those that adjoin them. */
static stretch slow_part(stretch worst, const double *values, size_t total, double limit)
{
    size_t first = worst.first;
    size_t end = worst.first + worst.count;
    while (first + 1 < end && values[first] >= limit) {
        first++;
    }
    while (first + 1 < end && values[end - 1] >= limit) {
        end--;
    }
    while (first > 0 && values[first - 1] < limit) {
        first--;
    }
    while (end < total && values[end] < limit) {
        end++;
    }
    return (stretch){first, end - first};
}

static void report_sag(run *whole, result *each, stretch worst, const double *values, double limit)
{
    const stretch slow = slow_part(worst, values, each->round_count, limit);
    const double sunk = percentile(values + worst.first, worst.count, 0.5);
    const bool stolen = mean_reading(each, worst.first, worst.count, "steal") >= stolen_share;
    const bool crowded =
        mean_reading(each, worst.first, worst.count, "run_queue_wait") >= stolen_share;
    const double from_seconds = each->rounds[slow.first].at_seconds;
    const double to_seconds = each->rounds[slow.first + slow.count - 1].at_seconds;
    const bool brief = (to_seconds - from_seconds) < shortest_sag_seconds;
    char *named = result_flag(each, "joint") ? format_string("The all-reduce")
                                             : device_label(whole, result_device(each));
    add_finding(
        whole, result_device(each), "sag", stolen || brief ? EFFECT_NO_VERDICT : EFFECT_FAIL,
        "%s sagged by %.0f%%, from %s to %s %s, between %.0f and %.0f s into the run. %s", named,
        100 - 100 * sunk / worst.usual, figure_label(worst.usual).text, figure_label(sunk).text,
        member_text(each->description, "unit"), from_seconds, to_seconds,
        stolen    ? "The hypervisor took its CPUs meanwhile, so the hardware may be sound."
        : crowded ? "Another process had its cores meanwhile; stop that, and soak again."
        : brief   ? "That is too brief to blame the hardware; soak for longer."
                  : "Look at its clock, temperature and power at that time, and at the cooling.");
    worsen(&each->verdict, stolen || brief ? VERDICT_INCONCLUSIVE : VERDICT_FAIL);
    free(named);
}

/* Returns whether it had rounds enough. */
static bool judge_sag(run *whole, result *each)
{
    const double on_device = run_card(whole, result_device(each)) ? gpu_sag : cpu_sag;
    const double allowed = result_flag(each, "joint") ? collective_sag : on_device;
    double *values = allocate(each->round_count, sizeof *values);
    double calls = 0;
    for (size_t i = 0; i < each->round_count; i++) {
        values[i] = each->rounds[i].value;
        calls += member_figure(each->rounds[i].event, "calls");
    }
    const stretch worst = worst_stretch(each, values);
    json_object_update_new(
        each->metrics, json_pack("{so so}", "checked_calls",
                                 result_flag(each, "joint") ? json_count((double)each->round_count)
                                                            : json_count(calls),
                                 "lowest_sustained_share", json_figure(worst.share)));
    worsen(&each->verdict, isnan(worst.share) ? VERDICT_INCONCLUSIVE : VERDICT_PASS);
    if (worst.share < 1 - allowed) {
        report_sag(whole, each, worst, values, (1 - allowed) * worst.usual);
    }
    free(values);
    return !isnan(worst.share);
}

static void judge_heat(run *whole, result *each)
{
    const double share = mean_reading(each, 0, each->round_count, "thermal_throttle");
    if (share >= LASTING_SHARE) {
        add_finding(whole, result_device(each), "thermal-throttle", EFFECT_FAIL,
                    "The CPU was throttled for heat for %.0f%% of the soak. Check the fans, the "
                    "airflow and the heat sink.",
                    100 * share);
        each->verdict = VERDICT_FAIL;
    }
}

void judge_soak(run *whole)
{
    bool too_short = false;
    for (size_t i = 0; run_is_soak(whole) && i < whole->result_count; i++) {
        result *each = &whole->results[i];
        if (result_measured(each)) {
            too_short = !judge_sag(whole, each) || too_short;
            judge_heat(whole, each);
            add_scope(whole->judged, "speed over time");
        }
    }
    if (too_short && whole->complete) {
        add_finding(
            whole, "cpu", "too-few-rounds", EFFECT_NO_VERDICT,
            "The soak was too short to show a sag, which takes ten rounds. Raise --duration.");
    }
}
