/* Judges each result against its floor. links.c does so for the links between hosts. */
#include "checks/check.h"
#include "model/round_peak.h"
#include "util/text.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>

/* "gemm ... gives 101.2 GFLOP/s with blis, which is 45% of the ceiling, against a floor of 60%". */
static char *describe_figure(const result *each)
{
    const case_description *described = each->description;
    const char *path = metric_string(each, METRIC_LIBRARY_PATH);
    const char *library = path ? path : metric_string(each, METRIC_LIBRARY);
    text_stream text;
    FILE *stream = text_stream_open(&text);
    fprintf(stream, "%s gives %s %s%s%s", each->label, figure_label(each->figure.value).text,
            each->unit, library ? " with " : "", or_empty(library));
    if (isnan(described->floor_share)) {
        fprintf(stream, ", against a floor of %s", figure_label(each->floor).text);
    } else if (!isnan(each->peak.share.value)) {
        fprintf(stream, ", which is %.0f%% of %s, against a floor of %.0f%%",
                100 * each->peak.share.value,
                described->ceiling == NO_INDEX ? "the peak at its clock" : "the ceiling",
                100 * described->floor_share);
    }
    return text_stream_close(&text);
}

static const char *advice_when_slow(const result *each)
{
    if (each->description->distributed) {
        return "A collective goes at the pace of its slowest link or rank, so check those first.";
    }
    if (property_string(&each->params, "library")) {
        return "Try another build of that library, or compare with `truepeak run gemm`, which "
               "takes the fastest one.";
    }
    if (metric_string(each, METRIC_LIBRARY)) {
        return "That is the fastest library here, so look at memory speed, power limits and "
               "cooling.";
    }
    if (!isnan(each->description->operations_a_cycle)) {
        return each->description->is_virtual
                   ? "That is less than half a core for each CPU. Ask the provider for another "
                     "host."
                   : "The cores do too little in each cycle. Look for a firmware setting that "
                     "narrows or throttles the vector units, and for work on the cores' other "
                     "threads.";
    }
    return each->traits.roofline == ROOFLINE_BANDWIDTH
               ? "Check that every memory channel is filled and runs at its rated speed, and the "
                 "NUMA settings in the firmware."
               : "Check the frequency governor, power limits and cooling.";
}

static void report_miss(const result *each, verdict found, check_output *out)
{
    const finding_subject subject = on_device(each->device);
    const bool by_round = result_has_round_peaks(each);
    char *figure = describe_figure(each);
    if (each->description->advisory && metric_string(each, METRIC_LIBRARY_PATH)) {
        mark_warning(out, each, FINDING_SLOW_BLAS);
        add_finding(out, FINDING_SLOW_BLAS, subject,
                    "%s. Programs that use this BLAS will not get the machine's speed. Install a "
                    "recent OpenBLAS, and choose it with update-alternatives.",
                    figure);
    } else if (each->description->advisory) {
        mark_warning(out, each, FINDING_BELOW_FLOOR);
        add_finding_as(out, FINDING_BELOW_FLOOR, SEVERITY_WARN, subject, "%s. %s", figure,
                       advice_when_slow(each));
    } else if (found == VERDICT_FAIL) {
        add_finding(out, FINDING_BELOW_FLOOR, subject, "%s. %s", figure, advice_when_slow(each));
    } else if (by_round && isnan(each->peak.value)) {
        add_finding(out, FINDING_NO_CEILING, subject,
                    "%s, but its ceiling was not measured, so it cannot be judged.", figure);
    } else if (isnan(by_round ? each->peak.share.low : each->figure.low)) {
        add_finding(out, FINDING_TOO_FEW_ROUNDS, subject,
                    "%s, but a verdict needs six rounds. Allow more with --rounds or --budget.",
                    figure);
    } else {
        add_finding(out, FINDING_TOO_CLOSE, subject,
                    "%s, and its rounds fall on both sides of the floor. Run again on a quieter "
                    "machine, or with more --rounds.",
                    figure);
    }
    free(figure);
}

static void report_peak(const result *each, bool contended, check_output *out)
{
    const case_description *described = each->description;
    if (described->ceiling != NO_INDEX && each->peak.share.low > 1.05 &&
        isnan(described->operations) && !described->peak_reference && !contended) {
        add_finding(out, FINDING_OVER_PEAK, on_device(each->device),
                    "%s reaches %.0f%% of the ceiling, so its library uses instructions that "
                    "`peak` did not: a matrix unit, or a set that --isa cannot cap. The share says "
                    "little here.",
                    each->label, 100 * each->peak.share.value);
    }
    if (described->lacks_peak && result_measured(each) && !described->advisory) {
        mark_verdict(out, each, VERDICT_INCONCLUSIVE);
        add_finding(out, FINDING_NO_CEILING, on_device(each->device),
                    "%s has a floor in %%, but its peak is unknown. Give the case a peak, or name "
                    "the product with --as.",
                    each->label);
    }
}

static void check_floor(const evidence *known, const result *each, check_output *out)
{
    const result_evidence *own = evidence_on(known, each);
    const verdict found = own->by_floor;
    const bool advisory = each->description->advisory;
    if (result_is_link(each)) {
        return;
    }
    report_peak(each, own->contended, out);
    out->speed_judged |= found != VERDICT_NONE && !advisory;
    if (own->contended) {
        return;
    }
    mark_verdict(out, each, advisory && found != VERDICT_PASS ? VERDICT_NONE : found);
    if (found == VERDICT_FAIL && run_gpu(known->whole, each->device)) {
        /* gpu_speed.c reports all of a GPU's misses together. */
        if (advisory) {
            mark_warning(out, each, FINDING_BELOW_FLOOR);
        }
    } else if (found == VERDICT_FAIL || (found == VERDICT_INCONCLUSIVE && !advisory)) {
        report_miss(each, found, out);
    }
}

const check floor_check = {.of_result = check_floor, .needs = NEEDS_ROUNDS};
