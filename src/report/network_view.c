#include "report/network_view.h"

#include "report/case_cell.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/units.h"

#include <math.h>

static void add_summary(const json_t *record, const json_t *result, page *out)
{
    const json_t *metrics = json_object_get(result, "metrics");
    const char *memory = json_object_get(metrics, "device_memory_bytes") ? "device_memory_bytes"
                                                                         : "peak_memory_bytes";
    add_case(record, result, out);
    page_cell(out, TONE_PLAIN, "%s",
              figure_label(1000 * member_figure(metrics, "p50_seconds")).text);
    page_cell(out, TONE_PLAIN, "%s",
              figure_label(1000 * member_figure(metrics, "p99_seconds")).text);
    page_cell(out, TONE_PLAIN, "%lld", (long long)member_integer(metrics, "samples"));
    page_cell(out, TONE_PLAIN, "%s", figure_label(member_figure(metrics, "gflops")).text);
    page_cell(out, TONE_PLAIN, "%s", bytes_label(member_figure(metrics, memory)).text);
}

static void add_times(const json_t *entry, double total_seconds, page *out)
{
    const double seconds = member_figure(entry, "seconds");
    const double operations = member_figure(entry, "operations");
    page_cell(out, TONE_PLAIN, "%.3f", 1000 * seconds);
    page_cell(out, TONE_PLAIN, "%.1f%%", 100 * seconds / total_seconds);
    page_cell(out, TONE_PLAIN, "%s",
              operations > 0 ? figure_label(operations / seconds / 1e9).text : "");
}

static void add_to(json_t *sums, const json_t *entry, const char *key)
{
    json_object_set_new(sums, key,
                        json_figure(fmax(0, member_figure(sums, key)) + member_figure(entry, key)));
}

static void add_layers(const json_t *record, const json_t *result, page *out)
{
    static const column columns[] = {
        {"Layer", false}, {"Method", false}, {"ms", true}, {"Share", true}, {"GFLOP/s", true}};
    const json_t *layers = json_object_get(json_object_get(result, "metrics"), "layers");
    json_t *kinds = json_object();
    double total_seconds = 0;
    for (size_t i = 0; i < json_array_size(layers); i++) {
        const json_t *each = json_array_get(layers, i);
        if (!json_object_get(kinds, member_text(each, "kind"))) {
            json_object_set_new(kinds, member_text(each, "kind"), json_object());
        }
        add_to(json_object_get(kinds, member_text(each, "kind")), each, "seconds");
        add_to(json_object_get(kinds, member_text(each, "kind")), each, "operations");
        total_seconds += member_figure(each, "seconds");
    }
    page_block(out, BLOCK_TEXT);
    add_case(record, result, out);
    page_table(out, columns, COUNT_OF(columns));
    for (size_t i = 0; i < json_array_size(layers); i++) {
        page_cell(out, TONE_PLAIN, "%s", member_text(json_array_get(layers, i), "name"));
        page_cell(out, TONE_PLAIN, "%s", member_text(json_array_get(layers, i), "method"));
        add_times(json_array_get(layers, i), total_seconds, out);
    }
    const char *kind = NULL;
    json_t *sums = NULL;
    json_object_foreach (kinds, kind, sums) {
        page_cell(out, TONE_STRONG, "every %s", kind);
        page_cell(out, TONE_PLAIN, "%s", "");
        add_times(sums, total_seconds, out);
    }
    json_decref(kinds);
}

void add_networks(const json_t *record, page *out)
{
    static const column columns[] = {{"Network", false}, {"Median ms", true}, {"p99 ms", true},
                                     {"Samples", true},  {"GFLOP/s", true},   {"Memory", true}};
    const json_t *results = json_object_get(record, "results");
    bool begun = false;
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        if (isnan(member_figure(json_object_get(result, "metrics"), "gflops"))) {
            continue;
        }
        if (!begun) {
            page_table(out, columns, COUNT_OF(columns));
            begun = true;
        }
        add_summary(record, result, out);
    }
    for (size_t i = 0; i < json_array_size(results); i++) {
        if (json_object_get(json_object_get(json_array_get(results, i), "metrics"), "layers")) {
            add_layers(record, json_array_get(results, i), out);
        }
    }
}
