/* The report of `versus`: a section for each device, with a table and a chart for each matchup. */
#include "commands/versus/versus.h"

#include "model/params.h"
#include "report/figure_cells.h"
#include "report/verdicts.h"
#include "util/text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

typedef struct {
    const char *device; /* borrowed from the run */
    char *title;
    LIST(const result *) rows; /* the fastest first, and those that failed last */
} matchup;

typedef LIST(matchup) matchup_list;

static bool has_contender(const result *each)
{
    return *contender_name(each) != '\0';
}

static bool is_ranked(const result *each)
{
    return each->status == STATUS_OK && each->figure.value > 0;
}

/* The time of one call, with its interval. */
static estimate milliseconds_of(const result *each)
{
    const double milliseconds = 1000 * each->seconds;
    const double work = milliseconds * each->figure.value;
    return (estimate){milliseconds, work / each->figure.high, work / each->figure.low};
}

/* A decoder is known by its tokens a second, and other work by the time of a call. */
static estimate figure_shown(const result *each)
{
    return each->traits.is_decoder ? each->figure : milliseconds_of(each);
}

static char *title_of(const result *each)
{
    properties shared = params_of_matchup(&each->params);
    char *brief = params_brief(&shared);
    const long long threads = property_integer(&shared, "threads");
    const char *name = or_empty(each->workload);
    char *title = threads > 0 ? format_string("%s %s, %lld thread%s", name, brief, threads,
                                              plural_ending((double)threads))
                              : format_string("%s %s", name, brief);
    free(brief);
    properties_free(&shared);
    return title;
}

static void insert_by_speed(matchup *into, const result *each)
{
    size_t place = 0;
    while (place < into->rows.count &&
           (!is_ranked(each) || into->rows.items[place]->figure.value >= each->figure.value)) {
        place++;
    }
    (void)LIST_ADD(&into->rows);
    for (size_t i = into->rows.count - 1; i > place; i--) {
        into->rows.items[i] = into->rows.items[i - 1];
    }
    into->rows.items[place] = each;
}

/* Those of one device are adjacent. */
static matchup_list gather_matchups(const run *sealed)
{
    index_groups devices = {0};
    for (size_t i = 0; i < sealed->results.count; i++) {
        if (has_contender(&sealed->results.items[i])) {
            groups_add(&devices, sealed->results.items[i].device, i);
        }
    }
    matchup_list all = {0};
    FOR_EACH (device, &devices) {
        const size_t first = all.count;
        name_set titles = {0};
        FOR_EACH (index, &device->members) {
            const result *each = &sealed->results.items[*index];
            char *title = title_of(each);
            const size_t at = first + name_set_add(&titles, title);
            if (at >= all.count) {
                *LIST_ADD(&all) = (matchup){each->device, copy_string(title)};
            }
            insert_by_speed(&all.items[at], each);
            free(title);
        }
        name_set_free(&titles);
    }
    groups_free(&devices);
    return all;
}

static void free_matchups(matchup_list *all)
{
    FOR_EACH (each, all) {
        free(each->title);
        free((void *)each->rows.items);
    }
    free(all->items);
}

static void add_row(const result *each, page *out)
{
    const properties *metrics = &each->metrics;
    const estimate figure = figure_shown(each);
    page_cell(out, TONE_PLAIN, "%s %s%s", contender_name(each), contender_mode(each),
              has_metric(each, METRIC_SELF_TIMED) ? " (self-timed, unverified)" : "");
    add_figure(figure.value, out);
    add_interval(figure.low, figure.high, out);

    const char *difference = property_text(metrics, "difference");
    const tone shade = tone_of_difference(difference);
    const double ratio = property_number(metrics, "speed_ratio");
    add_known(out, ratio, shade, "%.2fx", ratio);
    page_cell(out, shade, "%s", text_is(difference, "inconclusive") ? "unclear" : difference);
    add_percentage(each->peak.share.value, out);

    const double host_bytes = property_number(metrics, "peak_memory_bytes");
    const double gpu_bytes = property_number(metrics, "gpu_memory_bytes");
    add_known(out, host_bytes, TONE_PLAIN, isnan(gpu_bytes) ? "%.0f" : "%.0f+%.0f",
              host_bytes / 0x1p20, gpu_bytes / 0x1p20);

    const double compile_seconds = property_number(
        metrics, property_has(metrics, "compile_seconds") ? "compile_seconds" : "setup_seconds");
    add_known(out, compile_seconds, TONE_PLAIN, "%.2f", compile_seconds);
}

/* `alike` are rows of one contender that have the same reason. */
static void add_unranked(const matchup *of, const index_list *alike, page *out)
{
    const result *first = of->rows.items[alike->items[0]];
    string_list modes = {0};
    FOR_EACH (index, alike) {
        string_list_add(&modes, contender_mode(of->rows.items[*index]));
    }
    char *listed = string_list_join(&modes, ", ");
    char *status = copy_string(status_names[first->status]);
    const tone shade = tone_of(status);
    for (char *at = status; shade == TONE_BAD && *at; at++) {
        *at = (char)toupper((unsigned char)*at);
    }
    page_block(out, BLOCK_ITEM);
    page_cell(out, shade, "%s %s", contender_name(first), listed);
    page_cell(out, shade == TONE_BAD ? shade : TONE_PLAIN, "%s: %s", status,
              or_empty(first->reason));
    free(status);
    free(listed);
    string_list_free(&modes);
}

static void add_matchup(const matchup *of, page *out)
{
    enum { LONGEST_COLUMN_TITLE = 44 };
    const bool fits = strlen(of->title) <= LONGEST_COLUMN_TITLE;
    const char *unit = of->rows.items[0]->traits.is_decoder ? "tokens/s" : "ms";
    const column columns[] = {{fits ? of->title : "Contender", false},
                              {unit, true},
                              {"Interval", true},
                              {"Speed", true},
                              {"Is", false},
                              {"Of peak", true},
                              {"MiB", true},
                              {"Compile s", true}};
    if (!fits || !is_ranked(of->rows.items[0])) {
        page_text(out, TONE_PLAIN, "%s", of->title);
    }
    if (is_ranked(of->rows.items[0])) {
        page_table(out, columns, COUNT_OF(columns));
    }
    for (size_t i = 0; i < of->rows.count && is_ranked(of->rows.items[i]); i++) {
        add_row(of->rows.items[i], out);
    }
    FOR_EACH (each, &of->rows) {
        const char *settings = property_string(&(*each)->metrics, "settings");
        if (settings && is_ranked(*each)) {
            page_item(out, TONE_PLAIN, contender_name(*each), "%s", settings);
        }
    }
    index_groups unranked = {0};
    for (size_t i = 0; i < of->rows.count; i++) {
        const result *each = of->rows.items[i];
        if (!is_ranked(each)) {
            char *key = format_string("%s %s", contender_name(each), or_empty(each->reason));
            groups_add(&unranked, key, i);
            free(key);
        }
    }
    FOR_EACH (alike, &unranked) {
        add_unranked(of, &alike->members, out);
    }
    groups_free(&unranked);
}

static void add_legend(const run *sealed, page *out)
{
    name_set named = {0};
    text_stream text;
    FILE *stream = text_stream_open(&text);
    FOR_EACH (each, &sealed->results) {
        const char *version = property_text(&each->metrics, "version");
        if (*version && !name_set_has(&named, contender_name(each))) {
            fprintf(stream, "%s %s %s",
                    named.names.count ? "," : " Versions:", contender_name(each), version);
            name_set_add(&named, contender_name(each));
        }
    }
    char *versions = text_stream_close(&text);
    page_text(out, TONE_PLAIN,
              "Speed is the baseline's time over the row's, round by round. A row is faster or "
              "slower only where the 95%% interval of that lies beyond 5%%. MiB is peak memory on "
              "the host, plus the GPU's where known.%s%s",
              versions, *versions ? "." : "");
    free(versions);
    name_set_free(&named);
}

static void add_section(const run *sealed, page *out)
{
    matchup_list all = gather_matchups(sealed);
    FOR_EACH (each, &all) {
        if (each == all.items || !text_is(each->device, each[-1].device)) {
            const bool on_cpu = text_is(each->device, "cpu");
            page_text(out, TONE_STRONG, "%s%s",
                      on_cpu ? "CPU" : "GPU: ", on_cpu ? "" : each->device);
        }
        add_matchup(each, out);
    }
    if (all.count > 0) {
        add_legend(sealed, out);
    }
    free_matchups(&all);
}

static void add_chart_row(const result *each, chart *into)
{
    const estimate milliseconds = milliseconds_of(each);
    const char *difference = property_text(&each->metrics, "difference");
    const tone shade = tone_of_difference(difference);
    const double ratio = property_number(&each->metrics, "speed_ratio");
    char *name = format_string("%s %s%s", contender_name(each), contender_mode(each),
                               has_metric(each, METRIC_SELF_TIMED) ? " (self-timed)" : "");
    if (isnan(milliseconds.value)) {
        chart_add_row(into, name, milliseconds, shade, "%s", status_names[each->status]);
    } else if (text_is(difference, "baseline")) {
        chart_add_row(into, name, milliseconds, shade, "baseline");
    } else if (isnan(ratio)) {
        chart_add_row(into, name, milliseconds, shade, "%s", "");
    } else {
        chart_add_row(into, name, milliseconds, shade, "%.2fx its speed", ratio);
    }
    free(name);
}

static void add_charts(const run *sealed, chart_list *charts)
{
    matchup_list all = gather_matchups(sealed);
    FOR_EACH (each, &all) {
        char *title = format_string("Frameworks on %s: %s", each->device, each->title);
        chart made = dots_chart(
            title,
            "Less is better. Green is faster than the baseline beyond doubt, and red slower.",
            "ms a call", NAN);
        made.least = 0;
        FOR_EACH (row, &each->rows) {
            add_chart_row(*row, &made);
        }
        keep_chart(charts, made);
        free(title);
    }
    free_matchups(&all);
}

const command_view versus_view = {
    .section = add_section, .shows = has_contender, .early_charts = add_charts};
