/* Judges the cases of a run's comparison. */
#include "checks/check.h"
#include "checks/comparison.h"
#include "model/params.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>

static char *label_of(const compared_case *each)
{
    return case_label(each->device, each->workload, &each->params);
}

static void judge_case(const compared_case *each, double least_change, check_output *out)
{
    const bool slower = each->outcome == OUTCOME_SLOWER;
    if (!slower && !seems_slower(each, least_change)) {
        return;
    }
    char *name = label_of(each);
    add_finding(out, slower ? FINDING_SLOWER : FINDING_MAYBE_SLOWER,
                on_host_device(each->host, each->device),
                "%s %s %.1f%% slower than before (%.1f to %.1f%%). %s", name,
                slower ? "is" : "seems", -100 * each->change, -100 * each->high, -100 * each->low,
                slower ? "Look at what differs between the two manifests."
                       : "That is not beyond doubt; measure again, with more --rounds.");
    free(name);
}

/* Says how large a slowdown could have gone unseen, so that a pass is not taken as proof. */
static void note_wide_intervals(const run_comparison *compared, check_output *out)
{
    size_t count = 0;
    double lowest = 0;
    FOR_EACH (each, &compared->cases) {
        if (each->outcome == OUTCOME_INCONCLUSIVE && !seems_slower(each, compared->least_change) &&
            each->low < -compared->least_change) {
            lowest = fmin(lowest, each->low);
            count++;
        }
    }
    if (count > 0) {
        add_finding(out, FINDING_WIDE_INTERVAL, on_host(ALL_HOSTS),
                    "In %zu of the %zu cases the rounds vary enough to hide a slowdown, of up "
                    "to %.0f%%. More --rounds would narrow that.",
                    count, compared->cases.count, -100 * lowest);
    }
}

static bool lacks_verdict(const compared_case *each)
{
    return each->doubt && !text_is(each->doubt, DOUBT_NO_FIGURES) &&
           (isnan(each->low) || text_is(each->doubt, DOUBT_FAILED_AFTER));
}

static void note_unjudged(const compared_case_list *cases, check_output *out)
{
    const compared_case *first = NULL;
    size_t count = 0;
    FOR_EACH (each, cases) {
        if (lacks_verdict(each)) {
            first = count++ == 0 ? each : first;
        }
    }
    if (cases->count == 0) {
        add_finding(out, FINDING_NOT_COMPARED, on_host(ALL_HOSTS),
                    "The two sides have no case in common. Use one profile for both, with the "
                    "same threads.");
    } else if (first) {
        char *name = label_of(first);
        add_finding(out, FINDING_NOT_COMPARED, on_host(ALL_HOSTS),
                    "%zu of the %zu cases have no verdict, which takes six good rounds on each "
                    "side. The first is %s: %s.",
                    count, cases->count, name, first->doubt);
        free(name);
    }
    if (cases->count > count) {
        add_judged(out, "speed against the baseline");
    }
}

static void judge_slowdowns(const evidence *known, check_output *out)
{
    const run_comparison *compared = known->whole->comparison;
    worsen(&out->verdict, VERDICT_PASS);
    FOR_EACH (each, &compared->cases) {
        judge_case(each, compared->least_change, out);
    }
    note_wide_intervals(compared, out);
    note_unjudged(&compared->cases, out);
}

const check comparison_check = {.of_run = judge_slowdowns, .needs = NEEDS_COMPARISON};
