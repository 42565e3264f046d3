/* A row for each figure, with its interval. */
#include "report/svg.h"
#include "util/json.h"

#include <math.h>

enum {
    ROW_HEIGHT = 22,
    LABEL_WIDTH = 410,
    LABEL_COLUMNS = 52,
    TEXT_WIDTH = 170,
    TEXT_COLUMNS = 21,
    AXIS_HEIGHT = 44
};

static void hold_row(scale *across, const json_t *row)
{
    const json_t *others = json_object_get(row, "others");
    scale_hold(across, member_figure(row, "value"));
    scale_hold(across, member_figure(row, "low"));
    scale_hold(across, member_figure(row, "high"));
    for (size_t i = 0; i < json_array_size(others); i++) {
        scale_hold(across, item_figure(others, i));
    }
}

/* Thousands of values make one path. They are scattered upwards, so that they hide each other less.
 */
static void print_swarm(const scale *across, const json_t *values, double y, FILE *stream)
{
    if (json_array_size(values) == 0) {
        return;
    }
    fputs("<path class=\"line swarm s0\" d=\"", stream);
    for (size_t i = 0; i < json_array_size(values); i++) {
        fprintf(stream, "M%.0f %.0fh0", scale_place(across, item_figure(values, i)),
                y + (double)(i * 7 % 13) - 6);
    }
    fputs("\"/>\n", stream);
}

static void print_row(const scale *across, const json_t *row, double y, FILE *stream)
{
    const char *shade = member_string(row, "tone") ? member_text(row, "tone") : "s0";
    const json_t *outliers = json_object_get(row, "outliers");
    const double low = member_figure(row, "low");
    print_svg_text(LABEL_WIDTH - 12, y + 4, "end", "", member_text(row, "label"), LABEL_COLUMNS,
                   stream);
    print_swarm(across, json_object_get(row, "others"), y, stream);
    if (!isnan(low)) {
        fprintf(stream, "<path class=\"line %s\" d=\"M%.1f %.1fv8m0 -4H%.1fm0 -4v8\"/>", shade,
                scale_place(across, low), y - 4, scale_place(across, member_figure(row, "high")));
    }
    if (!isnan(member_figure(row, "value"))) {
        fprintf(stream, "<circle class=\"%s\" cx=\"%.1f\" cy=\"%.1f\" r=\"4\"/>", shade,
                scale_place(across, member_figure(row, "value")), y);
    }
    for (size_t i = 0; i < json_array_size(outliers); i++) {
        fprintf(stream, "<path class=\"line bad\" d=\"M%.1f %.1fl8 8m0 -8l-8 8\"/>",
                scale_place(across, item_figure(outliers, i)) - 4, y - 4);
    }
    print_svg_text(across->to + 14, y + 4, "start", member_text(row, "tone"),
                   member_text(row, "text"), TEXT_COLUMNS, stream);
}

void print_dots(const json_t *chart, FILE *stream)
{
    const json_t *rows = json_object_get(chart, "rows");
    const double bottom = 8 + ROW_HEIGHT * (double)json_array_size(rows);
    const double mark = member_figure(chart, "mark");
    scale across = {NAN, NAN, LABEL_WIDTH, CHART_WIDTH - TEXT_WIDTH - 14,
                    json_is_true(json_object_get(chart, "log"))};
    scale_hold(&across, mark);
    scale_hold(&across, member_figure(chart, "least"));
    scale_hold(&across, member_figure(chart, "most"));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        hold_row(&across, json_array_get(rows, i));
    }
    scale_settle(&across);
    open_svg(chart, bottom + AXIS_HEIGHT, stream);
    print_axis(&across, false, bottom, 4, member_text(chart, "x"), stream);
    if (!isnan(mark)) {
        fprintf(stream, "<path class=\"mark\" d=\"M%.1f 4V%.1f\"/>", scale_place(&across, mark),
                bottom);
    }
    for (size_t i = 0; i < json_array_size(rows); i++) {
        print_row(&across, json_array_get(rows, i), 6 + ROW_HEIGHT * ((double)i + 0.5), stream);
    }
}
