/* The sections of an imported run: its logs, and the summary of their figures. */
#include "report/figure_cells.h"
#include "report/log_summary.h"
#include "report/sections.h"
#include "util/name_ranges.h"
#include "util/text.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_LISTED_SOURCES = 8,
    MOST_TESTS_BYTES = 60,
    MOST_HOSTS_BYTES = 32,
    MOST_SUMMARY_ROWS = 16,
    MOST_ROWS_OF_MANY = 8, /* where several jobs ran each case, their findings take the room */
    LEAST_SIZES = 2,
};

static char *tool_of(const log_source *source)
{
    return format_string("%s%s%s", or_empty(source->tool), source->version ? " " : "",
                         or_empty(source->version));
}

/* `members` have one tool and one kind of GPU. */
static void add_like_sources(const log_source *sources, const index_list *members, page *out)
{
    const log_source *first = &sources[members->items[0]];
    name_set files = {0};
    name_set tests = {0};
    size_t rows = 0;
    FOR_EACH (index, members) {
        name_set_add(&files, or_empty(sources[*index].file));
        if (sources[*index].test) {
            name_set_add(&tests, sources[*index].test);
        }
        rows += sources[*index].rows;
    }
    char *lead = files.names.count > 1 ? format_string("%zu files", files.names.count)
                                       : copy_string(basename(or_empty(first->file)));
    char *tool = tool_of(first);
    char *named = string_list_join(&tests.names, ", ");
    if (tests.names.count > 1 && strlen(named) > MOST_TESTS_BYTES) {
        free(named);
        named = format_string("%zu tests", tests.names.count);
    }
    if (first->gives_facts) {
        page_item(out, TONE_STRONG, lead, "%s", tool);
    } else {
        page_item(out, TONE_STRONG, lead, "%s%s%s%s%s, %zu row%s", tool, *named ? ", " : "", named,
                  first->gpu ? ", " : "", or_empty(first->gpu), rows, plural_ending((double)rows));
    }
    free(named);
    free(tool);
    free(lead);
    name_set_free(&tests);
    name_set_free(&files);
}

/* A file has one line for each tool, since a bug report has several kernel logs, and a syslog one
 * for each host. Many files share those lines. */
static index_groups group_sources(const run_manifest *manifest, bool by_file)
{
    index_groups alike = {0};
    FOR_EACH (each, &manifest->sources) {
        char *tool = tool_of(each);
        char *key = format_string("%s\n%s\n%s", by_file ? or_empty(each->file) : "", tool,
                                  each->gives_facts ? "" : or_empty(each->gpu));
        groups_add(&alike, key, (size_t)(each - manifest->sources.items));
        free(key);
        free(tool);
    }
    return alike;
}

void add_sources(const run *sealed, page *out)
{
    index_groups alike = group_sources(&sealed->manifest, true);
    if (alike.count > MOST_LISTED_SOURCES) {
        groups_free(&alike);
        alike = group_sources(&sealed->manifest, false);
    }
    FOR_EACH (group, &alike) {
        add_like_sources(sealed->manifest.sources.items, &group->members, out);
    }
    groups_free(&alike);
}

static char *place_of_result(const run *sealed, const result *each)
{
    const bool names_host = sealed->manifest.hosts.count > 1 &&
                            !has_metric(each, METRIC_FROM_HOST) &&
                            !has_metric(each, METRIC_TO_HOST);
    char *hosts = joined_name_ranges(names_host ? each->host : "", MOST_HOSTS_BYTES);
    const char *from = property_string(&each->params, "from");
    char *place = from ? format_string("%s%s%s>%s", hosts, *hosts ? " " : "", from,
                                       property_text(&each->params, "to"))
                       : copy_string(hosts);
    free(hosts);
    return place;
}

static void add_summary_row(const run *sealed, const index_group *row, bool with_spread, page *out)
{
    static const column single[] = {
        {"Case", false}, {"Time us", true}, {"Value", true}, {"Peak", true}, {"Unit", false}};
    static const column spread_columns[] = {{"Case", false},  {"Count", true},   {"Lowest", true},
                                            {"Median", true}, {"Highest", true}, {"Peak", true},
                                            {"Unit", false},  {"Slowest", false}};
    const logged_spread spread = spread_of_case(sealed, &row->members);
    const result *first = &sealed->results.items[row->members.items[0]];
    page_row(out, with_spread ? spread_columns : single,
             with_spread ? COUNT_OF(spread_columns) : COUNT_OF(single));
    page_words(out, row->key);
    if (with_spread) {
        add_count((double)spread.count, out);
        add_figure(spread.lowest, out);
        add_figure(spread.median, out);
        add_figure(spread.highest, out);
    } else {
        add_figure(1e6 * spread.median_seconds, out);
        add_figure(spread.median, out);
    }
    add_figure(first->peak.value, out);
    page_words(out, first->unit);
    if (with_spread) {
        page_take(out,
                  spread.count > 1 ? place_of_result(sealed, spread.slowest) : copy_string(""));
    }
}

/* Whether the first of a sweep's `sizes` cases has under a tenth of the bandwidth of the last. */
static bool is_latency_bound(const run *sealed, const index_groups *cases, const size_t *first,
                             size_t sizes)
{
    const logged_spread small = spread_of_case(sealed, &cases->items[*first].members);
    const logged_spread large = spread_of_case(sealed, &cases->items[first[sizes - 1]].members);
    return small.slowest && small.slowest->better == HIGHER_IS_BETTER &&
           small.highest < large.highest / 10;
}

void add_log_summary(const run *sealed, page *out)
{
    index_groups cases = group_logged_cases(sealed);
    index_groups sweeps = group_logged_sweeps(sealed, &cases);
    bool with_spread = false;
    FOR_EACH (each, &cases) {
        with_spread = with_spread || each->members.count > 1;
    }
    FOR_EACH (sweep, &sweeps) {
        const size_t share = (with_spread ? MOST_ROWS_OF_MANY : MOST_SUMMARY_ROWS) / sweeps.count;
        const size_t most_sizes = share > LEAST_SIZES ? share : LEAST_SIZES;
        /* Evenly spaced sizes, with the last. Small messages have no bandwidth to compare. */
        const size_t *first = sweep->members.items;
        size_t sizes = sweep->members.count;
        for (; with_spread && sizes > 1 && is_latency_bound(sealed, &cases, first, sizes);
             sizes--) {
            first++;
        }
        const size_t shown = sizes < most_sizes ? sizes : most_sizes;
        for (size_t i = 0; i < shown; i++) {
            const size_t chosen = shown > 1 ? i * (sizes - 1) / (shown - 1) : 0;
            add_summary_row(sealed, &cases.items[first[chosen]], with_spread, out);
        }
    }
    page_text(out, TONE_PLAIN, "This is a summary. `--format csv` has all %zu results.",
              sealed->results.count);
    groups_free(&sweeps);
    groups_free(&cases);
}
