#include "report/comparison_view.h"

#include "model/params.h"
#include "report/case_cell.h"
#include "report/figure_cells.h"
#include "util/alloc.h"
#include "util/json.h"

#include <math.h>
#include <stdlib.h>

static const json_t *part_of(const json_t *record, const char *key)
{
    return json_object_get(json_object_get(record, "comparison"), key);
}

bool is_comparison(const json_t *record)
{
    return json_object_get(json_object_get(record, "manifest"), "compared") != NULL;
}

static void add_change(const json_t *record, const json_t *each, page *out)
{
    const bool slower = member_is(each, "outcome", "slower");
    const double change = member_figure(each, "change");
    const double low = member_figure(each, "low");
    add_case(record, each, out);
    add_figure(member_figure(each, "before"), out);
    add_figure(member_figure(each, "after"), out);
    page_cell(out, TONE_PLAIN, "%s", member_text(each, "unit"));
    add_known(out, change, TONE_PLAIN, "%+.1f%%", 100 * change);
    page_cell(out, TONE_PLAIN, isnan(low) ? "none" : "%+.1f to %+.1f%%", 100 * low,
              100 * member_figure(each, "high"));
    if (member_is(each, "outcome", "same")) {
        page_cell(out, TONE_PLAIN, "same, within %g%%",
                  100 * json_number_value(part_of(record, "min_change")));
    } else {
        page_cell(out,
                  slower                                 ? TONE_BAD
                  : member_is(each, "outcome", "faster") ? TONE_GOOD
                                                         : TONE_PLAIN,
                  "%s%s%s", member_text(each, "outcome"), member_string(each, "doubt") ? ": " : "",
                  member_text(each, "doubt"));
    }
}

static void add_one_sided(const json_t *record, const char *key, const char *title, page *out)
{
    const json_t *cases = part_of(record, key);
    if (json_array_size(cases) > 0) {
        page_table(out, &(column){title, false}, 1);
    }
    for (size_t i = 0; i < json_array_size(cases); i++) {
        add_case(record, json_array_get(cases, i), out);
    }
}

static void add_value(const json_t *value, page *out)
{
    char *dumped =
        json_is_string(value) ? NULL : json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    page_cell(out, TONE_PLAIN, "%s",
              json_is_string(value)            ? json_string_value(value)
              : dumped && !json_is_null(value) ? dumped
                                               : "none");
    free(dumped);
}

static void add_differences(const json_t *differences, page *out)
{
    static const column columns[] = {{"Differs", false}, {"Before", false}, {"After", false}};
    if (json_array_size(differences) == 0) {
        page_block(out, BLOCK_TEXT);
        page_cell(out, TONE_PLAIN, "The two manifests are the same.");
        return;
    }
    page_table(out, columns, COUNT_OF(columns));
    for (size_t i = 0; i < json_array_size(differences); i++) {
        const json_t *each = json_array_get(differences, i);
        page_cell(out, TONE_PLAIN, "%s", member_text(each, "key"));
        add_value(json_object_get(each, "before"), out);
        add_value(json_object_get(each, "after"), out);
    }
}

void add_comparison(const json_t *record, page *out)
{
    static const column columns[] = {{"Compared", false}, {"Before", true}, {"After", true},
                                     {"Unit", false},     {"Speed", true},  {"Interval", true},
                                     {"Outcome", false}};
    const json_t *cases = part_of(record, "cases");
    if (!cases) {
        return;
    }
    for (size_t i = 0; i < json_array_size(cases); i++) {
        if (i == 0) {
            page_table(out, columns, COUNT_OF(columns));
        }
        add_change(record, json_array_get(cases, i), out);
    }
    page_block(out, BLOCK_TEXT);
    page_cell(
        out, TONE_PLAIN,
        "A case is slower or faster only where its whole %.4g%% interval lies beyond %g%%. No "
        "interval sees drift that is slower than its run; several runs a side do.",
        100 * json_number_value(part_of(record, "confidence")),
        100 * json_number_value(part_of(record, "min_change")));
    add_one_sided(record, "only_before", "Only before", out);
    add_one_sided(record, "only_after", "Only after", out);
    add_differences(part_of(record, "differences"), out);
}

void comparison_rows(const json_t *record, page *out)
{
    static const column columns[] = {{"host", false},   {"device", false},  {"workload", false},
                                     {"params", false}, {"unit", false},    {"before", true},
                                     {"after", true},   {"change", true},   {"low", true},
                                     {"high", true},    {"outcome", false}, {"doubt", false}};
    static const char *const lists[] = {"cases", "only_before", "only_after"};
    page_table(out, columns, COUNT_OF(columns));
    for (size_t list = 0; list < COUNT_OF(lists); list++) {
        for (size_t i = 0; i < json_array_size(part_of(record, lists[list])); i++) {
            json_t *row = json_copy(json_array_get(part_of(record, lists[list]), i));
            char *params = params_label(json_object_get(row, "params"));
            json_object_set_new(row, "params", json_text(params));
            json_object_update_missing_new(row, json_pack("{ss}", "outcome", lists[list]));
            add_members(row, out);
            json_decref(row);
            free(params);
        }
    }
}
