/* What is worth drawing of a run, as the charts of svg.h. Each function adds none where the run has
 * nothing of its kind. */
#pragma once

#include <jansson.h>

json_t *charts_of(const json_t *record);

typedef void chart_maker(const json_t *record, json_t *charts);

chart_maker chart_shares, chart_fleet, chart_race, chart_study, chart_comparison; /* chart_rows.c */
chart_maker chart_sizes, chart_soak, chart_codecs; /* chart_series.c */
chart_maker chart_roofline, chart_links;

/* Appends the chart unless its `key` is empty. Takes it. */
void keep_chart(json_t *charts, json_t *chart, const char *key);

/* Adds a point to the series of that name in `by_name`, and returns the series. */
json_t *add_point(json_t *by_name, const char *name, const char *style, double x, double y);

/* "bad", "doubtful" or NULL. */
const char *tone_of_result(const json_t *result);

/* A result's case without its host, and without `axis` unless that is NULL. The caller frees it. */
char *case_without(const json_t *result, const char *axis);
