#include "commands/study/view.h"

#include "commands/study/analysis.h"
#include "model/params.h"
#include "report/figure_cells.h"
#include "report/gauge.h"
#include "report/verdicts.h"
#include "stats/tails.h"
#include "util/text.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>

static bool is_study(const run *sealed)
{
    return property_has(&sealed->sections, STUDY_SECTION);
}

/* It is blank for a run that is no study. The caller frees it. */
static study_summary summary_of(const run *sealed)
{
    study_summary summary;
    property_decode(&sealed->sections, STUDY_SECTION, &study_summary_schema, &summary);
    /* A stored study may hold a percentile of too few cycles. */
    FOR_EACH_MUTABLE (group, &summary.groups) {
        group->p95_time_us = supported_percentile(group->p95_time_us, 0.95, group->samples);
    }
    return summary;
}

static void add_rows(const run *sealed, page *out)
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
    study_summary summary = summary_of(sealed);
    page_table(out, columns, COUNT_OF(columns));
    FOR_EACH (group, &summary.groups) {
        add_members(&study_group_schema, group, out);
    }
    SCHEMA_FREE(study_summary, &summary);
}

static void add_heading(const char *title, double runs, const string_list *notes, page *out)
{
    page_text(out, TONE_STRONG, "A study of %s: %lld runs", or_empty(title), whole_number(runs));
    for (size_t i = 0; i < notes->count; i++) {
        page_item(out, TONE_PLAIN, "note", "%s", or_empty(notes->items[i]));
    }
}

void design_view(const void *item, page *out)
{
    static const column columns[] = {{"run", false}, {"command", false}};
    const study_design *design = item;
    add_heading(design->subject, (double)design->runs.count, &design->notes, out);
    page_table(out, columns, COUNT_OF(columns));
    FOR_EACH (each, &design->runs) {
        page_words(out, each->name);
        page_words(out, each->line);
    }
}

/* "1 MiB", or the case's label. The caller frees it. */
static char *size_label(const study_group *group)
{
    const char *words = scalar_string(group->size);
    return copy_string(words ? words : bytes_label(scalar_number(group->size)).text);
}

static const char *effect_words(const study_group *group)
{
    if (group->effect != EFFECT_NONE) {
        return or_empty(effect_names[group->effect]);
    }
    return isnan(group->identical_low_percent) ? "needs replicates" : "none shown";
}

static void add_effect(const study_group *group, page *out)
{
    if (group->effect == EFFECT_REFERENCE || group->effect == EFFECT_NONE) {
        page_words(out, effect_words(group));
    } else if (group->exact && !isnan(group->change_percent)) {
        page_cell(out, TONE_STRONG, "%s: %+.1f%% in time", effect_words(group),
                  group->change_percent);
    } else {
        page_cell(out, TONE_STRONG, "%s, no exact figure", effect_words(group));
    }
}

static void add_group(const study_group *group, page *out)
{
    char *size = size_label(group);
    page_words(out, group->variant);
    page_words(out, size);
    add_figure(group->median_time_us, out);
    add_percentile(group->p95_time_us, 0.95, group->samples, out);
    add_known(out, group->cycle_cv_percent,
              group->cycle_cv_percent > 5 ? TONE_DOUBTFUL : TONE_PLAIN, "%.1f%%",
              group->cycle_cv_percent);
    const double penalty = group->first_cycle_penalty_percent;
    const double low = group->identical_low_percent;
    add_known(out, penalty, TONE_PLAIN, "%+.1f%%", penalty);
    add_known(out, low, TONE_PLAIN, "%+.1f to %+.1f%%", low, group->identical_high_percent);
    add_effect(group, out);
    free(size);
}

static void add_recommendations(const recommendation_list *recommendations, page *out)
{
    page_text(out, TONE_STRONG, "Recommended settings");
    FOR_EACH (each, recommendations) {
        char *settings = params_label(&each->settings);
        page_item(out, TONE_PLAIN, or_empty(each->factor), "%s%s%s%s. %s", or_empty(each->variant),
                  *settings ? " (" : "", settings, *settings ? ")" : "", or_empty(each->why));
        free(settings);
    }
}

static void add_body(const run *sealed, page *out)
{
    study_summary summary = summary_of(sealed);
    add_heading(summary.subject, summary.runs, &summary.notes, out);
    FOR_EACH (group, &summary.groups) {
        const column columns[] = {{or_empty(group->factor), false},
                                  {"Size", false},
                                  {"Median us", true},
                                  {"p95 us", true},
                                  {"CV", true},
                                  {"First", true},
                                  {"Identical", true},
                                  {"Effect", false}};
        if (group == summary.groups.items || !text_is(group[-1].factor, group->factor)) {
            page_table(out, columns, COUNT_OF(columns));
        }
        add_group(group, out);
    }
    page_text(out, TONE_PLAIN,
              "Identical is the range of runs with the same command as the reference; no effect "
              "within it is claimed. Where a CV is over 5%%, no exact figure is given. First is "
              "the first cycle's time against that of the later ones.");
    add_recommendations(&summary.recommendations, out);
    SCHEMA_FREE(study_summary, &summary);
}

static chart chart_of_size(const study_group *groups, const index_group *size)
{
    char *title = format_string("Effects at %s", size->key);
    chart made = dots_chart(title,
                            "The bar is the range of identical runs. A dot has to be well clear of "
                            "it to show an effect.",
                            "time, over that of the factor's reference", 1);
    made.log_x = true;
    FOR_EACH (index, &size->members) {
        const study_group *group = &groups[*index];
        if (group->effect != EFFECT_REFERENCE) {
            char *name = format_string("%s: %s", or_empty(group->factor), or_empty(group->variant));
            const estimate ratio = {1 + group->change_percent / 100,
                                    1 + group->identical_low_percent / 100,
                                    1 + group->identical_high_percent / 100};
            chart_add_row(&made, name, ratio, tone_of_difference(effect_names[group->effect]), "%s",
                          effect_words(group));
            free(name);
        }
    }
    free(title);
    return made;
}

static void add_charts(const run *sealed, chart_list *charts)
{
    study_summary summary = summary_of(sealed);
    index_groups by_size = {0};
    for (size_t i = 0; i < summary.groups.count; i++) {
        char *size = size_label(&summary.groups.items[i]);
        groups_add(&by_size, size, i);
        free(size);
    }
    FOR_EACH (size, &by_size) {
        keep_chart(charts, chart_of_size(summary.groups.items, size));
    }
    groups_free(&by_size);
    SCHEMA_FREE(study_summary, &summary);
}

static void print_gauges(const run *sealed, FILE *stream)
{
    study_summary summary = summary_of(sealed);
    gauge median = {"study_median_seconds", "A variant's median time."};
    FOR_EACH (group, &summary.groups) {
        char *labels =
            GAUGE_LABELS({"matrix", scalar_text(group->factor)},
                         {"variant", scalar_text(group->variant)}, {"size_bytes", group->size});
        gauge_set(&median, labels, 1e-6 * group->median_time_us);
        free(labels);
    }
    gauge_print(&median, stream);
    SCHEMA_FREE(study_summary, &summary);
}

const command_view study_view = {
    .owns = is_study,
    .body = add_body,
    .rows = add_rows,
    .late_charts = add_charts,
    .print_gauges = print_gauges,
};
