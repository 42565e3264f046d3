/* Judges cores, NUMA nodes, GPUs and their links against their siblings. */
#include "checks/check.h"
#include "util/text.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>

/* An item of the metric "cores" or "numa_nodes". */
typedef struct {
    const char *name;
    double value, low, high;
} part_figure;

PRIVATE_SCHEMA(part_figure, FIELD(part_figure, name, "name", FIELD_ALWAYS),
               FIELD(part_figure, value, "value", FIELD_ALWAYS),
               FIELD(part_figure, low, "low", FIELD_ALWAYS),
               FIELD(part_figure, high, "high", FIELD_ALWAYS));

static const char *name_of(const result *each, const peer *member)
{
    return or_empty(each->description->cpu_parts.items[member->item].name);
}

static void list_figures(const result *each, const peer_set *parts, const char *metric,
                         check_output *out)
{
    LIST(part_figure) figures = {0};
    FOR_EACH (member, parts) {
        *LIST_ADD(&figures) = (part_figure){name_of(each, member), member->figure.value,
                                            member->figure.low, member->figure.high};
    }
    property_encode_list(&marks_on(out, each)->metrics, metric, &part_figure_schema, 0, &figures);
    free(figures.items);
}

static void report_cpu_part(const result *each, const peer *member, bool is_core, check_output *out)
{
    const double value = member->figure.value;
    const double median = member->spread.reference;
    const char *advice = is_core
                             ? "Look at that core's clock, temperature and interrupts, and on a "
                               "virtual machine ask what shares it."
                             : "Look for a missing, failed or slower memory module on that node.";
    if (member->lags) {
        mark_verdict(out, each, VERDICT_FAIL);
        add_finding(out, is_core ? FINDING_SLOW_CORE : FINDING_SLOW_NUMA_NODE, on_device("cpu"),
                    "%s gives %s %s in %s, %.0f%% under the median of its %zu siblings (%s). %s",
                    name_of(each, member), figure_label(value).text, each->unit, each->label,
                    100 * (1 - value / median), member->spread.count - 1, figure_label(median).text,
                    advice);
    } else if (member->behind_only_peer) {
        add_finding(out, FINDING_UNEVEN_PAIR, on_device("cpu"),
                    "%s gives %s %s in %s, and its one sibling gives %s. This is only a warning: "
                    "finding an outlier needs three or more %s. %s",
                    name_of(each, member), figure_label(value).text, each->unit, each->label,
                    figure_label(2 * median - value).text, is_core ? "cores" : "NUMA nodes",
                    advice);
    }
}

static void check_cpu_siblings(const evidence *known, const result *each, check_output *out)
{
    const result_evidence *own = evidence_on(known, each);
    const bool is_core = each->description->siblings == SIBLINGS_CORES;
    if (own->cpu_parts.count == 0 || known->has_matchups) {
        return;
    }
    list_figures(each, &own->cpu_parts, is_core ? "cores" : "numa_nodes", out);
    if (!known->judges_speed || own->contended) {
        return;
    }
    FOR_EACH (member, &own->cpu_parts) {
        report_cpu_part(each, member, is_core, out);
    }
    if (own->has_siblings) {
        mark_verdict(out, each, VERDICT_PASS);
        add_judged(out, is_core ? "each core against its siblings"
                                : "each NUMA node against its siblings");
    } else if (!isnan(each->figure.low)) {
        add_measured_only(out, is_core ? "each core (too few alike to compare)"
                                       : "each NUMA node (too few alike to compare)");
    }
}

/* gpu_speed.c adds the findings. */
static void check_gpu_siblings(const evidence *known, const result *each, check_output *out)
{
    const peer *member = &evidence_on(known, each)->among_gpus;
    if (member->spread.count < LEAST_PEERS || known->has_matchups) {
        return;
    }
    mark_verdict(out, each, member->lags ? VERDICT_FAIL : VERDICT_PASS);
    mark_metric(out, each, metric_name(METRIC_SIBLINGS_MEDIAN),
                scalar_real(member->spread.reference));
    add_judged(out, each->description->wiring != WIRING_NONE ? "each link against its siblings"
                                                             : "each GPU against its siblings");
}

const check cpu_sibling_check = {.of_result = check_cpu_siblings, .needs = NEEDS_ROUNDS};
const check gpu_sibling_check = {.of_result = check_gpu_siblings, .needs = NEEDS_ROUNDS};
