/* The table of codec results, and their summary. */
#include "model/params.h"
#include "report/case_cell.h"
#include "report/figure_cells.h"
#include "report/sections.h"
#include "report/verdicts.h"
#include "util/units.h"

#include <math.h>

bool is_timed_codec(const result *measured)
{
    return measured->traits.compares_codecs && !isnan(measured->figure.value);
}

static void add_error(double relative_error, page *out)
{
    add_known(out, relative_error, TONE_PLAIN, "%.3g", relative_error);
}

static void add_row(const run *sealed, const result *measured, page *out)
{
    static const column columns[] = {{"Codec", false},  {"GB/s", true},      {"Interval", true},
                                     {"Of read", true}, {"Encode ms", true}, {"Decode ms", true},
                                     {"Ratio", true},   {"Error", true},     {"Verdict", false}};
    const properties *metrics = &measured->metrics;
    page_row(out, columns, COUNT_OF(columns));
    add_case(sealed, measured, out);
    add_figure(measured->figure.value, out);
    add_interval(measured->figure.low, measured->figure.high, out);
    add_percentage(measured->peak.share.value, out);
    add_figure(1000 * property_number(metrics, "encode_seconds"), out);
    add_figure(1000 * property_number(metrics, "decode_seconds"), out);
    add_figure(property_number(metrics, "compression_ratio"), out);
    add_error(property_number(metrics, "relative_error"), out);
    add_verdict_word(measured, out);
}

static void add_gains(const compression_summary *summary, page *out)
{
    static const column columns[] = {{"Fast over reference", false},
                                     {"Reference ms", true},
                                     {"Fast ms", true},
                                     {"Gain", true},
                                     {"Interval", true}};
    FOR_EACH (each, &summary->gains) {
        page_row(out, columns, COUNT_OF(columns));
        page_take(out, params_brief(&each->params));
        add_figure(1000 * each->reference_seconds, out);
        add_figure(1000 * each->fast_seconds, out);
        add_figure(each->gain, out);
        add_interval(each->low, each->high, out);
    }
}

static void add_times(const codec_times_list *rows, bool by_method, page *out)
{
    const column columns[] = {{by_method ? "Fast, by method" : "Fast, by shape", false},
                              {"Cases", true},
                              {by_method ? "Encode ms/GB" : "Encode ms", true},
                              {by_method ? "Decode ms/GB" : "Decode ms", true}};
    if (rows->count < 2) {
        return;
    }
    page_table(out, columns, COUNT_OF(columns));
    FOR_EACH (each, rows) {
        page_words(out, each->name);
        add_count(each->cases, out);
        add_figure(1000 * each->encode_seconds, out);
        add_figure(1000 * each->decode_seconds, out);
    }
}

static void add_best(const char *measure, const best_codec *best, page *out)
{
    if (!best) {
        return;
    }
    page_words(out, measure);
    page_take(out, params_brief(&best->params));
    add_figure(best->compression_ratio, out);
    add_figure(best->throughput, out);
    page_words(out, bytes_label(best->saved_bytes).text);
    add_error(best->relative_error, out);
}

static void add_summary(const compression_summary *summary, page *out)
{
    static const column columns[] = {{"Best", false}, {"Case", false}, {"Ratio", true},
                                     {"GB/s", true},  {"Saved", true}, {"Error", true}};
    add_gains(summary, out);
    add_times(&summary->by_method, true, out);
    add_times(&summary->by_shape, false, out);
    if (summary->best_ratio) {
        page_table(out, columns, COUNT_OF(columns));
        add_best("ratio", summary->best_ratio, out);
        add_best("throughput", summary->best_throughput, out);
        add_best("memory saving", summary->best_memory_saving, out);
    }
}

void add_codecs(const run *sealed, page *out)
{
    bool any = false;
    FOR_EACH (each, &sealed->results) {
        if (is_timed_codec(each)) {
            add_row(sealed, each, out);
            any = true;
        }
    }
    if (sealed->compression) {
        add_summary(sealed->compression, out);
    }
    if (any) {
        page_text(
            out, TONE_PLAIN,
            "Ratio is the input's bytes over the payload's. Error is the relative L2 error of "
            "one step, which error feedback pays back later.%s",
            sealed->compression ? " Times by method and by shape are geometric means." : "");
    }
}
