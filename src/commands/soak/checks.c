#include "commands/soak/soak.h"

#include "checks/gpu_facts.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>

/* The shares of its speed that each may lose. A healthy GPU settles up to a tenth under its first
 * speed. A CPU loses its turbo, and in a virtual machine shares its cores. A collective also waits
 * on whatever else uses the network. */
static const double gpu_sag = 0.15;
static const double cpu_sag = 0.25;
static const double collective_sag = 0.5;

static const double longest_window_seconds = 60;
/* A shorter sag fails nothing: a virtual machine's cores can run at half speed for that long. */
static const double shortest_sag_seconds = 10;
static const double stolen_share = 0.1;

enum { LEAST_WINDOW_ROUNDS = 5, WINDOWS_IN_A_SOAK = 10 };

/* Consecutive rounds. */
typedef struct {
    size_t first, count;
    double usual; /* the speed before them */
    double share; /* of that speed, which three quarters of them stay under */
} window;

/* The usual speed is the highest that the median of all earlier rounds has been, so that a slow
 * decline counts too. */
static window worst_window(const result *each, const double *values)
{
    const round_record *rounds = each->rounds.items;
    const size_t total = each->rounds.count;
    const double round_seconds =
        (rounds[total - 1].at_seconds - rounds[0].at_seconds) / (double)total;
    const size_t count =
        (size_t)fmax(LEAST_WINDOW_ROUNDS, fmin((double)total / WINDOWS_IN_A_SOAK,
                                               longest_window_seconds / round_seconds));
    window worst = {.share = NAN};
    double usual = 0;
    for (size_t first = count; first + count <= total; first++) {
        usual = fmax(usual, percentile(values, first, 0.5));
        const double share = percentile(values + first, count, 0.75) / usual;
        if (!(share >= worst.share)) {
            worst = (window){first, count, usual, share};
        }
    }
    return worst;
}

static double mean_signal(const result *each, window over, cpu_signal signal)
{
    double sum = 0;
    for (size_t i = over.first; i < over.first + over.count; i++) {
        sum += each->rounds.items[i].measured->telemetry.signals[signal];
    }
    return sum / (double)over.count;
}

/* From the window's first slow round to its last, with the slow rounds that adjoin them. */
static window slow_part(window worst, const double *values, size_t total, double limit)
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
    return (window){first, end - first};
}

static void report_sag(const result *each, window worst, const double *values, double limit,
                       check_output *out)
{
    const window slow = slow_part(worst, values, each->rounds.count, limit);
    const double sunk = percentile(values + worst.first, worst.count, 0.5);
    const bool stolen = mean_signal(each, worst, CPU_STEAL) >= stolen_share;
    const bool crowded = mean_signal(each, worst, CPU_RUN_QUEUE_WAIT) >= stolen_share;
    const double from_seconds = each->rounds.items[slow.first].at_seconds;
    const double to_seconds = each->rounds.items[slow.first + slow.count - 1].at_seconds;
    const bool brief = (to_seconds - from_seconds) < shortest_sag_seconds;
    char *named = each->description->distributed ? copy_string("The all-reduce")
                                                 : device_label(out->whole, each->device);
    add_finding_as(
        out, FINDING_SAG, stolen || brief ? SEVERITY_NO_VERDICT : SEVERITY_FAIL,
        on_device(each->device),
        "%s sagged by %.0f%%, from %s to %s %s, between %.0f and %.0f s into the run. %s", named,
        100 - 100 * sunk / worst.usual, figure_label(worst.usual).text, figure_label(sunk).text,
        each->unit, from_seconds, to_seconds,
        stolen ? "The hypervisor gave its CPUs to other guests meanwhile, so the hardware may be "
                 "sound."
        : crowded ? "Another process used its cores meanwhile; stop that, and soak again."
        : brief   ? "That is too brief to blame the hardware; soak for longer."
                  : "Look at its clock, temperature and power at that time, and at the cooling.");
    mark_verdict(out, each, stolen || brief ? VERDICT_INCONCLUSIVE : VERDICT_FAIL);
    free(named);
}

/* A collective's answer is verified once a round, and a product's in every call. */
static double checked_calls(const result *each)
{
    double calls = 0;
    FOR_EACH (one, &each->rounds) {
        calls += each->description->distributed ? 1 : one->calls;
    }
    return calls;
}

/* Returns whether the result has enough rounds to show a sag. */
static bool check_sag(const result *each, check_output *out)
{
    const double for_device = run_gpu(out->whole, each->device) ? gpu_sag : cpu_sag;
    const double allowed = each->description->distributed ? collective_sag : for_device;
    const number_list values = result_values(each, 0);
    const window worst = worst_window(each, values.items);
    mark_metric(out, each, "checked_calls", scalar_count(checked_calls(each)));
    mark_metric(out, each, "lowest_sustained_share", scalar_real(worst.share));
    mark_verdict(out, each, isnan(worst.share) ? VERDICT_INCONCLUSIVE : VERDICT_PASS);
    if (worst.share < 1 - allowed) {
        report_sag(each, worst, values.items, (1 - allowed) * worst.usual, out);
    }
    free(values.items);
    return !isnan(worst.share);
}

static void check_throttling(const result *each, check_output *out)
{
    const double share = mean_signal(each, (window){0, each->rounds.count}, CPU_THERMAL_THROTTLE);
    if (share >= LASTING_THROTTLE_SHARE) {
        add_finding_as(out, FINDING_THERMAL_THROTTLE, SEVERITY_FAIL, on_device(each->device),
                       "The CPU was thermally throttled for %.0f%% of the soak. Check the fans, "
                       "the airflow and the heat sink.",
                       100 * share);
        mark_verdict(out, each, VERDICT_FAIL);
    }
}

static void check_soak(const evidence *known, check_output *out)
{
    bool too_short = false;
    FOR_EACH (each, &known->whole->results) {
        if (known->is_soak && result_measured(each)) {
            too_short = !check_sag(each, out) || too_short;
            check_throttling(each, out);
            add_judged(out, "speed over time");
        }
    }
    if (too_short && !known->whole->incomplete) {
        add_finding_as(
            out, FINDING_TOO_FEW_ROUNDS, SEVERITY_NO_VERDICT, on_device("cpu"),
            "The soak was too short to show a sag, which takes ten rounds. Raise --duration.");
    }
}

const check soak_check = {.of_run = check_soak, .needs = NEEDS_ROUNDS, .place = PLACE_AFTER_SPEED};
