/* The sections of a run on several ranks or hosts. */
#include "model/params.h"
#include "report/case_cell.h"
#include "report/figure_cells.h"
#include "report/library_table.h"
#include "report/sections.h"
#include "report/verdicts.h"
#include "util/text.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>

static bool is_spread_of_links(const run *sealed, const fleet_spread *spread)
{
    return sealed->find_traits(or_empty(spread->workload)).topology == TOPOLOGY_PAIR;
}

/* Whether the fleet has that kind of device in another model too. Links have no model. */
static bool has_other_hardware(const run *sealed, const fleet_spread *spread)
{
    if (is_spread_of_links(sealed, spread)) {
        return false;
    }
    FOR_EACH (other, &sealed->fleet) {
        if (text_is(other->device, spread->device) && !text_is(other->hardware, spread->hardware) &&
            !is_spread_of_links(sealed, other)) {
            return true;
        }
    }
    return false;
}

static void add_spread_name(const run *sealed, const fleet_spread *spread, page *out)
{
    const long long threads = property_integer(&spread->params, "threads");
    char *values = params_brief(&spread->params);
    text_stream words;
    fprintf(text_stream_open(&words), "%s%s%s%s", text_is(spread->device, "gpu") ? "GPU " : "",
            or_empty(spread->workload), *values ? " " : "", values);
    if (threads > 0) {
        fprintf(words.stream, " threads=%lld", threads);
    }
    if (has_other_hardware(sealed, spread)) {
        fprintf(words.stream, " on %s", or_empty(spread->hardware));
    }
    page_take(out, text_stream_close(&words));
    free(values);
}

void add_fleet(const run *sealed, page *out)
{
    static const column columns[] = {{"Across hosts", false}, {"Count", true},   {"Lowest", true},
                                     {"Median", true},        {"Highest", true}, {"Peak", true},
                                     {"Unit", false},         {"Slowest", false}};
    FOR_EACH (spread, &sealed->fleet) {
        page_row(out, columns, COUNT_OF(columns));
        add_spread_name(sealed, spread, out);
        page_cell(out, TONE_PLAIN, "%zu", spread->count);
        add_figure(spread->lowest, out);
        add_figure(spread->median, out);
        add_figure(spread->highest, out);
        add_figure(spread->peak, out);
        page_words(out, spread->unit);
        page_words(out, spread->slowest);
    }
}

static void add_transports(const result_list *results, page *out)
{
    name_set routes = {0};
    FOR_EACH (each, results) {
        const char *transport = metric_string(each, METRIC_TRANSPORT);
        if (!transport) {
            continue;
        }
        const char *network = metric_string(each, METRIC_NETWORK);
        const char *direct = !has_metric(each, METRIC_GPUDIRECT)   ? ""
                             : metric_flag(each, METRIC_GPUDIRECT) ? ", with GPUDirect"
                                                                   : ", without GPUDirect";
        char *route =
            format_string("%s%s, transport %s%s%s%s",
                          library_style_of(metric_string(each, METRIC_LIBRARY))->version_prefix,
                          or_empty(metric_string(each, METRIC_LIBRARY_VERSION)), transport,
                          network ? ", network " : "", or_empty(network), direct);
        name_set_add(&routes, route);
        free(route);
    }
    if (routes.names.count > 0) {
        page_text(out, TONE_PLAIN,
                  "A collective or link takes its slowest rank's time. Its rounds share one "
                  "launch, so another launch may differ by more than the interval.");
    }
    FOR_EACH (route, &routes.names) {
        page_item(out, TONE_PLAIN, "through", "%s", *route);
    }
    name_set_free(&routes);
}

bool is_timed_collective(const result *measured)
{
    return is_collective(measured) && text_is(measured->unit, "GB/s") &&
           !isnan(measured->figure.value);
}

static void add_collective(const run *sealed, const result *each, size_t slowest_of, page *out)
{
    static const column columns[] = {{"Case", false},    {"Time us", true},  {"p99 us", true},
                                     {"Alg GB/s", true}, {"Bus GB/s", true}, {"Interval", true},
                                     {"Peak", true},     {"Verdict", false}};
    page_row(out, columns, COUNT_OF(columns));
    const bool timed_singly = property_is(&each->params, "timing", "each");
    char *name = case_words(sealed, each);
    page_cell(out, TONE_PLAIN, slowest_of > 1 ? "%s (the slowest of %zu)" : "%s", name, slowest_of);
    free(name);
    add_figure(1e6 * each->seconds, out);
    if (timed_singly) {
        add_percentile(1e6 * property_number(&each->metrics, "p99_seconds"), 0.99,
                       property_number(&each->metrics, "samples"), out);
    } else {
        page_words(out, "");
    }
    add_figure(property_number(&each->metrics, "algorithm_bandwidth"), out);
    add_figure(each->figure.value, out);
    add_interval(each->figure.low, each->figure.high, out);
    page_words(out, figure_label(each->peak.value).text);
    add_verdict_word(each, out);
}

/* In a fleet, the slowest stands for the collectives within a host that drew no finding. */
static bool is_one_of_many(const run *sealed, const result *each)
{
    enum { MOST_LISTED_HOSTS = 4 };
    return sealed->manifest.hosts.count > MOST_LISTED_HOSTS && !text_is(each->host, ALL_HOSTS) &&
           tone_of(verdict_word(each)) < TONE_DOUBTFUL;
}

void add_collectives(const run *sealed, page *out)
{
    const result *results = sealed->results.items;
    index_groups by_case = {0};
    FOR_EACH (each, &sealed->results) {
        if (is_timed_collective(each) && is_one_of_many(sealed, each)) {
            char *name = case_without(each, NULL);
            groups_add(&by_case, name, (size_t)(each - results));
            free(name);
        } else if (is_timed_collective(each)) {
            add_collective(sealed, each, 1, out);
        }
    }
    FOR_EACH (alike, &by_case) {
        const result *slowest = &results[alike->members.items[0]];
        FOR_EACH (index, &alike->members) {
            slowest =
                results[*index].figure.value < slowest->figure.value ? &results[*index] : slowest;
        }
        add_collective(sealed, slowest, alike->members.count, out);
    }
    groups_free(&by_case);
    add_transports(&sealed->results, out);
}

void add_scaling(const run *sealed, page *out)
{
    static const column columns[] = {{"Pooled", false},  {"One rank", true},   {"Speed-up", true},
                                     {"Interval", true}, {"Efficiency", true}, {"Scaling", false}};
    FOR_EACH (each, &sealed->results) {
        const properties *metrics = &each->metrics;
        if (isnan(property_number(metrics, "speed_up"))) {
            continue;
        }
        page_row(out, columns, COUNT_OF(columns));
        add_case(sealed, each, out);
        add_figure(property_number(metrics, "one_rank"), out);
        add_figure(property_number(metrics, "speed_up"), out);
        add_interval(property_number(metrics, "speed_up_low"),
                     property_number(metrics, "speed_up_high"), out);
        add_percentage(property_number(metrics, "efficiency"), out);
        page_words(out, metric_string(each, METRIC_SCALING));
    }
}
