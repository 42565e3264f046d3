/* Says which speeds the verdict covers, and keeps a run that covers too little from passing. */
#include "checks/check.h"
#include "model/folder.h"
#include "util/text.h"

#include <stdlib.h>

/* "GPU gemm bf16". The caller frees it. */
static char *name_work(const result *each)
{
    if (result_on_port(each)) {
        return format_string("%s in %s memory", each->workload,
                             property_is(&each->params, "memory", "gpu") ? "GPU" : "host");
    }
    if (result_on_disk(each)) {
        return format_string("%s %s on %s%s", each->workload, property_text(&each->params, "op"),
                             property_text(&each->params, "path"),
                             is_client_total(each) ? " in total" : "");
    }
    const bool on_gpu = !result_on_cpu(each);
    const char *type = property_string(
        &each->params, property_has(&each->params, "direction") ? "direction" : "dtype");
    type = on_gpu && !type ? property_string(&each->params, "op") : type;
    return format_string("%s%s%s%s", on_gpu ? "GPU " : "", each->workload, type ? " " : "",
                         or_empty(type));
}

static void check_speed_scope(const evidence *known, const result *each, check_output *out)
{
    const result_evidence *own = evidence_on(known, each);
    if (!result_measured(each) || each->description->helper || result_is_link(each) ||
        is_client_share(each) || each->traits.tests_answers) {
        return;
    }
    char *work = name_work(each);
    if (own->by_floor != VERDICT_NONE) {
        const char *library = property_string(&each->params, "library");
        const bool only_warns = each->description->advisory && !(each->description->hard_floor > 0);
        char *phrase = format_string("%s%s%s against its floor%s", work, library ? " library=" : "",
                                     or_empty(library), only_warns ? " (to warn only)" : "");
        add_judged(out, phrase);
        free(phrase);
    } else if ((!own->has_siblings || known->has_matchups) && !known->is_soak) {
        add_measured_only(out, work);
    }
    free(work);
}

static void check_ending(const evidence *known, check_output *out)
{
    const run *whole = known->whole;
    size_t unreached = 0;
    FOR_EACH (each, &whole->results) {
        unreached += evidence_on(known, each)->unreached && !each->description->helper;
    }
    /* In a launch, each node's own run has the floors. A baseline serves as a floor, and so does
     * the start of a soak. */
    const bool has_floor = out->speed_judged || whole->session->inventory.nodes_tested ||
                           whole->manifest.baseline || known->is_soak;
    if (whole->incomplete) {
        add_finding(
            out, FINDING_INCOMPLETE, on_device("cpu"),
            "The run was stopped early. The figures come from the rounds that had finished.");
    } else if (unreached > 0) {
        add_finding(out, FINDING_OUT_OF_TIME, on_device("cpu"),
                    "The budget ran out before %zu of the cases had a round.", unreached);
        set_action(out, "Raise --budget, or measure fewer cases.");
    } else if (known->judges_speed && !has_floor && out->verdict < VERDICT_INCONCLUSIVE) {
        add_finding(out, FINDING_NOTHING_JUDGED, on_device("cpu"),
                    "No case that ran has a floor, so nothing says that this machine is fast "
                    "enough.");
        set_action(
            out, "Add a gemm case or a floor to the profile, or name the GPU's product with --as.");
    }
}

const check speed_scope_check = {.of_result = check_speed_scope, .needs = NEEDS_ROUNDS};
const check ending_check = {.of_run = check_ending, .needs = NEEDS_ROUNDS};
