/* Series of points on two axes, with a key beside them. */
#include "report/svg.h"
#include "util/alloc.h"
#include "util/json.h"

#include <math.h>
#include <stdlib.h>

enum { LEFT = 78, RIGHT = 620, TOP = 12, BOTTOM = 290, AXIS_HEIGHT = 44 };
enum { COLOURS = 8, MOST_KEYED = 16, KEY_COLUMNS = 44, KEY_HEIGHT = 18, MOST_POINTS_OF_MANY = 100 };

static bool can_show(const scale *across, const scale *up, const json_t *point)
{
    const double x = item_figure(point, 0);
    const double y = item_figure(point, 1);
    return !isnan(x + y) && (!across->log || x > 0) && (!up->log || y > 0);
}

/* Once the colours are used up, they come again with squares and dashes. */
static void print_dot(double x, double y, size_t index, FILE *stream)
{
    fprintf(stream,
            index < COLOURS ? "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"3.5\"/>"
                            : "<path d=\"M%.1f %.1fm-3.5 -3.5h7v7h-7z\"/>",
            x, y);
}

static const char *line_classes(const json_t *series, size_t index)
{
    return member_is(series, "style", "dashed") ||
                   (index >= COLOURS && member_is(series, "style", "line"))
               ? "line dashed"
               : "line";
}

static void print_points(const scale *across, const scale *up, const json_t *series, size_t index,
                         bool is_one_of_many, FILE *stream)
{
    const json_t *points = json_object_get(series, "points");
    const size_t stride = is_one_of_many ? json_array_size(points) / MOST_POINTS_OF_MANY + 1 : 1;
    const bool joined = !member_is(series, "style", "dots");
    const bool dotted = !joined || (member_is(series, "style", "both") && !is_one_of_many);
    char *path = allocate(1, 1);
    for (size_t i = 0; i < json_array_size(points); i += stride) {
        const json_t *point = json_array_get(points, i);
        if (!can_show(across, up, point)) {
            continue;
        }
        const double x = scale_place(across, item_figure(point, 0));
        const double y = scale_place(up, item_figure(point, 1));
        append_string(&path, "%c%.1f %.1f", *path ? 'L' : 'M', x, y);
        if (dotted) {
            print_dot(x, y, index, stream);
        }
    }
    if (joined && *path) {
        fprintf(stream, "<path class=\"%s\" d=\"%s\"/>\n",
                is_one_of_many ? "line many" : line_classes(series, index), path);
    }
    free(path);
}

static void print_key(const json_t *series, size_t index, FILE *stream)
{
    const double y = TOP + 6 + KEY_HEIGHT * (double)index;
    if (!member_is(series, "style", "dots")) {
        fprintf(stream, "<path class=\"%s\" d=\"M%d %.1fh18\"/>", line_classes(series, index),
                RIGHT + 14, y);
    }
    if (member_is(series, "style", "dots") || member_is(series, "style", "both")) {
        print_dot(RIGHT + 23, y, index, stream);
    }
    print_svg_text(RIGHT + 38, y + 4, "start", "", member_text(series, "name"), KEY_COLUMNS,
                   stream);
}

/* Of too many, only those with a tone get a colour and a key. They are drawn last, on top. */
static void print_all(const scale *across, const scale *up, const json_t *all, FILE *stream)
{
    const bool crowded = json_array_size(all) > MOST_KEYED;
    size_t keyed = 0;
    for (int toned = 0; toned < 2; toned++) {
        for (size_t i = 0; i < json_array_size(all); i++) {
            const json_t *series = json_array_get(all, i);
            if ((member_string(series, "tone") != NULL) != toned) {
                continue;
            }
            const bool has_key = (toned || !crowded) && keyed < MOST_KEYED;
            char *shade = toned ? format_string("%s", member_text(series, "tone"))
                                : format_string("s%zu", keyed % COLOURS);
            fprintf(stream, "<g class=\"%s\">", shade);
            print_points(across, up, series, keyed, crowded && !toned, stream);
            if (has_key) {
                print_key(series, keyed++, stream);
            }
            fputs("</g>\n", stream);
            free(shade);
        }
    }
    if (keyed < json_array_size(all)) {
        char *rest =
            format_string("%zu%s series", json_array_size(all) - keyed, keyed ? " more" : "");
        print_svg_text(RIGHT + 38, TOP + 10 + KEY_HEIGHT * (double)keyed, "start", "s0", rest,
                       KEY_COLUMNS, stream);
        free(rest);
    }
}

void print_lines(const json_t *chart, FILE *stream)
{
    const json_t *all = json_object_get(chart, "series");
    scale across = {NAN,
                    NAN,
                    LEFT,
                    RIGHT,
                    json_is_true(json_object_get(chart, "log_x")),
                    json_is_true(json_object_get(chart, "bytes_x"))};
    scale up = {NAN, NAN, BOTTOM, TOP, json_is_true(json_object_get(chart, "log_y"))};
    scale_hold(&across, 0);
    scale_hold(&up, 0);
    for (size_t i = 0; i < json_array_size(all); i++) {
        const json_t *points = json_object_get(json_array_get(all, i), "points");
        for (size_t j = 0; j < json_array_size(points); j++) {
            scale_hold(&across, item_figure(json_array_get(points, j), 0));
            scale_hold(&up, item_figure(json_array_get(points, j), 1));
        }
    }
    scale_settle(&across);
    scale_settle(&up);
    open_svg(chart, BOTTOM + AXIS_HEIGHT, stream);
    print_axis(&across, false, BOTTOM, TOP, member_text(chart, "x"), stream);
    print_axis(&up, true, LEFT, RIGHT, member_text(chart, "y"), stream);
    print_all(&across, &up, all, stream);
}
