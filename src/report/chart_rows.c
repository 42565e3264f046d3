/* The charts that have a row for each figure. */
#include "commands/study/view.h"
#include "commands/versus/view.h"
#include "report/case_cell.h"
#include "report/charts.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>

/* So that a chart fits a printed page. */
enum { MOST_ROWS = 36, MOST_PARTS = 4 };

static json_t *dots(const char *title, const char *note, const char *across, double mark)
{
    return json_pack("{ss so so so so s[]}", "kind", "dots", "title", json_text(title), "note",
                     json_text(note), "x", json_text(across), "mark", json_figure(mark), "rows");
}

/* Takes `words` and `text`. */
static json_t *add_row(json_t *chart, char *words, const double figures[3], const char *shade,
                       json_t *text)
{
    json_t *row = json_pack("{so so so so ss* so*}", "label", json_text(words), "value",
                            json_figure(figures[0]), "low", json_figure(figures[1]), "high",
                            json_figure(figures[2]), "tone", shade, "text", text);
    json_append_under(chart, "rows", row);
    free(words);
    return row;
}

static void keep_in_parts(json_t *charts, json_t *chart)
{
    const json_t *rows = json_object_get(chart, "rows");
    const size_t count = json_array_size(rows);
    const size_t parts = (count + MOST_ROWS - 1) / MOST_ROWS;
    for (size_t part = 0; part < parts && part < MOST_PARTS; part++) {
        json_t *own = json_copy(chart);
        json_object_set_new(own, "rows", json_array());
        for (size_t i = part * count / parts; i < (part + 1) * count / parts; i++) {
            json_append_under(own, "rows", json_incref(json_array_get(rows, i)));
        }
        if (parts > 1) {
            json_object_set_new(own, "title",
                                json_sprintf("%s (part %zu of %zu%s)", member_text(chart, "title"),
                                             part + 1, parts,
                                             parts > MOST_PARTS ? "; the tables have all" : ""));
        }
        json_array_append_new(charts, own);
    }
    json_decref(chart);
}

/* One case on all its hosts and cards, or at all its sizes where it has many. */
static char *share_key(const json_t *result, bool many)
{
    json_t *bare = json_copy((json_t *)result);
    json_t *params = json_copy(json_object_get(result, "params"));
    json_object_set_new(bare, "params", params);
    if (many) {
        json_object_del(params, "from");
        json_object_del(params, "to");
        json_object_set_new(bare, "device",
                            json_string(member_is(result, "device", "cpu") ? "cpu" : "GPU"));
    }
    if (many && json_object_get(params, "test")) {
        json_object_set_new(bare, "params",
                            json_pack("{sO}", "test", json_object_get(params, "test")));
    }
    char *key = case_without(bare, many && json_is_integer(json_object_get(params, "size")) &&
                                           member_is(result, "workload", "collective")
                                       ? "size"
                                       : NULL);
    json_decref(bare);
    return key;
}

static double share_in(const json_t *result, const char *key)
{
    return 100 * member_figure(json_object_get(result, "peak"), key);
}

static void add_share(json_t *chart, const char *key, const json_t *alike)
{
    const json_t *first = json_array_get(alike, 0);
    if (json_array_size(alike) == 1) {
        add_row(chart, format_string("%s", key),
                (double[]){share_in(first, "share"), share_in(first, "share_low"),
                           share_in(first, "share_high")},
                tone_of_result(first),
                json_sprintf("%s %s", figure_label(member_figure(first, "value")).text,
                             member_text(first, "unit")));
        return;
    }
    json_t *row = add_row(chart, format_string("%s", key), (double[]){NAN, NAN, NAN}, NULL,
                          json_sprintf("%zu results", json_array_size(alike)));
    for (size_t i = 0; i < json_array_size(alike); i++) {
        const json_t *each = json_array_get(alike, i);
        json_append_under(row, "others", json_figure(share_in(each, "share")));
        if (member_is(each, "verdict", "fail")) {
            json_append_under(row, "outliers", json_figure(share_in(each, "share")));
        }
    }
}

void chart_shares(const json_t *record, json_t *charts)
{
    const json_t *results = json_object_get(record, "results");
    const bool many = json_array_size(results) > MOST_ROWS + MOST_ROWS / 2;
    json_t *groups = json_object();
    json_t *chart =
        dots("Share of the peak",
             many ? "A dot is one result, and a cross one that failed. A bar is a 95% interval."
                  : "A bar is the 95% interval.",
             "% of the peak", 100);
    json_object_set_new(chart, "least", json_integer(0));
    for (size_t i = 0; i < json_array_size(results); i++) {
        json_t *each = json_array_get(results, i);
        if (!isnan(share_in(each, "share")) && !is_race_entry(each)) {
            char *key = share_key(each, many);
            json_append_under(groups, key, json_incref(each));
            free(key);
        }
    }
    const char *key = NULL;
    json_t *alike = NULL;
    json_object_foreach (groups, key, alike) {
        add_share(chart, key, alike);
    }
    keep_in_parts(charts, chart);
    json_decref(groups);
}

void chart_fleet(const json_t *record, json_t *charts)
{
    const json_t *results = json_object_get(record, "results");
    json_t *rows = json_object();
    json_t *chart =
        dots("The fleet's spread",
             "A dot is one host's result, and a cross one that failed. The slowest host is named.",
             "% of the median of like hosts", 100);
    json_object_update_new(chart, json_pack("{si si}", "least", 90, "most", 110));
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *each = json_array_get(results, i);
        const double ratio = member_figure(each, "value") / member_figure(each, "fleet_median");
        const double percent = 100 * (member_is(each, "better", "lower") ? 1 / ratio : ratio);
        if (!isfinite(percent)) {
            continue;
        }
        char *key = share_key(each, true);
        if (!json_object_get(rows, key)) {
            json_object_set(
                rows, key,
                add_row(chart, format_string("%s", key), (double[]){NAN, NAN, NAN}, NULL, NULL));
        }
        json_t *row = json_object_get(rows, key);
        json_append_under(row, "others", json_real(percent));
        if (member_is(each, "verdict", "fail")) {
            json_append_under(row, "outliers", json_real(percent));
        }
        if (!(member_figure(row, "slowest") <= percent)) {
            json_object_update_new(row, json_pack("{sf ss ss?}", "slowest", percent, "text",
                                                  member_text(each, "host"), "tone",
                                                  tone_of_result(each)));
        }
        free(key);
    }
    keep_in_parts(charts, chart);
    json_decref(rows);
}

static const char *tone_of_difference(const json_t *holder, const char *key)
{
    return member_is(holder, key, "slower")   ? "bad"
           : member_is(holder, key, "faster") ? "good"
                                              : NULL;
}

static json_t *chart_heat(const char *place, const char *title, const json_t *entries)
{
    char *whole = format_string("Frameworks on %s: %s", place, title);
    json_t *chart = dots(
        whole, "Less is better. Green is faster than the baseline beyond doubt, and red slower.",
        "ms a call", NAN);
    json_object_set_new(chart, "least", json_integer(0));
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *each = json_array_get(entries, i);
        const json_t *params = json_object_get(each, "params");
        const json_t *metrics = json_object_get(each, "metrics");
        const double milliseconds = 1000 * member_figure(each, "seconds");
        const double work = milliseconds * member_figure(each, "value");
        const bool is_baseline = member_is(metrics, "difference", "baseline");
        add_row(chart,
                format_string("%s %s%s", member_text(params, "contender"),
                              member_text(params, "mode"),
                              json_object_get(metrics, "self_timed") ? " (self-timed)" : ""),
                (double[]){milliseconds, work / member_figure(each, "high"),
                           work / member_figure(each, "low")},
                tone_of_difference(metrics, "difference"),
                isnan(milliseconds) ? json_string(member_text(each, "status"))
                                    : json_sprintf(is_baseline ? "baseline" : "%.2fx its speed",
                                                   member_figure(metrics, "speed_ratio")));
    }
    free(whole);
    return chart;
}

void chart_race(const json_t *record, json_t *charts)
{
    json_t *sections = gather_heats(json_object_get(record, "results"));
    const char *place = NULL;
    json_t *heats = NULL;
    json_object_foreach (sections, place, heats) {
        const char *title = NULL;
        json_t *entries = NULL;
        json_object_foreach (heats, title, entries) {
            keep_in_parts(charts, chart_heat(place, title, entries));
        }
    }
    json_decref(sections);
}

void chart_study(const json_t *record, json_t *charts)
{
    const json_t *groups = json_object_get(json_object_get(record, "study"), "groups");
    json_t *by_size = json_object();
    for (size_t i = 0; i < json_array_size(groups); i++) {
        const json_t *each = json_array_get(groups, i);
        char *size = group_size_label(each);
        char *title = format_string("Effects at %s", size);
        const double ratio = 1 + member_figure(each, "relative_to_reference_percent") / 100;
        const double low = 1 + member_figure(each, "identical_low_percent") / 100;
        const double high = 1 + member_figure(each, "identical_high_percent") / 100;
        json_object_update_missing_new(
            by_size, json_pack("{so}", size,
                               dots(title,
                                    "The bar is where identical runs lay. A dot has to be well "
                                    "clear of it to show an effect.",
                                    "time, over that of the factor's reference", 1)));
        json_object_set_new(json_object_get(by_size, size), "log", json_true());
        if (!member_is(each, "effect", "reference")) {
            add_row(
                json_object_get(by_size, size),
                format_string("%s: %s", member_text(each, "matrix"), member_text(each, "variant")),
                (double[]){ratio, low, high}, tone_of_difference(each, "effect"),
                json_string(effect_words(each)));
        }
        free(title);
        free(size);
    }
    const char *size = NULL;
    json_t *chart = NULL;
    json_object_foreach (by_size, size, chart) {
        keep_in_parts(charts, json_incref(chart));
    }
    json_decref(by_size);
}

void chart_comparison(const json_t *record, json_t *charts)
{
    const json_t *comparison = json_object_get(record, "comparison");
    const json_t *cases = json_object_get(comparison, "cases");
    const double least = 200 * member_figure(comparison, "min_change");
    json_t *chart =
        dots("Change from the baseline",
             "Left of the line is slower, and those cases come first. A bar is the interval.",
             "% change in speed", 0);
    json_object_update_new(
        chart, json_pack("{so so}", "least", json_figure(-least), "most", json_figure(least)));
    for (int slower = 1; slower >= 0; slower--) {
        for (size_t i = 0; i < json_array_size(cases); i++) {
            const json_t *each = json_array_get(cases, i);
            if (member_is(each, "outcome", "slower") == slower) {
                add_row(
                    chart, case_words(record, each),
                    (double[]){100 * member_figure(each, "change"),
                               100 * member_figure(each, "low"), 100 * member_figure(each, "high")},
                    tone_of_difference(each, "outcome"), json_string(member_text(each, "outcome")));
            }
        }
    }
    keep_in_parts(charts, chart);
}
