#include "checks/cpu_speed.h"

#include "checks/contention.h"
#include "checks/findings.h"
#include "checks/summary.h"
#include "model/round_peak.h"
#include "stats/stats.h"
#include "util/alloc.h"
#include "util/json.h"

#include <math.h>
#include <stdlib.h>

/* Alone on its core, `peak` reaches over 95%. */
static const double shared_core_share = 0.75;

verdict clock_verdict(const result *each)
{
    const double floor_mhz = member_figure(each->description, "clock_floor_mhz");
    const estimate clock = result_reading_estimate(each, "clock", VERDICT_CONFIDENCE);
    if (isnan(floor_mhz) || isnan(clock.value) || !result_measured(each)) {
        return VERDICT_NONE;
    }
    if (clock.low >= floor_mhz) {
        return VERDICT_PASS;
    }
    return clock.high < floor_mhz ? VERDICT_FAIL : VERDICT_INCONCLUSIVE;
}

static void explain_clock(run *whole, const result *each, verdict found)
{
    const double clock_mhz = result_reading(each, "clock");
    const double floor_mhz = member_figure(each->description, "clock_floor_mhz");
    const double nominal_mhz = member_figure(each->description, "nominal_mhz");
    if (found == VERDICT_INCONCLUSIVE) {
        add_finding(
            whole, "cpu", "too-close", EFFECT_NO_VERDICT,
            "The clock is %.0f MHz in %s, and its rounds fall on both sides of the floor of "
            "%.0f MHz. Run again with more --rounds, and look at the cooling.",
            clock_mhz, each->label, floor_mhz);
        return;
    }
    char *nominal = isnan(nominal_mhz) ? format_string("%s", "")
                                       : format_string(", which is %.0f%% of its nominal %.0f MHz",
                                                       100 * clock_mhz / nominal_mhz, nominal_mhz);
    add_finding(whole, "cpu", "slow-clock", EFFECT_FAIL,
                "The CPU's clock is %.0f MHz in %s%s, against a floor of %.0f MHz. Look at the "
                "frequency governor, the firmware's power profile, the power supplies and the "
                "cooling.",
                clock_mhz, each->label, nominal, floor_mhz);
    free(nominal);
}

/* Other work does not lower the clock that is read, so contention excuses nothing here. */
static bool judge_clock(run *whole)
{
    const result *worst = NULL;
    verdict worst_verdict = VERDICT_NONE;
    for (result *each = whole->results; each < whole->results + whole->result_count; each++) {
        const verdict found = clock_verdict(each);
        /* With too few rounds, the figure's own finding says so. */
        if (found == VERDICT_NONE || isnan(each->figure.low)) {
            continue;
        }
        worsen(&each->verdict, found);
        if (found > worst_verdict ||
            (found == worst_verdict &&
             result_reading(each, "clock") < result_reading(worst, "clock"))) {
            worst = each;
            worst_verdict = found;
        }
    }
    if (worst) {
        add_scope(whole->judged, "the CPU's clock");
    }
    if (worst_verdict > VERDICT_PASS) {
        explain_clock(whole, worst, worst_verdict);
    }
    return worst != NULL;
}

static void note_shared_core(run *whole)
{
    result *worst = NULL;
    for (result *each = whole->results; each < whole->results + whole->result_count; each++) {
        if (result_flag(each, "virtual") && each->share.value < shared_core_share &&
            !is_contended(whole, each)) {
            each->warning = "shared-core";
            worst = worst && worst->share.value <= each->share.value ? worst : each;
        }
    }
    if (worst) {
        add_finding(whole, "cpu", "shared-core", EFFECT_WARN,
                    "%s does %.0f%% of the operations a cycle that its cores can. This is a "
                    "virtual machine, so its CPUs probably share cores with each other or with "
                    "other guests. For the full rate, ask the provider for dedicated cores.",
                    worst->label, 100 * worst->share.value);
    }
}

static void note_library_limits(run *whole)
{
    const result *unused = NULL;
    for (result *each = whole->results; each < whole->results + whole->result_count; each++) {
        if (result_measured(each) && member_string(each->metrics, "unit_unused")) {
            each->warning = "unit-unused";
            unused = unused ? unused : each;
        }
        if (result_measured(each) && library_thread_share(each) < 1) {
            const double threads =
                member_figure(json_object_get(each->description, "params"), "threads");
            add_finding(whole, "cpu", "library-threads", EFFECT_NOTE,
                        "%s ran on %.0f threads, the most that this OpenBLAS was built for, so it "
                        "is held to the peak of that many.",
                        each->label, threads * library_thread_share(each));
        }
    }
    if (unused) {
        add_finding(whole, "cpu", "unit-unused", EFFECT_WARN,
                    "%s understates the hardware, and is not judged: %s.", unused->label,
                    member_text(unused->metrics, "unit_unused"));
    }
}

bool judge_cpu_speed(run *whole)
{
    note_shared_core(whole);
    note_library_limits(whole);
    return judge_clock(whole);
}
