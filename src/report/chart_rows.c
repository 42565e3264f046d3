/* The charts that have a row for each figure. */
#include "report/case_cell.h"
#include "report/sections.h"
#include "report/verdicts.h"
#include "util/text.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>

static const estimate no_figure = {NAN, NAN, NAN};

static estimate as_percent(estimate share)
{
    return (estimate){100 * share.value, 100 * share.low, 100 * share.high};
}

/* A pass is drawn in the plain tone. */
static tone tone_of_result(const result *measured)
{
    const tone shade = tone_of(verdict_word(measured));
    return shade == TONE_GOOD ? TONE_PLAIN : shade;
}

/* The name that a case has on all GPUs and links, and for a collective at all sizes. */
static char *broad_name(const result *measured)
{
    result broad = *measured;
    broad.device = result_on_cpu(measured)             ? "cpu"
                   : result_on_port(measured)          ? "port"
                   : measured->traits.measures_storage ? "disk"
                                                       : "GPU";
    broad.params = property_has(&measured->params, "test")
                       ? PROPERTIES({"test", property_get(&measured->params, "test")})
                       : properties_copy(&measured->params);
    property_remove(&broad.params, "from");
    property_remove(&broad.params, "to");
    const bool sweeps =
        is_collective(measured) && property_get(&broad.params, "size").kind == SCALAR_INTEGER;
    char *name = case_without(&broad, sweeps ? "size" : NULL);
    properties_free(&broad.params);
    return name;
}

static void group_result(index_groups *groups, const run *sealed, const result *measured,
                         bool broadly)
{
    char *name = broadly ? broad_name(measured) : case_without(measured, NULL);
    groups_add(groups, name, (size_t)(measured - sealed->results.items));
    free(name);
}

static void add_to_swarm(chart_row *row, const result *measured, double percent)
{
    *LIST_ADD(&row->others) = percent;
    if (measured->verdict == VERDICT_FAIL) {
        *LIST_ADD(&row->outliers) = percent;
    }
}

static void add_share(chart *shares, const result *results, const index_group *group)
{
    const result *first = &results[group->members.items[0]];
    if (group->members.count == 1) {
        chart_add_row(shares, group->key, as_percent(first->peak.share), tone_of_result(first),
                      "%s %s", figure_label(first->figure.value).text, first->unit);
        return;
    }
    chart_row *row = chart_add_row(shares, group->key, no_figure, TONE_PLAIN, "%zu results",
                                   group->members.count);
    FOR_EACH (index, &group->members) {
        add_to_swarm(row, &results[*index], 100 * results[*index].peak.share.value);
    }
}

void chart_shares(const document *shown, chart_list *charts)
{
    const run *sealed = shown->sealed;
    const bool many = sealed->results.count > MOST_CHART_ROWS + MOST_CHART_ROWS / 2;
    index_groups groups = {0};
    FOR_EACH (each, &sealed->results) {
        if (!isnan(each->peak.share.value) && !has_lowered_ceiling(each) &&
            !is_shown_by_command(shown, each)) {
            group_result(&groups, sealed, each, many);
        }
    }
    chart shares = dots_chart(
        "Share of the peak",
        many ? "A dot is one result, and a cross one that failed. A bar is a 95% interval."
             : "A bar is the 95% interval.",
        "% of the peak", 100);
    shares.least = 0;
    FOR_EACH (group, &groups) {
        add_share(&shares, sealed->results.items, group);
    }
    keep_chart(charts, shares);
    groups_free(&groups);
}

/* The result's speed as a percentage of the fleet's median. */
static double fleet_percent(const result *measured)
{
    const double ratio = measured->figure.value / measured->fleet_median;
    return 100 * (measured->better == LOWER_IS_BETTER ? 1 / ratio : ratio);
}

static void add_spread(chart *spread, const result *results, const index_group *group)
{
    const result *slowest = &results[group->members.items[0]];
    FOR_EACH (index, &group->members) {
        if (fleet_percent(&results[*index]) < fleet_percent(slowest)) {
            slowest = &results[*index];
        }
    }
    chart_row *row =
        chart_add_row(spread, group->key, no_figure, tone_of_result(slowest), "%s", slowest->host);
    FOR_EACH (index, &group->members) {
        add_to_swarm(row, &results[*index], fleet_percent(&results[*index]));
    }
}

void chart_fleet(const run *sealed, chart_list *charts)
{
    index_groups groups = {0};
    FOR_EACH (each, &sealed->results) {
        if (isfinite(fleet_percent(each))) {
            group_result(&groups, sealed, each, true);
        }
    }
    chart spread = dots_chart(
        "The fleet's spread",
        "A dot is one host's result, and a cross one that failed. The slowest host is named.",
        "% of the median of similar hosts", 100);
    spread.least = 90;
    spread.most = 110;
    FOR_EACH (group, &groups) {
        add_spread(&spread, sealed->results.items, group);
    }
    keep_chart(charts, spread);
    groups_free(&groups);
}

void chart_comparison(const run *sealed, chart_list *charts)
{
    if (!sealed->comparison) {
        return;
    }
    chart changes =
        dots_chart("Change from the baseline",
                   "Left of the line is slower, and those cases come first. A bar is the interval.",
                   "% change in speed", 0);
    changes.most = 200 * sealed->comparison->least_change;
    changes.least = -changes.most;
    for (int slower = 1; slower >= 0; slower--) {
        FOR_EACH (each, &sealed->comparison->cases) {
            if ((each->outcome == OUTCOME_SLOWER) == slower) {
                const char *outcome = or_empty(outcome_names[each->outcome]);
                char *name = compared_case_words(sealed, each);
                chart_add_row(&changes, name, as_percent(judged_change(each)),
                              tone_of_difference(outcome), "%s", outcome);
                free(name);
            }
        }
    }
    keep_chart(charts, changes);
}
