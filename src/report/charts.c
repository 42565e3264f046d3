#include "report/charts.h"

#include "report/case_cell.h"
#include "report/verdicts.h"
#include "util/alloc.h"
#include "util/json.h"

json_t *charts_of(const json_t *record)
{
    static chart_maker *const makers[] = {
        chart_comparison, chart_soak,  chart_fleet, chart_race,   chart_shares,
        chart_roofline,   chart_sizes, chart_links, chart_codecs, chart_study};
    json_t *charts = json_array();
    for (size_t i = 0; i < COUNT_OF(makers); i++) {
        makers[i](record, charts);
    }
    return charts;
}

void keep_chart(json_t *charts, json_t *chart, const char *key)
{
    if (json_array_size(json_object_get(chart, key)) > 0) {
        json_array_append(charts, chart);
    }
    json_decref(chart);
}

json_t *add_point(json_t *by_name, const char *name, const char *style, double x, double y)
{
    if (!json_object_get(by_name, name)) {
        json_object_set_new(
            by_name, name,
            json_pack("{so ss s[]}", "name", json_text(name), "style", style, "points"));
    }
    json_t *series = json_object_get(by_name, name);
    json_t *points = json_object_get(series, "points");
    size_t place = json_array_size(points);
    while (place > 0 &&
           json_number_value(json_array_get(json_array_get(points, place - 1), 0)) > x) {
        place--;
    }
    json_array_insert_new(points, place, json_pack("[oo]", json_figure(x), json_figure(y)));
    return series;
}

const char *tone_of_result(const json_t *result)
{
    const tone shade = tone_of(verdict_word(result));
    return shade == TONE_BAD ? "bad" : shade == TONE_DOUBTFUL ? "doubtful" : NULL;
}

char *case_without(const json_t *result, const char *axis)
{
    json_t *params = json_copy(json_object_get(result, "params"));
    json_object_del(params, "threads");
    json_object_del(params, axis);
    json_t *bare = json_pack("{ss ss so?}", "workload", member_text(result, "workload"), "device",
                             member_text(result, "device"), "params", params);
    char *words = case_words(NULL, bare);
    const long long threads = member_integer(json_object_get(result, "params"), "threads");
    if (threads > 0) {
        append_string(&words, ", %lld thread%s", threads, threads == 1 ? "" : "s");
    }
    json_decref(bare);
    return words;
}
