#include "commands/versus/checks.h"

#include "checks/findings.h"
#include "stats/stats.h"
#include "util/alloc.h"
#include "util/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const json_t *params_of(const result *each)
{
    return json_object_get(each->description, "params");
}

static bool is_entry(const result *each)
{
    return json_object_get(each->description, "heat") != NULL;
}

bool run_is_race(const run *whole)
{
    return whole->result_count > 0 && is_entry(&whole->results[0]);
}

bool result_is_rival(const result *each)
{
    const char *name = member_text(params_of(each), "contender");
    return is_entry(each) && strcmp(name, "truepeak") != 0 && strncmp(name, "truepeak#", 9) != 0;
}

static const result *baseline_for(const run *whole, const result *each)
{
    const result *first = NULL;
    for (const result *other = whole->results; other < whole->results + whole->result_count;
         other++) {
        if (is_entry(other) && result_measured(other) &&
            member_integer(other->description, "heat") ==
                member_integer(each->description, "heat") &&
            strcmp(result_device(other), result_device(each)) == 0) {
            first = !first || result_flag(other, "favoured") ? other : first;
        }
    }
    return first;
}

static estimate paired_ratio(const result *each, const result *baseline)
{
    double *ratios = allocate(each->round_count, sizeof *ratios);
    size_t count = 0;
    for (size_t i = 0, j = 0; i < each->round_count; i++) {
        while (j + 1 < baseline->round_count && baseline->rounds[j].pass < each->rounds[i].pass) {
            j++;
        }
        if (baseline->rounds[j].pass == each->rounds[i].pass) {
            ratios[count++] = each->rounds[i].value / baseline->rounds[j].value;
        }
    }
    const estimate found = estimate_median(ratios, count, REPORTED_CONFIDENCE);
    free(ratios);
    return found;
}

static void add_most(result *each, const char *key)
{
    double most = NAN;
    for (size_t i = 0; i < each->round_count; i++) {
        most = fmax(most, member_figure(each->rounds[i].event, key));
    }
    json_object_set_new(each->metrics, key, json_count(most));
}

/* Two that are close, and cannot be told apart, are the same for whoever has to choose. */
static const char *name_standing(estimate ratio)
{
    const bool close =
        ratio.low <= 1 && ratio.high >= 1 && fabs(ratio.value - 1) <= USUAL_LEAST_CHANGE;
    return close ? "same" : name_difference(ratio, USUAL_LEAST_CHANGE);
}

static void compare_with_baseline(const run *whole, result *each)
{
    const result *baseline = baseline_for(whole, each);
    const estimate ratio = paired_ratio(each, baseline);
    json_object_update_new(
        each->metrics,
        json_pack("{so so so so ss}", "baseline",
                  json_sprintf("%s:%s", member_text(params_of(baseline), "contender"),
                               member_text(params_of(baseline), "mode")),
                  "speed_ratio", json_figure(ratio.value), "speed_ratio_low",
                  json_figure(ratio.low), "speed_ratio_high", json_figure(ratio.high), "difference",
                  each == baseline ? "baseline" : name_standing(ratio)));
    add_most(each, "gpu_memory_bytes");
    add_most(each, "reported_memory_bytes");
}

/* One finding speaks for all of a contender's modes and sizes that ended in the same way. */
static void report_rival(run *whole, const result *each, json_t *told)
{
    static const struct {
        const char *code, *what, *advice;
    } by_status[] = {
        [STATUS_WRONG] = {"wrong-answer", "gave a wrong answer",
                          " It is not ranked. Look for a lower precision, another GELU or a "
                          "fall-back to the CPU."},
        [STATUS_ERROR] = {"crashed", "did not finish", ""},
        [STATUS_TIMEOUT] = {"timed-out", "timed out",
                            " If it is slow and not hung, raise --timeout."},
        [STATUS_SKIPPED] = {"could-not-run", "could not run", ""},
    };
    const char *name = member_text(params_of(each), "contender");
    char *story = format_string("%s %s %d", result_device(each), name, (int)each->status);
    if (!json_object_get(told, story)) {
        add_finding(whole, result_device(each), by_status[each->status].code,
                    each->status == STATUS_SKIPPED ? EFFECT_NO_VERDICT : EFFECT_FAIL,
                    "%s %s on %s: %s.%s", name, by_status[each->status].what, result_device(each),
                    each->reason, by_status[each->status].advice);
    }
    json_object_set_new(told, story, json_null());
    free(story);
}

void judge_race(run *whole)
{
    json_t *told = json_object();
    size_t finishers = 0;
    for (size_t i = 0; i < whole->result_count; i++) {
        result *each = &whole->results[i];
        if (is_entry(each) && result_measured(each)) {
            compare_with_baseline(whole, each);
            finishers += member_integer(each->description, "heat") != (int64_t)i;
        } else if (result_is_rival(each) && each->verdict != VERDICT_NONE) {
            report_rival(whole, each, told);
        }
    }
    if (run_is_race(whole) && finishers == 0 && whole->verdict < VERDICT_INCONCLUSIVE) {
        add_finding(whole, "cpu", "no-rival", EFFECT_NO_VERDICT,
                    "Only truepeak ran, so there was no race. Install a framework, or name its "
                    "interpreter with --python.");
    }
    json_decref(told);
}
