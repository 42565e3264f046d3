#include "checks/beside.h"

#include "stats/stats.h"
#include "util/alloc.h"
#include "util/embedded.h"
#include "util/json.h"
#include "util/names.h"

#include <math.h>
#include <stdlib.h>

bool find_quoted(const char *name, json_t **entry, error *problem)
{
    json_t *entries = json_loads(embedded_file("quoted.json"), 0, NULL);
    const char **names = (const char **)allocate(json_array_size(entries) + 1, sizeof(char *));
    for (size_t i = 0; i < json_array_size(entries); i++) {
        names[i] = member_text(json_array_get(entries, i), "name");
    }
    int index = 0;
    const bool found = find_name("hardware", names, name, &index, problem);
    *entry = found ? json_incref(json_array_get(entries, (size_t)index)) : NULL;
    free((void *)names);
    json_decref(entries);
    return found;
}

static bool has_all(const json_t *row, const json_t *figure, const char *group)
{
    const char *key = NULL;
    json_t *wanted = NULL;
    json_object_foreach (json_object_get(figure, group), key, wanted) {
        /* A pool whose ranks each take a batch of one is doing the quoted work. */
        const json_t *share = json_object_get(json_object_get(row, "metrics"), "first_share");
        if (!json_equal(json_object_get(json_object_get(row, group), key), wanted) &&
            !json_equal(json_object_get(share, key), wanted)) {
            return false;
        }
    }
    return true;
}

static json_t *compare(const json_t *results, const json_t *figure)
{
    double best = NAN;
    json_t *index = json_null();
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *each = json_array_get(results, i);
        if (member_is(each, "workload", member_text(figure, "workload")) &&
            member_is(each, "status", "ok") && has_all(each, figure, "params") &&
            has_all(each, figure, "metrics") && member_figure(each, "value") > fmax(0, best)) {
            best = member_figure(each, "value");
            json_decref(index);
            index = json_integer((json_int_t)i);
        }
    }
    /* A quoted range stands for its geometric middle. */
    const double low = member_figure(figure, "low");
    const double high = fmax(low, member_figure(figure, "high"));
    const double quoted = high > low ? sqrt(low * high) : low;
    return json_pack("{ss ss sf sf sf so so so}", "work", member_text(figure, "work"), "unit",
                     member_text(figure, "unit"), "quoted", quoted, "quoted_low", low,
                     "quoted_high", high, "result", index, "value", json_figure(best), "ratio",
                     json_figure(best / quoted));
}

void set_beside(json_t *record, const json_t *entry)
{
    const json_t *figures = json_object_get(entry, "figures");
    json_t *rows = json_array();
    double *ratios = allocate(json_array_size(figures), sizeof *ratios);
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(figures); i++) {
        json_t *row = compare(json_object_get(record, "results"), json_array_get(figures, i));
        ratios[count] = member_figure(row, "ratio");
        count += isnan(ratios[count]) ? 0 : 1;
        json_array_append_new(rows, row);
    }
    json_object_set_new(record, "beside",
                        json_pack("{ss ss ss so so}", "name", member_text(entry, "name"), "title",
                                  member_text(entry, "title"), "source", "quoted", "rows", rows,
                                  "geometric_mean", json_figure(geometric_mean(ratios, count))));
    free(ratios);
}
