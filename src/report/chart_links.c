/* Heat maps of the links between cards, and between hosts. */
#include "report/case_cell.h"
#include "report/charts.h"
#include "report/gpu_view.h"
#include "util/alloc.h"
#include "util/json.h"

#include <stdlib.h>
#include <string.h>

/* Past so many ends a cell is too small to see, and the fleet's spread shows the links. */
enum { MOST_ENDS = 96, MOST_MAPS = 12 };

static int by_name(const void *left, const void *right)
{
    return strverscmp(*(const char *const *)left, *(const char *const *)right);
}

/* Sets the chart's list of names for one side, and returns each name's place in it. */
static json_t *list_ends(const json_t *cells, const char *side, json_t *chart)
{
    const size_t count = json_array_size(cells);
    const char **names = (const char **)allocate(count, sizeof *names);
    json_t *places = json_object();
    for (size_t i = 0; i < count; i++) {
        names[i] = member_text(json_object_get(json_array_get(cells, i), "params"), side);
    }
    qsort((void *)names, count, sizeof *names, by_name);
    for (size_t i = 0; i < count; i++) {
        if (!json_object_get(places, names[i])) {
            json_object_set_new(places, names[i],
                                json_integer((json_int_t)json_object_size(places)));
            json_append_under(chart, side, json_string(names[i]));
        }
    }
    free((void *)names);
    return places;
}

static void chart_matrix(const json_t *cells, bool with_host, json_t *charts)
{
    const json_t *first = json_array_get(cells, 0);
    char *title = matrix_title(first, with_host);
    json_t *chart = json_pack("{ss so ss s[]}", "kind", "grid", "title",
                              json_sprintf("%s, in %s", title, member_text(first, "unit")), "unit",
                              member_text(first, "unit"), "cells");
    json_t *from = list_ends(cells, "from", chart);
    json_t *to = list_ends(cells, "to", chart);
    for (size_t i = 0; json_object_size(from) <= MOST_ENDS && json_object_size(to) <= MOST_ENDS &&
                       i < json_array_size(cells);
         i++) {
        const json_t *each = json_array_get(cells, i);
        const json_t *params = json_object_get(each, "params");
        json_append_under(chart, "cells",
                          json_pack("[OOob]", json_object_get(from, member_text(params, "from")),
                                    json_object_get(to, member_text(params, "to")),
                                    json_figure(member_figure(each, "value")),
                                    member_is(each, "verdict", "fail")));
    }
    keep_chart(charts, chart, "cells");
    json_decref(to);
    json_decref(from);
    free(title);
}

static bool has_fail(const json_t *cells)
{
    bool found = false;
    for (size_t i = 0; i < json_array_size(cells); i++) {
        found = found || member_is(json_array_get(cells, i), "verdict", "fail");
    }
    return found;
}

/* Those with a fail come first, since only some are drawn. */
void chart_links(const json_t *record, json_t *charts)
{
    json_t *rest = json_array();
    json_t *matrices = gather_matrices(json_object_get(record, "results"), rest);
    const size_t most = json_array_size(charts) + MOST_MAPS;
    for (int failed = 1; failed >= 0; failed--) {
        const char *title = NULL;
        json_t *cells = NULL;
        json_object_foreach (matrices, title, cells) {
            if (has_fail(cells) == failed && json_array_size(charts) < most) {
                chart_matrix(cells, json_array_size(hosts_of(record)) > 1, charts);
            }
        }
    }
    json_decref(matrices);
    json_decref(rest);
}
