#include "commands/study/view.h"

#include "model/params.h"
#include "report/figure_cells.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>

static void add_list(const json_t *rows, const column *columns, size_t count, page *out)
{
    page_table(out, columns, count);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        add_members(json_array_get(rows, i), out);
    }
}

void study_rows(const json_t *document, page *out)
{
    static const column columns[] = {{"matrix", false},
                                     {"variant", false},
                                     {"size_bytes", false},
                                     {"samples", true},
                                     {"median_time_us", true},
                                     {"p95_time_us", true},
                                     {"cycle_cv_percent", true},
                                     {"median_busbw_GBs", true},
                                     {"median_in_place_time_us", true},
                                     {"relative_to_reference_percent", true},
                                     {"first_cycle_median_us", true},
                                     {"steady_cycle_median_us", true},
                                     {"first_cycle_penalty_percent", true},
                                     {"runs", true},
                                     {"identical_low_percent", true},
                                     {"identical_high_percent", true},
                                     {"run_queue_wait", true},
                                     {"effect", false},
                                     {"exact", false}};
    add_list(json_object_get(json_object_get(document, "study"), "groups"), columns,
             COUNT_OF(columns), out);
}

void measurement_rows(const json_t *document, page *out)
{
    static const column columns[] = {
        {"run", false},      {"matrix", false},   {"variant", false},
        {"replicate", true}, {"cycle", true},     {"size_bytes", false},
        {"time_us", true},   {"busbw_GBs", true}, {"in_place_time_us", true}};
    add_list(document, columns, COUNT_OF(columns), out);
}

void sample_rows(const json_t *document, page *out)
{
    static const column columns[] = {{"run", false},
                                     {"device", false},
                                     {"at_seconds", true},
                                     {"busy", false},
                                     {"utilisation_percent", true},
                                     {"pstate", true},
                                     {"clock_mhz", true},
                                     {"temperature_celsius", true},
                                     {"power_watts", true},
                                     {"steal", true},
                                     {"run_queue_wait", true}};
    add_list(document, columns, COUNT_OF(columns), out);
}

void sample_summary_rows(const json_t *document, page *out)
{
    static const column columns[] = {{"run", false},
                                     {"device", false},
                                     {"samples", true},
                                     {"busy_samples", true},
                                     {"worst_pstate", true},
                                     {"min_clock_mhz", true},
                                     {"median_clock_mhz", true},
                                     {"max_clock_mhz", true},
                                     {"max_temperature_celsius", true},
                                     {"max_power_watts", true},
                                     {"median_steal", true},
                                     {"median_run_queue_wait", true}};
    add_list(document, columns, COUNT_OF(columns), out);
}

static void add_notes(const json_t *holder, page *out)
{
    const json_t *notes = json_object_get(holder, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++) {
        const char *note = json_string_value(json_array_get(notes, i));
        page_block(out, BLOCK_ITEM);
        page_cell(out, TONE_PLAIN, "note");
        page_cell(out, TONE_PLAIN, "%s", note ? note : "");
    }
}

void design_view(const json_t *document, page *out)
{
    static const column columns[] = {{"run", false}, {"command", false}};
    const json_t *runs = json_object_get(document, "runs");
    page_block(out, BLOCK_TEXT);
    page_cell(out, TONE_STRONG, "A study of %s: %zu runs", member_text(document, "subject"),
              json_array_size(runs));
    add_notes(document, out);
    page_table(out, columns, COUNT_OF(columns));
    for (size_t i = 0; i < json_array_size(runs); i++) {
        page_cell(out, TONE_PLAIN, "%s", member_text(json_array_get(runs, i), "name"));
        page_cell(out, TONE_PLAIN, "%s", member_text(json_array_get(runs, i), "line"));
    }
}

char *group_size_label(const json_t *group)
{
    return format_string("%s", member_string(group, "size_bytes")
                                   ? member_text(group, "size_bytes")
                                   : bytes_label(member_figure(group, "size_bytes")).text);
}

const char *effect_words(const json_t *group)
{
    if (!member_is(group, "effect", "none")) {
        return member_text(group, "effect");
    }
    return isnan(member_figure(group, "identical_low_percent")) ? "needs replicates" : "none shown";
}

static void add_effect(const json_t *group, page *out)
{
    const bool exact = json_is_true(json_object_get(group, "exact"));
    if (member_is(group, "effect", "reference") || member_is(group, "effect", "none")) {
        page_cell(out, TONE_PLAIN, "%s", effect_words(group));
    } else if (exact) {
        page_cell(out, TONE_STRONG, "%s: %+.1f%% in time", member_text(group, "effect"),
                  member_figure(group, "relative_to_reference_percent"));
    } else {
        page_cell(out, TONE_STRONG, "%s, no exact figure", member_text(group, "effect"));
    }
}

static void add_group(const json_t *group, page *out)
{
    char *size = group_size_label(group);
    page_cell(out, TONE_PLAIN, "%s", member_text(group, "variant"));
    page_cell(out, TONE_PLAIN, "%s", size);
    add_figure(member_figure(group, "median_time_us"), out);
    add_figure(member_figure(group, "p95_time_us"), out);
    page_cell(out, member_figure(group, "cycle_cv_percent") > 5 ? TONE_DOUBTFUL : TONE_PLAIN,
              "%.1f%%", member_figure(group, "cycle_cv_percent"));
    const double penalty = member_figure(group, "first_cycle_penalty_percent");
    const double low = member_figure(group, "identical_low_percent");
    add_known(out, penalty, TONE_PLAIN, "%+.1f%%", penalty);
    add_known(out, low, TONE_PLAIN, "%+.1f to %+.1f%%", low,
              member_figure(group, "identical_high_percent"));
    add_effect(group, out);
    free(size);
}

static void add_recommendations(const json_t *recommendations, page *out)
{
    page_block(out, BLOCK_TEXT);
    page_cell(out, TONE_STRONG, "Recommended settings");
    for (size_t i = 0; i < json_array_size(recommendations); i++) {
        const json_t *each = json_array_get(recommendations, i);
        char *settings = params_label(json_object_get(each, "settings"));
        page_block(out, BLOCK_ITEM);
        page_cell(out, TONE_PLAIN, "%s", member_text(each, "factor"));
        page_cell(out, TONE_PLAIN, "%s%s%s%s. %s", member_text(each, "variant"),
                  *settings ? " (" : "", settings, *settings ? ")" : "", member_text(each, "why"));
        free(settings);
    }
}

void add_study(const json_t *record, page *out)
{
    const json_t *study = json_object_get(record, "study");
    const json_t *groups = json_object_get(study, "groups");
    page_block(out, BLOCK_TEXT);
    page_cell(out, TONE_STRONG, "A study of %s: %lld runs", member_text(study, "subject"),
              (long long)member_integer(study, "runs"));
    add_notes(study, out);
    for (size_t i = 0; i < json_array_size(groups); i++) {
        const json_t *each = json_array_get(groups, i);
        const column columns[] = {{member_text(each, "matrix"), false},
                                  {"Size", false},
                                  {"Median us", true},
                                  {"p95 us", true},
                                  {"CV", true},
                                  {"First", true},
                                  {"Identical", true},
                                  {"Effect", false}};
        if (i == 0 || !member_is(json_array_get(groups, i - 1), "matrix", columns[0].title)) {
            page_table(out, columns, COUNT_OF(columns));
        }
        add_group(each, out);
    }
    page_block(out, BLOCK_TEXT);
    page_cell(
        out, TONE_PLAIN,
        "Identical is where runs with the reference's very command lay, and no effect within that "
        "is claimed. Where a CV is over 5%%, "
        "no exact figure is. First is the first cycle's time against that of the later ones.");
    add_recommendations(json_object_get(study, "recommendations"), out);
}
