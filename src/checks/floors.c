#include "checks/floors.h"

#include "checks/contention.h"
#include "checks/findings.h"
#include "checks/summary.h"
#include "model/round_peak.h"
#include "stats/stats.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>

verdict floor_verdict(const run *whole, const result *each)
{
    const double share = member_figure(each->description, "floor_share");
    const double floor = isnan(share) ? member_figure(each->description, "floor") : share;
    if (isnan(floor) || !result_measured(each) || member_string(each->metrics, "unit_unused")) {
        return VERDICT_NONE;
    }
    const estimate found = isnan(share) ? result_estimate(each, VERDICT_CONFIDENCE)
                                        : result_share_of_ceiling(whole, each, VERDICT_CONFIDENCE);
    /* For a time, the floor is the most that it may be. */
    if (result_is_latency(each) ? found.high <= floor : found.low >= floor) {
        return VERDICT_PASS;
    }
    return (result_is_latency(each) ? found.low > floor : found.high < floor)
               ? VERDICT_FAIL
               : VERDICT_INCONCLUSIVE;
}

/* "gemm ... gives 101.2 GFLOP/s with blis, 45% of the ceiling, against a floor of 135.0 (60%)". */
static char *describe_evidence(const result *each)
{
    const double share = member_figure(each->description, "floor_share");
    const char *library = member_string(each->metrics, "library_path");
    library = library ? library : member_string(each->metrics, "library");
    char *text = format_string(
        "%s gives %s %s%s%s", each->label, figure_label(each->figure.value).text,
        member_text(each->description, "unit"), library ? " with " : "", library ? library : "");
    if (isnan(share)) {
        append_string(&text, ", against a floor of %s", figure_label(each->floor).text);
    } else if (!isnan(each->share.value)) {
        append_string(
            &text, ", which is %.0f%% of %s, against a floor of %.0f%%", 100 * each->share.value,
            each->ceiling == NO_RESULT ? "the peak at its clock" : "the ceiling", 100 * share);
    }
    return text;
}

static const char *advice_when_slow(const result *each)
{
    if (result_flag(each, "joint")) {
        return "A collective goes at the pace of its slowest link or rank, so see to those first.";
    }
    if (member_string(json_object_get(each->description, "params"), "library")) {
        return "Try another build of that library, or compare with `truepeak run gemm`, which "
               "takes the fastest one.";
    }
    if (member_string(each->metrics, "library")) {
        return "That is the fastest library here, so look at memory speed, power limits and "
               "cooling.";
    }
    if (json_object_get(each->description, "operations_a_cycle")) {
        return result_flag(each, "virtual")
                   ? "That is less than half a core for each CPU. Ask the provider for another "
                     "host."
                   : "The cores do too little in each cycle. Look for a firmware setting that "
                     "narrows or throttles the vector units, and for work on the cores' other "
                     "threads.";
    }
    return member_is(each->description, "workload", "memory")
               ? "Check that every memory channel is filled and runs at its rated speed, and the "
                 "NUMA settings in the firmware."
               : "Check the frequency governor, power limits and cooling.";
}

static void explain_miss(run *whole, result *each, verdict found)
{
    char *evidence = describe_evidence(each);
    if (result_flag(each, "advisory")) {
        const bool blas = member_string(each->metrics, "library_path") != NULL;
        each->warning = blas ? "slow-blas" : "below-floor";
        add_finding(whole, result_device(each), each->warning, EFFECT_WARN, "%s. %s", evidence,
                    blas ? "Programs that use this BLAS will not get the machine's speed. Install "
                           "a recent OpenBLAS, and choose "
                           "it with update-alternatives."
                         : advice_when_slow(each));
    } else if (found == VERDICT_FAIL) {
        add_finding(whole, result_device(each), "below-floor", EFFECT_FAIL, "%s. %s", evidence,
                    advice_when_slow(each));
    } else if (result_has_round_peaks(each) && isnan(each->peak)) {
        add_finding(whole, result_device(each), "no-ceiling", EFFECT_NO_VERDICT,
                    "%s, but its ceiling was not measured, so it cannot be judged.", evidence);
    } else if (isnan(result_has_round_peaks(each) ? each->share.low : each->figure.low)) {
        add_finding(whole, result_device(each), "too-few-rounds", EFFECT_NO_VERDICT,
                    "%s, but a verdict needs six rounds. Allow more with --rounds or --budget.",
                    evidence);
    } else {
        add_finding(whole, result_device(each), "too-close", EFFECT_NO_VERDICT,
                    "%s, and its rounds fall on both sides of the floor. Run again on a quieter "
                    "machine, or with more --rounds.",
                    evidence);
    }
    free(evidence);
}

bool judge_floor(run *whole, result *each)
{
    const double share = member_figure(each->description, "floor_share");
    const verdict found = floor_verdict(whole, each);
    const bool advisory = result_flag(each, "advisory");
    each->floor = isnan(share) ? member_figure(each->description, "floor") : share * each->peak;
    if (each->ceiling != NO_RESULT && each->share.low > 1.05 &&
        !json_object_get(each->description, "operations") &&
        !json_object_get(each->description, "peak_reference") && !is_contended(whole, each)) {
        add_finding(whole, result_device(each), "over-peak", EFFECT_NOTE,
                    "%s reaches %.0f%% of the ceiling, so its library uses instructions that "
                    "`peak` did not: a matrix unit, "
                    "or a set that --isa cannot cap. The share says little here.",
                    each->label, 100 * each->share.value);
    }
    if (result_flag(each, "lacks_peak") && result_measured(each) && !advisory) {
        each->verdict = VERDICT_INCONCLUSIVE;
        add_finding(whole, result_device(each), "no-ceiling", EFFECT_NO_VERDICT,
                    "%s has a floor in %%, but its peak is unknown. Give the case a peak, or name "
                    "the product with --as.",
                    each->label);
    }
    if (found == VERDICT_NONE || is_contended(whole, each)) {
        return found != VERDICT_NONE && !advisory;
    }
    each->verdict = advisory && found != VERDICT_PASS ? VERDICT_NONE : found;
    if (found == VERDICT_FAIL && run_card(whole, result_device(each))) {
        /* explain_slow_cards() speaks of all a card's misses together. */
        each->warning = advisory ? "below-floor" : NULL;
    } else if (found == VERDICT_FAIL || (found == VERDICT_INCONCLUSIVE && !advisory)) {
        explain_miss(whole, each, found);
    }
    return !advisory;
}
