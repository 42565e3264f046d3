#include "report/cluster_view.h"

#include "commands/versus/view.h"
#include "model/params.h"
#include "report/case_cell.h"
#include "report/codec_view.h"
#include "report/figure_cells.h"
#include "report/verdicts.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_HOSTS_IN_MATRIX = 10 };

static void append_count(char **text, const char *lead, const json_t *cluster, const char *key,
                         const char *noun)
{
    const long long count = member_integer(cluster, key);
    append_string(text, "%s%lld %s%s", lead, count, noun, count == 1 ? "" : "s");
}

bool add_cluster_heading(const json_t *record, page *out)
{
    const json_t *manifest = json_object_get(record, "manifest");
    const json_t *cluster = json_object_get(manifest, "cluster");
    if (!cluster) {
        return false;
    }
    char *text = NULL;
    append_count(&text, "", cluster, "ranks", "rank");
    append_count(&text, " on ", cluster, "hosts", "host");
    append_count(&text, ": ", cluster, "cores", "core");
    append_count(&text, ", ", cluster, "gpus", "GPU");
    page_block(out, BLOCK_TEXT);
    page_cell(out, TONE_STRONG, "%s, %s, %s, %s", text,
              bytes_label(member_figure(cluster, "memory_bytes")).text,
              member_text(json_object_get(json_array_get(hosts_of(record), 0), "libraries"), "mpi"),
              member_text(manifest, "started"));
    free(text);
    return true;
}

static bool is_timed_collective(const json_t *result)
{
    return member_is(result, "workload", "collective") && member_is(result, "unit", "GB/s") &&
           !isnan(member_figure(result, "value"));
}

json_t *results_to_list(const json_t *record)
{
    const json_t *results = json_object_get(record, "results");
    const bool is_fleet = json_array_size(json_object_get(record, "fleet")) > 0;
    const bool has_matrix = json_array_size(hosts_of(record)) <= MOST_HOSTS_IN_MATRIX;
    json_t *listed = json_array();
    for (size_t i = 0; i < json_array_size(results); i++) {
        json_t *each = json_array_get(results, i);
        const bool in_spread = json_object_get(each, "fleet_median") &&
                               !member_is(each, "verdict", "fail") &&
                               !(has_matrix && member_is(each, "workload", "link"));
        if (!in_spread && !is_timed_collective(each) && !is_timed_codec(each) &&
            !is_race_entry(each) && !(is_fleet && member_is(each, "status", "skipped"))) {
            json_array_append(listed, each);
        }
    }
    return listed;
}

static bool has_other_hardware(const json_t *fleet, const json_t *group)
{
    for (size_t i = 0; !member_is(group, "workload", "link") && i < json_array_size(fleet); i++) {
        const json_t *other = json_array_get(fleet, i);
        if (member_is(other, "device", member_text(group, "device")) &&
            !member_is(other, "workload", "link") &&
            !member_is(other, "hardware", member_text(group, "hardware"))) {
            return true;
        }
    }
    return false;
}

void add_fleet(const json_t *record, page *out)
{
    static const column columns[] = {{"Across hosts", false}, {"Count", true},   {"Lowest", true},
                                     {"Median", true},        {"Highest", true}, {"Peak", true},
                                     {"Unit", false},         {"Slowest", false}};
    const json_t *fleet = json_object_get(record, "fleet");
    for (size_t i = 0; i < json_array_size(fleet); i++) {
        const json_t *group = json_array_get(fleet, i);
        const json_t *params = json_object_get(group, "params");
        const bool mixed = has_other_hardware(fleet, group);
        char *values = params_brief(params);
        if (member_integer(params, "threads") > 0) {
            append_string(&values, " threads=%lld", (long long)member_integer(params, "threads"));
        }
        if (i == 0) {
            page_table(out, columns, COUNT_OF(columns));
        }
        page_cell(out, TONE_PLAIN, "%s%s %s%s%s", member_is(group, "device", "gpu") ? "GPU " : "",
                  member_text(group, "workload"), values, mixed ? " on " : "",
                  mixed ? member_text(group, "hardware") : "");
        page_cell(out, TONE_PLAIN, "%lld", (long long)member_integer(group, "count"));
        add_figure(member_figure(group, "lowest"), out);
        add_figure(member_figure(group, "median"), out);
        add_figure(member_figure(group, "highest"), out);
        add_figure(member_figure(group, "peak"), out);
        page_cell(out, TONE_PLAIN, "%s", member_text(group, "unit"));
        page_cell(out, TONE_PLAIN, "%s", member_text(group, "slowest"));
        free(values);
    }
}

static void add_transports(const json_t *results, page *out)
{
    json_t *said = json_object();
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *metrics = json_object_get(json_array_get(results, i), "metrics");
        const char *network = member_string(metrics, "network");
        char *text = format_string(
            "%s%s, transport %s%s%s", member_is(metrics, "library", "nccl") ? "NCCL " : "",
            member_text(metrics, "library_version"), member_text(metrics, "transport"),
            network ? ", network " : "", network ? network : "");
        if (member_string(metrics, "transport") && !json_object_get(said, text)) {
            if (json_object_size(said) == 0) {
                page_block(out, BLOCK_TEXT);
                page_cell(
                    out, TONE_PLAIN,
                    "A collective or link takes its slowest rank's time. Its rounds share one "
                    "launch, so another launch may differ by more than the interval.");
            }
            json_object_set_new(said, text, json_null());
            page_block(out, BLOCK_ITEM);
            page_cell(out, TONE_PLAIN, "through");
            page_cell(out, TONE_PLAIN, "%s", text);
        }
        free(text);
    }
    json_decref(said);
}

void add_collectives(const json_t *record, page *out)
{
    static const column columns[] = {{"Case", false},    {"Time us", true},  {"p99 us", true},
                                     {"Alg GB/s", true}, {"Bus GB/s", true}, {"Interval", true},
                                     {"Peak", true},     {"Verdict", false}};
    const json_t *results = json_object_get(record, "results");
    bool begun = false;
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *each = json_array_get(results, i);
        const json_t *metrics = json_object_get(each, "metrics");
        const double peak = member_figure(json_object_get(each, "peak"), "value");
        if (!is_timed_collective(each)) {
            continue;
        }
        if (!begun) {
            page_table(out, columns, COUNT_OF(columns));
            begun = true;
        }
        add_case(record, each, out);
        add_figure(1e6 * member_figure(each, "seconds"), out);
        add_figure(member_is(json_object_get(each, "params"), "timing", "each")
                       ? 1e6 * member_figure(metrics, "p99_seconds")
                       : NAN,
                   out);
        add_figure(member_figure(metrics, "algorithm_bandwidth"), out);
        add_figure(member_figure(each, "value"), out);
        add_interval(member_figure(each, "low"), member_figure(each, "high"), out);
        page_cell(out, TONE_PLAIN, "%s", isnan(peak) ? "unknown" : figure_label(peak).text);
        page_cell(out, tone_of(verdict_word(each)), "%s", verdict_word(each));
    }
    add_transports(results, out);
}

void add_scaling(const json_t *record, page *out)
{
    static const column columns[] = {{"Pooled", false},  {"One rank", true},   {"Speed-up", true},
                                     {"Interval", true}, {"Efficiency", true}, {"Scaling", false}};
    const json_t *results = json_object_get(record, "results");
    bool begun = false;
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *metrics = json_object_get(json_array_get(results, i), "metrics");
        if (isnan(member_figure(metrics, "speed_up"))) {
            continue;
        }
        if (!begun) {
            page_table(out, columns, COUNT_OF(columns));
            begun = true;
        }
        add_case(record, json_array_get(results, i), out);
        add_figure(member_figure(metrics, "one_rank"), out);
        add_figure(member_figure(metrics, "speed_up"), out);
        add_interval(member_figure(metrics, "speed_up_low"),
                     member_figure(metrics, "speed_up_high"), out);
        page_cell(out, TONE_PLAIN, "%.0f%%", 100 * member_figure(metrics, "efficiency"));
        page_cell(out, TONE_PLAIN, "%s", member_text(metrics, "scaling"));
    }
}

void add_excluded(const json_t *record, page *out)
{
    if (*member_text(record, "exclude")) {
        page_block(out, BLOCK_TEXT);
        page_cell(out, TONE_STRONG, "Failed or missing hosts, for sbatch and srun:");
        page_block(out, BLOCK_VERBATIM);
        page_cell(out, TONE_PLAIN, "--exclude=%s", member_text(record, "exclude"));
    }
}
