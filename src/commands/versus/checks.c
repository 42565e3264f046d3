#include "commands/versus/versus.h"

#include "util/groups.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>

static bool in_matchup(const result *each)
{
    return each->description && each->description->matchup != NO_INDEX;
}

static bool is_external_result(const result *each)
{
    return in_matchup(each) && !text_is(contender_name(each), "truepeak") &&
           strncmp(contender_name(each), "truepeak#", strlen("truepeak#")) != 0;
}

/* Of the measured results of the same matchup and device: the favoured one, or else the first. */
static const result *baseline_for(const run *whole, const result *each)
{
    const result *chosen = NULL;
    FOR_EACH (other, &whole->results) {
        if (in_matchup(other) && result_measured(other) &&
            other->description->matchup == each->description->matchup &&
            text_is(other->device, each->device) && (!chosen || other->description->favoured)) {
            chosen = other;
        }
    }
    return chosen ? chosen : each;
}

/* The median of the ratios between rounds of the same pass. */
static estimate paired_ratio(const result *each, const result *baseline)
{
    number_list ratios = {0};
    const round_record *other = baseline->rounds.items;
    const round_record *last = other + baseline->rounds.count - 1;
    FOR_EACH (own, &each->rounds) {
        while (other < last && other->pass < own->pass) {
            other++;
        }
        if (other->pass == own->pass) {
            *LIST_ADD(&ratios) = own->value / other->value;
        }
    }
    return take_median(ratios, REPORTED_CONFIDENCE);
}

/* A ratio that is near 1, and whose interval includes 1, is "same" however wide the interval is. */
static const char *name_ratio(estimate ratio)
{
    const bool close =
        ratio.low <= 1 && ratio.high >= 1 && fabs(ratio.value - 1) <= USUAL_LEAST_CHANGE;
    return close ? "same" : name_difference(ratio, USUAL_LEAST_CHANGE);
}

static void mark_speed(const run *whole, const result *each, check_output *out)
{
    const result *baseline = baseline_for(whole, each);
    const estimate ratio = paired_ratio(each, baseline);
    char *label = format_string("%s:%s", contender_name(baseline), contender_mode(baseline));
    mark_metric(out, each, "baseline", scalar_text(label));
    mark_metric(out, each, "speed_ratio", scalar_real(ratio.value));
    mark_metric(out, each, "speed_ratio_low", scalar_real(ratio.low));
    mark_metric(out, each, "speed_ratio_high", scalar_real(ratio.high));
    mark_metric(out, each, "difference",
                scalar_text(each == baseline ? "baseline" : name_ratio(ratio)));
    free(label);
}

static void mark_memory(const result *each, check_output *out)
{
    double gpu_bytes = NAN;
    double reported_bytes = NAN;
    FOR_EACH (own, &each->rounds) {
        gpu_bytes = fmax(gpu_bytes, own->measured->gpu_memory_bytes);
        reported_bytes = fmax(reported_bytes, own->measured->reported_memory_bytes);
    }
    mark_metric(out, each, "gpu_memory_bytes", scalar_count(gpu_bytes));
    mark_metric(out, each, "reported_memory_bytes", scalar_count(reported_bytes));
}

/* One finding covers all of a contender's modes and sizes with the same device and status. */
static void report_failed_contender(const result *each, name_set *reported, check_output *out)
{
    static const struct {
        finding_id type;
        const char *what, *advice;
    } by_status[] = {
        [STATUS_WRONG] = {FINDING_WRONG_ANSWER, "gave a wrong answer",
                          " It is not ranked. Look for a lower precision, another GELU or a "
                          "fall-back to the CPU."},
        [STATUS_ERROR] = {FINDING_CRASHED, "did not finish", ""},
        [STATUS_TIMEOUT] = {FINDING_TIMED_OUT, "timed out",
                            " If it is slow and not hung, raise --timeout."},
        [STATUS_SKIPPED] = {FINDING_COULD_NOT_RUN, "could not run", ""},
    };
    char *key = format_string("%s %s %d", each->device, contender_name(each), (int)each->status);
    if (!name_set_has(reported, key)) {
        name_set_add(reported, key);
        add_finding(out, by_status[each->status].type, on_device(each->device),
                    "%s %s on %s: %s.%s", contender_name(each), by_status[each->status].what,
                    each->device, or_empty(each->reason), by_status[each->status].advice);
    }
    free(key);
}

static void judge_matchups(const evidence *known, check_output *out)
{
    const run *whole = known->whole;
    name_set reported = {0};
    bool has_opponent = false;
    FOR_EACH (each, &whole->results) {
        if (in_matchup(each) && result_measured(each)) {
            mark_speed(whole, each, out);
            mark_memory(each, out);
            has_opponent = has_opponent || each->description->matchup != result_index(whole, each);
        } else if (is_external_result(each) &&
                   evidence_on(known, each)->by_status != VERDICT_NONE) {
            report_failed_contender(each, &reported, out);
        }
    }
    if (known->has_matchups && !has_opponent && out->verdict < VERDICT_INCONCLUSIVE) {
        add_finding(out, FINDING_NO_CONTENDER, on_device("cpu"),
                    "Only truepeak ran, so there was nothing to compare. Install a framework, or "
                    "name its interpreter with --python.");
    }
    name_set_free(&reported);
}

const check versus_check = {.of_run = judge_matchups,
                            .reports_failure_of = is_external_result,
                            .needs = NEEDS_ROUNDS,
                            .place = PLACE_LAST};
