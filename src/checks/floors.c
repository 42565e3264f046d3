/* Judges each result against its floor. link_floors.c does so for the links between hosts,
 * cluster_collectives.c for an all-reduce that is held to the adapters, and
 * host_collectives.c for a collective among one host's GPUs. */
#include "checks/check.h"
#include "checks/network_floors.h"
#include "model/folder.h"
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

static const char *action_when_slow(const result *each)
{
    if (each->description->distributed) {
        return "Check the slowest link or rank, which sets a collective's pace.";
    }
    if (property_string(&each->params, "library")) {
        return "Try another build of that library, or compare with `truepeak run gemm`.";
    }
    if (each->traits.is_decoder) {
        return "Try fewer threads or one NUMA node, since each layer waits for the slowest thread.";
    }
    if (metric_string(each, METRIC_LIBRARY)) {
        return "That is the fastest library here, so check memory speed, power limits and cooling.";
    }
    if (!isnan(each->description->operations_a_cycle)) {
        return each->description->is_virtual
                   ? "Ask the provider for another host: each CPU gets less than half a core."
                   : "Look for a firmware setting that throttles the vector units, and for work on "
                     "the cores' other threads.";
    }
    return each->traits.roofline == ROOFLINE_BANDWIDTH
               ? "Check that every memory channel is filled and runs at its rated speed."
               : "Check the frequency governor, power limits and cooling.";
}

static finding_subject subject_of(const result *each)
{
    const bool of_memory = result_on_cpu(each) && each->traits.roofline == ROOFLINE_BANDWIDTH;
    return (finding_subject){result_on_disk(each) ? each->host : NULL, each->device,
                             of_memory ? MEMORY_PART : NULL};
}

static void report_miss(const result *each, verdict found, check_output *out)
{
    const finding_subject subject = subject_of(each);
    const bool by_round = result_has_round_peaks(each);
    const bool advisory = each->description->advisory;
    char *figure = describe_figure(each);
    if (advisory && metric_string(each, METRIC_LIBRARY_PATH)) {
        mark_warning(out, each, FINDING_SLOW_BLAS);
        add_finding(out, FINDING_SLOW_BLAS, subject,
                    "%s. Programs that use this BLAS will not get the machine's speed.", figure);
        set_action(out, "Install a recent OpenBLAS, and choose it with update-alternatives.");
    } else if (advisory || found == VERDICT_FAIL) {
        if (advisory) {
            mark_warning(out, each, FINDING_BELOW_FLOOR);
        }
        add_finding_as(out, FINDING_BELOW_FLOOR, advisory ? SEVERITY_WARN : SEVERITY_FAIL, subject,
                       "%s.", figure);
        set_action(out, "%s", action_when_slow(each));
    } else if (by_round && isnan(each->peak.value)) {
        add_finding(out, FINDING_NO_CEILING, subject,
                    "%s, but its ceiling was not measured, so it cannot be judged.", figure);
        set_action(out, "Run again, with a larger --budget if it ran out.");
    } else if (isnan(by_round ? each->peak.share.low : each->figure.low)) {
        add_finding(out, FINDING_TOO_FEW_ROUNDS, subject, "%s, but a verdict needs six rounds.",
                    figure);
        set_action(out, "Allow more with --rounds or --budget.");
    } else {
        add_finding(out, FINDING_TOO_CLOSE, subject,
                    "%s, and its rounds fall on both sides of the floor.", figure);
        set_action(out, "Run again on a quieter machine, or with more --rounds.");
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
        add_finding(out, FINDING_NO_CEILING, subject_of(each),
                    "%s has a floor in %%, but its peak is unknown.", each->label);
        set_action(out, "Give the case a peak, or name the product with --as.");
    }
}

static bool is_under_pass_mark(const evidence *known, const result *each)
{
    const result_evidence *own = evidence_on(known, each);
    return own->by_floor == VERDICT_INCONCLUSIVE && !own->contended && !isnan(each->figure.low) &&
           each->figure.value < each->description->pass_mark;
}

/* An advisory floor can only pass a case, and so can the hard floor under it. */
static verdict verdict_by_floor(const result *each, verdict found)
{
    const case_description *described = each->description;
    const bool clears_hard_floor = found != VERDICT_NONE && described->hard_floor > 0 &&
                                   each->figure.low >= described->hard_floor;
    if (!described->advisory || found == VERDICT_PASS) {
        return found == VERDICT_FAIL && described->held_back ? VERDICT_INCONCLUSIVE : found;
    }
    return clears_hard_floor ? VERDICT_PASS : VERDICT_NONE;
}

static void check_floor(const evidence *known, const result *each, check_output *out)
{
    const result_evidence *own = evidence_on(known, each);
    const verdict found = own->by_floor;
    const bool advisory = each->description->advisory;
    if (result_is_link(each) || each->description->members.count > 0 || is_held_to_adapters(each)) {
        return;
    }
    report_peak(each, own->contended, out);
    out->speed_judged |= found != VERDICT_NONE && (!advisory || each->description->hard_floor > 0);
    /* Contention only slows, so a pass still counts. contention.c reports the rest. */
    if ((own->contended && found != VERDICT_PASS) || is_under_pass_mark(known, each)) {
        return;
    }
    const verdict given = verdict_by_floor(each, found);
    mark_verdict(out, each, given);
    if (given == VERDICT_PASS && found != VERDICT_PASS) {
        mark_metric(out, each, "hard_floor", scalar_real(each->description->hard_floor));
    }
    if (found == VERDICT_FAIL &&
        (run_gpu(known->whole, each->device) || result_on_port(each) || result_on_disk(each))) {
        /* gpu_speed.c reports all of a GPU's misses together, adapters.c a port's, and
         * drive_speed.c a disk's. */
        if (advisory) {
            mark_warning(out, each, FINDING_BELOW_FLOOR);
        }
    } else if (found == VERDICT_FAIL || (found == VERDICT_INCONCLUSIVE && !advisory)) {
        report_miss(each, found, out);
    }
}

/* One finding covers all of a GPU's cases. A case that lags its siblings has failed already. */
static void report_weak_floors(const evidence *known, const gpu_info *gpu, check_output *out)
{
    const result *worst = NULL;
    size_t count = 0;
    FOR_EACH (each, &known->whole->results) {
        if (text_is(each->device, gpu->device) && is_under_pass_mark(known, each) &&
            !evidence_on(known, each)->among_gpus.lags) {
            mark_verdict(out, each, VERDICT_INCONCLUSIVE);
            worst = worst && worst->peak.share.value <= each->peak.share.value ? worst : each;
            count++;
        }
    }
    if (!worst) {
        return;
    }
    char *others = count > 1 ? format_string(", the worst of %zu such cases", count) : NULL;
    add_finding(out, FINDING_WEAK_FLOOR, on_device(gpu->device),
                "%s gives %s %s, which is %.0f%% of the peak and under the %s that a pass needs%s. "
                "No healthy figure was measured for this GPU, so it fails only under %s.",
                worst->label, figure_label(worst->figure.value).text, worst->unit,
                100 * worst->peak.share.value, figure_label(worst->description->pass_mark).text,
                or_empty(others), figure_label(worst->floor).text);
    free(others);
}

static void check_weak_floors(const evidence *known, check_output *out)
{
    FOR_EACH (gpu, run_gpus(known->whole)) {
        report_weak_floors(known, gpu, out);
    }
}

const check floor_check = {.of_result = check_floor, .needs = NEEDS_ROUNDS};
const check weak_floor_check = {.of_run = check_weak_floors, .needs = NEEDS_ROUNDS};
