/* Finds why a CPU is slow: a shared core, a library's limit, or its clock. Each cause gets one
 * finding, from the result that shows it best. */
#include "checks/check.h"
#include "checks/summary.h"
#include "model/round_peak.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>

/* Alone on its core, `peak` reaches over 95%. */
static const double shared_core_share = 0.75;

static void check_shared_core(const evidence *known, check_output *out)
{
    const result *worst = NULL;
    FOR_EACH (each, &known->whole->results) {
        if (each->description->is_virtual && each->peak.share.value < shared_core_share &&
            !evidence_on(known, each)->contended) {
            mark_warning(out, each, FINDING_SHARED_CORE);
            worst = worst && worst->peak.share.value <= each->peak.share.value ? worst : each;
        }
    }
    if (worst) {
        add_finding(out, FINDING_SHARED_CORE, on_device("cpu"),
                    "%s does %.0f%% of the operations a cycle that its cores can. This is a "
                    "virtual machine, so its CPUs probably share cores with each other or with "
                    "other guests.",
                    worst->label, 100 * worst->peak.share.value);
        set_action(out, "For the full rate, ask the provider for dedicated cores.");
    }
}

/* A GPU's optional libraries are no part of its health, unless the case has a floor that counts. */
static bool warns_of_unused_unit(const evidence *known, const result *each)
{
    const case_description *described = each->description;
    return !run_gpu(known->whole, each->device) || !known->judges_speed ||
           (!described->advisory && !isnan(described->floor));
}

static void check_library_limits(const evidence *known, check_output *out)
{
    const result *unused = NULL;
    const result *warned = NULL;
    FOR_EACH (each, &known->whole->results) {
        if (result_measured(each) && metric_string(each, METRIC_UNIT_UNUSED)) {
            unused = unused ? unused : each;
            if (warns_of_unused_unit(known, each)) {
                mark_warning(out, each, FINDING_UNIT_UNUSED);
                warned = warned ? warned : each;
            }
        }
        if (result_measured(each) && library_thread_share(each) < 1) {
            add_finding(out, FINDING_LIBRARY_THREADS, on_device("cpu"),
                        "%s ran on %.0f threads, the most that this OpenBLAS was built for, so it "
                        "is judged against the peak of that many.",
                        each->label,
                        property_number(&each->params, "threads") * library_thread_share(each));
        }
    }
    unused = warned ? warned : unused;
    if (unused) {
        add_finding_as(out, FINDING_UNIT_UNUSED, warned ? SEVERITY_WARN : SEVERITY_INFO,
                       on_device(unused->device),
                       "%s understates the hardware, and is not judged: %s.", unused->label,
                       metric_string(unused, METRIC_UNIT_UNUSED));
        if (run_gpu(known->whole, unused->device)) {
            set_action(out, "Install the GPU's libraries that come with a recent PyTorch.");
        }
    }
}

static void report_clock(const result *each, verdict found, check_output *out)
{
    const double clock_mhz = median_signal(each, CPU_CLOCK);
    const double floor_mhz = each->description->clock_floor_mhz;
    const double nominal_mhz = each->description->nominal_mhz;
    if (found == VERDICT_INCONCLUSIVE) {
        add_finding(out, FINDING_TOO_CLOSE, on_device("cpu"),
                    "The clock is %.0f MHz in %s, and its rounds fall on both sides of the floor "
                    "of %.0f MHz.",
                    clock_mhz, each->label, floor_mhz);
        set_action(out, "Run again with more --rounds, and check the cooling.");
        return;
    }
    char *nominal = isnan(nominal_mhz) ? NULL
                                       : format_string(", which is %.0f%% of its nominal %.0f MHz",
                                                       100 * clock_mhz / nominal_mhz, nominal_mhz);
    add_finding(out, FINDING_SLOW_CLOCK, on_device("cpu"),
                "The CPU's clock is %.0f MHz in %s%s, against a floor of %.0f MHz.", clock_mhz,
                each->label, or_empty(nominal), floor_mhz);
    free(nominal);
}

/* Contention excuses nothing here, since other work does not lower the clock that is read. */
static void check_clock(const evidence *known, check_output *out)
{
    const result *worst = NULL;
    verdict worst_verdict = VERDICT_NONE;
    FOR_EACH (each, &known->whole->results) {
        const verdict found = evidence_on(known, each)->by_clock;
        /* The check of the floor reports a case with too few rounds. */
        if (found == VERDICT_NONE || isnan(each->figure.low)) {
            continue;
        }
        mark_verdict(out, each, found);
        if (!worst || found > worst_verdict ||
            (found == worst_verdict &&
             median_signal(each, CPU_CLOCK) < median_signal(worst, CPU_CLOCK))) {
            worst = each;
            worst_verdict = found;
        }
    }
    if (worst) {
        add_judged(out, "the CPU's clock");
        out->speed_judged = true;
    }
    if (worst_verdict > VERDICT_PASS) {
        report_clock(worst, worst_verdict, out);
    }
}

const check shared_core_check = {.of_run = check_shared_core, .needs = NEEDS_ROUNDS};
const check library_limit_check = {.of_run = check_library_limits, .needs = NEEDS_ROUNDS};
const check clock_check = {.of_run = check_clock, .needs = NEEDS_ROUNDS};
