#include "report/codec_view.h"

#include "model/params.h"
#include "report/case_cell.h"
#include "report/figure_cells.h"
#include "report/verdicts.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>

bool is_timed_codec(const json_t *result)
{
    return member_is(result, "workload", "compress") && !isnan(member_figure(result, "value"));
}

static void add_row(const json_t *record, const json_t *result, page *out)
{
    const json_t *metrics = json_object_get(result, "metrics");
    add_case(record, result, out);
    add_figure(member_figure(result, "value"), out);
    add_interval(member_figure(result, "low"), member_figure(result, "high"), out);
    add_percentage(member_figure(json_object_get(result, "peak"), "share"), out);
    add_figure(1000 * member_figure(metrics, "encode_seconds"), out);
    add_figure(1000 * member_figure(metrics, "decode_seconds"), out);
    add_figure(member_figure(metrics, "compression_ratio"), out);
    page_cell(out, TONE_PLAIN, "%.3g", member_figure(metrics, "relative_error"));
    page_cell(out, tone_of(verdict_word(result)), "%s", verdict_word(result));
}

static void add_params(const json_t *entry, page *out)
{
    char *text = params_brief(json_object_get(entry, "params"));
    page_cell(out, TONE_PLAIN, "%s", text);
    free(text);
}

static void add_gains(const json_t *gains, page *out)
{
    static const column columns[] = {{"Fast over reference", false},
                                     {"Reference ms", true},
                                     {"Fast ms", true},
                                     {"Gain", true},
                                     {"Interval", true}};
    for (size_t i = 0; i < json_array_size(gains); i++) {
        const json_t *each = json_array_get(gains, i);
        if (i == 0) {
            page_table(out, columns, COUNT_OF(columns));
        }
        add_params(each, out);
        add_figure(1000 * member_figure(each, "reference_seconds"), out);
        add_figure(1000 * member_figure(each, "fast_seconds"), out);
        add_figure(member_figure(each, "gain"), out);
        add_interval(member_figure(each, "low"), member_figure(each, "high"), out);
    }
}

static void add_times(const json_t *rows, bool by_method, page *out)
{
    const column columns[] = {{by_method ? "Fast, by method" : "Fast, by shape", false},
                              {"Cases", true},
                              {by_method ? "Encode ms/GB" : "Encode ms", true},
                              {by_method ? "Decode ms/GB" : "Decode ms", true}};
    if (json_array_size(rows) < 2) {
        return;
    }
    page_table(out, columns, COUNT_OF(columns));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *each = json_array_get(rows, i);
        page_cell(out, TONE_PLAIN, "%s", member_text(each, by_method ? "method" : "shape"));
        page_cell(out, TONE_PLAIN, "%lld", (long long)member_integer(each, "cases"));
        add_figure(1000 *
                       member_figure(each, by_method ? "encode_seconds_per_gb" : "encode_seconds"),
                   out);
        add_figure(1000 *
                       member_figure(each, by_method ? "decode_seconds_per_gb" : "decode_seconds"),
                   out);
    }
}

static void add_bests(const json_t *summary, page *out)
{
    static const column columns[] = {{"Best", false}, {"Case", false}, {"Ratio", true},
                                     {"GB/s", true},  {"Saved", true}, {"Error", true}};
    static const char *const bests[][2] = {{"ratio", "best_ratio"},
                                           {"throughput", "best_throughput"},
                                           {"memory saving", "best_memory_saving"}};
    if (!json_is_object(json_object_get(summary, "best_ratio"))) {
        return;
    }
    page_table(out, columns, COUNT_OF(columns));
    for (size_t i = 0; i < COUNT_OF(bests); i++) {
        const json_t *best = json_object_get(summary, bests[i][1]);
        page_cell(out, TONE_PLAIN, "%s", bests[i][0]);
        add_params(best, out);
        add_figure(member_figure(best, "compression_ratio"), out);
        add_figure(member_figure(best, "throughput"), out);
        page_cell(out, TONE_PLAIN, "%s", bytes_label(member_figure(best, "saved_bytes")).text);
        page_cell(out, TONE_PLAIN, "%.3g", member_figure(best, "relative_error"));
    }
}

void add_codecs(const json_t *record, page *out)
{
    static const column columns[] = {{"Codec", false},  {"GB/s", true},      {"Interval", true},
                                     {"Of read", true}, {"Encode ms", true}, {"Decode ms", true},
                                     {"Ratio", true},   {"Error", true},     {"Verdict", false}};
    const json_t *results = json_object_get(record, "results");
    const json_t *summary = json_object_get(record, "compression");
    bool begun = false;
    for (size_t i = 0; i < json_array_size(results); i++) {
        if (!is_timed_codec(json_array_get(results, i))) {
            continue;
        }
        if (!begun) {
            page_table(out, columns, COUNT_OF(columns));
            begun = true;
        }
        add_row(record, json_array_get(results, i), out);
    }
    add_gains(json_object_get(summary, "gains"), out);
    add_times(json_object_get(summary, "by_method"), true, out);
    add_times(json_object_get(summary, "by_shape"), false, out);
    add_bests(summary, out);
    if (begun) {
        page_block(out, BLOCK_TEXT);
        page_cell(
            out, TONE_PLAIN,
            "Ratio is the input's bytes over the payload's. Error is the relative L2 error of "
            "one step, which error feedback pays back later.%s",
            summary ? " Times by method and by shape are geometric means." : "");
    }
}
