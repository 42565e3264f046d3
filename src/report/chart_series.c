/* The charts that set one figure against another: size, time or error. */
#include "report/case_cell.h"
#include "report/charts.h"
#include "report/svg.h"
#include "util/alloc.h"
#include "util/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LEAST_SIZES = 3 };

static json_t *lines(const char *title, const char *across, const char *up, json_t *series)
{
    return json_pack("{ss so ss so so}", "kind", "lines", "title", json_text(title), "x", across,
                     "y", json_text(up), "series", series);
}

/* Takes the words. */
static char *with_host(const json_t *record, const json_t *holder, char *words)
{
    char *name = format_string(
        "%s%s%s", json_array_size(hosts_of(record)) > 1 ? member_text(holder, "host") : "",
        json_array_size(hosts_of(record)) > 1 ? ": " : "", words);
    free(words);
    return name;
}

static json_t *member_object(json_t *holder, const char *key)
{
    if (!json_object_get(holder, key)) {
        json_object_set_new(holder, key, json_object());
    }
    return json_object_get(holder, key);
}

static void keep_sweeps(const char *title, const char *unit, const json_t *by_name, json_t *charts)
{
    json_t *all = json_values(by_name);
    for (size_t i = json_array_size(all); i-- > 0;) {
        if (json_array_size(json_object_get(json_array_get(all, i), "points")) < LEAST_SIZES) {
            json_array_remove(all, i);
        }
    }
    char *whole = format_string("%s against size: %s",
                                strcmp(unit, "GB/s") == 0 ? "Bandwidth" : "Time", title);
    json_t *chart = lines(whole, "size, in bytes", unit, all);
    json_object_update_new(chart, json_pack("{sb sb sb}", "log_x", true, "bytes_x", true, "log_y",
                                            strcmp(unit, "GB/s") != 0));
    keep_chart(charts, chart, "series");
    free(whole);
}

void chart_sizes(const json_t *record, json_t *charts)
{
    const json_t *results = json_object_get(record, "results");
    json_t *by_unit = json_object();
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *each = json_array_get(results, i);
        const double size = member_figure(json_object_get(each, "params"), "size");
        if (size > 0 && !isnan(member_figure(each, "value"))) {
            char *name = with_host(record, each, case_without(each, "size"));
            add_point(member_object(member_object(by_unit, member_text(each, "unit")),
                                    member_text(each, "workload")),
                      name, "both", size, member_figure(each, "value"));
            free(name);
        }
    }
    const char *unit = NULL;
    json_t *by_workload = NULL;
    json_object_foreach (by_unit, unit, by_workload) {
        const char *title = NULL;
        json_t *by_name = NULL;
        json_object_foreach (by_workload, title, by_name) {
            keep_sweeps(title, unit, by_name, charts);
        }
    }
    json_decref(by_unit);
}

static void chart_signal(const json_t *record, const char *signal, const char *title,
                         json_t *charts)
{
    const json_t *all = json_object_get(record, "telemetry");
    json_t *by_name = json_object();
    const char *unit = "";
    for (size_t i = 0; i < json_array_size(all); i++) {
        const json_t *each = json_array_get(all, i);
        const json_t *times = json_object_get(each, "at");
        if (member_is(each, "name", signal)) {
            char *name = with_host(record, each, format_string("%s", member_text(each, "device")));
            unit = member_text(each, "unit");
            for (size_t j = 0; j < json_array_size(times); j++) {
                add_point(by_name, name, "line", item_figure(times, j),
                          item_figure(json_object_get(each, "values"), j));
            }
            free(name);
        }
    }
    keep_chart(charts, lines(title, "seconds into the run", unit, json_values(by_name)), "series");
    json_decref(by_name);
}

/* A CPU and a GPU are too far apart for one axis. */
void chart_soak(const json_t *record, json_t *charts)
{
    const json_t *results = json_object_get(record, "results");
    if (!json_object_get(json_object_get(record, "manifest"), "soak_seconds")) {
        return;
    }
    json_t *by_title = json_object();
    json_t *units = json_object();
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *each = json_array_get(results, i);
        const json_t *rounds = json_object_get(each, "rounds");
        char *title =
            format_string("%s over time, on %s",
                          member_is(each, "workload", "collective") ? "The all-reduce" : "Products",
                          member_is(each, "device", "cpu") ? "the CPU" : "GPUs");
        char *name = with_host(
            record, each,
            format_string("%s%s%s", member_text(each, "device"),
                          member_is(each, "status", "ok") ? "" : ", then ",
                          member_is(each, "status", "ok") ? "" : member_text(each, "status")));
        json_object_set_new(units, title, json_string(member_text(each, "unit")));
        for (size_t j = 0; j < json_array_size(rounds); j++) {
            const json_t *round = json_array_get(rounds, j);
            json_t *series = add_point(member_object(by_title, title), name, "line",
                                       member_figure(round, "at"), member_figure(round, "value"));
            json_object_set_new(series, "tone",
                                member_is(each, "verdict", "fail") ? json_string("bad") : NULL);
        }
        free(name);
        free(title);
    }
    const char *title = NULL;
    json_t *by_name = NULL;
    json_object_foreach (by_title, title, by_name) {
        keep_chart(
            charts,
            lines(title, "seconds into the run", member_text(units, title), json_values(by_name)),
            "series");
    }
    chart_signal(record, "temperature", "Temperature", charts);
    chart_signal(record, "clock", "Clock", charts);
    chart_signal(record, "power", "Power", charts);
    json_decref(units);
    json_decref(by_title);
}

void chart_codecs(const json_t *record, json_t *charts)
{
    const json_t *results = json_object_get(record, "results");
    json_t *by_name = json_object();
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *each = json_array_get(results, i);
        const json_t *metrics = json_object_get(each, "metrics");
        const double percent =
            100 * member_figure(metrics, "payload_bytes") / member_figure(metrics, "input_bytes");
        if (percent > 0 && !isnan(member_figure(metrics, "relative_error"))) {
            add_point(by_name, member_text(json_object_get(each, "params"), "method"), "dots",
                      percent, member_figure(metrics, "relative_error"));
        }
    }
    json_t *chart = lines("Codecs: error against payload", "payload, in % of the input's bytes",
                          "relative L2 error of one step", json_values(by_name));
    json_object_update_new(
        chart, json_pack("{sb ss}", "log_x", true, "note", "Lower and further left is better."));
    keep_chart(charts, chart, "series");
    json_decref(by_name);
}
