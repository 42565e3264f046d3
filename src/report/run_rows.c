/* A run as one flat table, for spreadsheets and scripts. */
#include "commands/advise/view.h"
#include "commands/study/view.h"
#include "model/params.h"
#include "report/comparison_view.h"
#include "report/figure_cells.h"
#include "report/report.h"
#include "util/alloc.h"
#include "util/json.h"

#include <stdlib.h>

static const column columns[] = {
    {"host", false},
    {"device", false},
    {"workload", false},
    {"params", false},
    {"status", false},
    {"reason", false},
    {"verified", false},
    {"unit", false},
    {"value", true},
    {"low", true},
    {"high", true},
    {"seconds", true},
    {"rounds", true},
    {"library", false},
    {"peak", true},
    {"peak_source", false},
    {"share", true},
    {"floor", true},
    {"verdict", false},
    {"run_verdict", false},
    /* With --beside only. */
    {"quoted", true},
    {"ratio", true},
    {"geometric_mean", true},
};

enum { BESIDE_COLUMNS = 3 };

static void add_text(page *out, const json_t *object, const char *key)
{
    page_cell(out, TONE_PLAIN, "%s", member_text(object, key));
}

static void add_result(page *out, const json_t *result)
{
    const json_t *peak = json_object_get(result, "peak");
    char *params = params_label(json_object_get(result, "params"));
    add_text(out, result, "host");
    add_text(out, result, "device");
    add_text(out, result, "workload");
    page_cell(out, TONE_PLAIN, "%s", params);
    add_text(out, result, "status");
    add_text(out, result, "reason");
    page_cell(out, TONE_PLAIN,
              json_object_get(result, "verified") == json_true() ? "true" : "false");
    add_text(out, result, "unit");
    add_exact(result, "value", out);
    add_exact(result, "low", out);
    add_exact(result, "high", out);
    add_exact(result, "seconds", out);
    page_cell(out, TONE_PLAIN, "%zu",
              json_array_size(json_object_get(result, "rounds")) +
                  (size_t)member_integer(result, "round_count"));
    add_text(out, json_object_get(result, "metrics"), "library");
    add_exact(peak, "value", out);
    add_text(out, peak, "source");
    add_exact(peak, "share", out);
    add_exact(result, "floor", out);
    add_text(out, result, "verdict");
    free(params);
}

static void add_beside(page *out, const json_t *beside, size_t result_index)
{
    const json_t *rows = json_object_get(beside, "rows");
    const json_t *own = NULL;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        own = member_figure(row, "result") == (double)result_index ? row : own;
    }
    add_exact(own, "quoted", out);
    add_exact(own, "ratio", out);
    add_exact(own ? beside : NULL, "geometric_mean", out);
}

void run_rows(const json_t *document, page *out)
{
    const json_t *results = json_object_get(document, "results");
    const json_t *beside = json_object_get(document, "beside");
    if (json_is_object(json_object_get(document, "advice"))) {
        advice_rows(document, out);
        return;
    }
    if (is_comparison(document)) {
        comparison_rows(document, out);
        return;
    }
    if (json_object_get(document, "study")) {
        study_rows(document, out);
        return;
    }
    page_table(out, columns, COUNT_OF(columns) - (beside ? 0 : BESIDE_COLUMNS));
    for (size_t i = 0; i < json_array_size(results); i++) {
        add_result(out, json_array_get(results, i));
        add_text(out, document, "verdict");
        if (beside) {
            add_beside(out, beside, i);
        }
    }
}
