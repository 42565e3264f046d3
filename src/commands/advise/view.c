#include "commands/advise/view.h"

#include "report/figure_cells.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>

static void add_item(const char *lead, char *text, page *out)
{
    page_block(out, BLOCK_ITEM);
    page_cell(out, TONE_PLAIN, "%s", lead);
    page_cell(out, TONE_PLAIN, "%s", text);
    free(text);
}

static void add_situation(const json_t *advice, const json_t *question, page *out)
{
    const bool measured = member_is(advice, "basis", "measured");
    const double gradient_bytes = member_figure(question, "gradient_bytes");
    const double bucket_bytes = member_figure(question, "bucket_bytes");
    page_block(out, BLOCK_TEXT);
    page_cell(out, TONE_STRONG, "%s %lld workers, %s/s, %s us, a gradient of %s",
              measured ? "Measured with" : "A prediction for",
              (long long)member_integer(advice, "workers"),
              link_rate_label(member_figure(advice, "bytes_per_second")).text,
              figure_label(1e6 * member_figure(advice, "latency_seconds")).text,
              bytes_label(gradient_bytes).text);
    add_item("basis",
             format_string(
                 "%s, on %s input, with %lld thread%s a worker",
                 measured ? "real exchanges through MPI"
                          : "no link was used; codec speeds were measured on this machine",
                 member_text(question, "input"), (long long)member_integer(question, "threads"),
                 member_integer(question, "threads") == 1 ? "" : "s"),
             out);
    if (gradient_bytes > bucket_bytes) {
        add_item(
            "scaled",
            format_string("one bucket of %s was timed, and the gradient counts as %.4g of them",
                          bytes_label(bucket_bytes).text, gradient_bytes / bucket_bytes),
            out);
    }
    if (member_is(question, "gradients_on", "gpu")) {
        add_item("GPU",
                 format_string("a codec's time includes copies to the host and back at an assumed "
                               "%.4g GB/s; dense needs no copy and no CPU",
                               member_figure(question, "copy_bytes_per_second") / 1e9),
                 out);
    }
    if (!isnan(member_figure(question, "step_seconds"))) {
        add_item("step",
                 format_string("%.4g ms of computation, %.0f%% of which can hide the exchange",
                               1000 * member_figure(question, "step_seconds"),
                               100 * member_figure(question, "overlap")),
                 out);
    }
}

static void add_break_even(const json_t *option, page *out)
{
    const double even = member_figure(option, "break_even_bytes_per_second");
    if (json_is_true(json_object_get(option, "always_pays"))) {
        page_cell(out, TONE_PLAIN, "any rate");
    } else if (even > 0) {
        page_cell(out, TONE_PLAIN, "%.3g Gbit/s", 8 * even / 1e9);
    } else {
        page_cell(out, TONE_PLAIN, "%s", even == 0 ? "never" : "");
    }
}

static void add_options(const json_t *advice, bool with_step, page *out)
{
    const bool measured = member_is(advice, "basis", "measured");
    const json_t *options = json_object_get(advice, "options");
    column columns[9] = {{"Option", false},
                         {"Payload", true},
                         {"Error", true},
                         {measured ? "Exchange ms" : "Predicted ms", true},
                         {"Interval", true}};
    size_t count = 5;
    if (measured) {
        columns[count++] = (column){"Predicted ms", true};
    }
    if (with_step) {
        columns[count++] = (column){"Step ms", true};
    }
    columns[count++] = (column){"Speed-up", true};
    columns[count++] = (column){"Break-even", true};
    page_table(out, columns, count);
    for (size_t i = 0; i < json_array_size(options); i++) {
        const json_t *each = json_array_get(options, i);
        const double bytes = member_figure(each, "payload_bytes");
        const double lost = member_figure(each, "accumulated_error");
        const char *choice = member_string(each, "choice");
        page_cell(out,
                  member_is(advice, "winner", member_text(each, "name")) ? TONE_GOOD : TONE_PLAIN,
                  "%s%s%s%s", member_text(each, "name"), choice ? " (" : "", choice ? choice : "",
                  choice ? ")" : "");
        page_cell(out, TONE_PLAIN, "%s", isnan(bytes) ? "" : bytes_label(bytes).text);
        add_known(out, lost, TONE_PLAIN, "%.2g", lost);
        add_figure(1000 * member_figure(each, "seconds"), out);
        add_interval(1000 * member_figure(each, "low"), 1000 * member_figure(each, "high"), out);
        if (measured) {
            add_figure(1000 * member_figure(each, "predicted_seconds"), out);
        }
        if (with_step) {
            add_figure(1000 * member_figure(each, "step_seconds"), out);
        }
        add_figure(member_figure(each, with_step ? "step_speed_up" : "speed_up"), out);
        add_break_even(each, out);
    }
    page_block(out, BLOCK_TEXT);
    page_cell(
        out, TONE_PLAIN,
        "Error is what accumulates over 1,000 steps with feedback. Speed-up is of %s, over %s. "
        "Under its break-even bandwidth a codec's exchange beats dense. %s",
        with_step ? "the whole step" : "the exchange", member_text(advice, "baseline"),
        measured ? "The 95% intervals come from rounds of one launch."
                 : "The intervals cover the codec speeds, and not the model of the link.");
}

void add_advice_view(const json_t *record, page *out)
{
    const json_t *advice = json_object_get(record, "advice");
    const json_t *question = json_object_get(json_object_get(record, "manifest"), "question");
    const json_t *options = json_object_get(advice, "options");
    add_situation(advice, question, out);
    add_options(advice, !isnan(member_figure(question, "step_seconds")), out);
    page_block(out, BLOCK_TEXT);
    page_cell(out, TONE_STRONG, "Rejected");
    for (size_t i = 0; i < json_array_size(options); i++) {
        const json_t *each = json_array_get(options, i);
        if (member_string(each, "rejected")) {
            add_item(member_text(each, "name"), format_string("%s", member_text(each, "rejected")),
                     out);
        }
    }
    page_block(out, BLOCK_TEXT);
    page_cell(out, TONE_STRONG, "Advice%s: %s.",
              member_is(advice, "basis", "measured") ? "" : " (a prediction)",
              member_text(advice, "recommendation"));
    page_block(out, BLOCK_TEXT);
    page_cell(out, TONE_PLAIN, "%s", member_text(advice, "caveat"));
}

void advice_rows(const json_t *record, page *out)
{
    static const column columns[] = {{"basis", false},
                                     {"winner", false},
                                     {"name", false},
                                     {"exchange", false},
                                     {"payload_bytes", true},
                                     {"accumulated_error", true},
                                     {"seconds", true},
                                     {"low", true},
                                     {"high", true},
                                     {"predicted_seconds", true},
                                     {"measured_seconds", true},
                                     {"speed_up", true},
                                     {"step_seconds", true},
                                     {"step_speed_up", true},
                                     {"break_even_bytes_per_second", true},
                                     {"rejected", false}};
    const json_t *advice = json_object_get(record, "advice");
    const json_t *options = json_object_get(advice, "options");
    page_table(out, columns, COUNT_OF(columns));
    for (size_t i = 0; i < json_array_size(options); i++) {
        for (size_t j = 0; j < COUNT_OF(columns); j++) {
            const json_t *from = j < 2 ? advice : json_array_get(options, i);
            if (columns[j].numeric) {
                add_exact(from, columns[j].title, out);
            } else {
                page_cell(out, TONE_PLAIN, "%s", member_text(from, columns[j].title));
            }
        }
    }
}
