/* Draws series of points on two axes, with a key beside them. */
#include "report/markup.h"
#include "report/svg.h"

#include <math.h>
#include <stdlib.h>

enum { LEFT = 78, RIGHT = 620, TOP = 12, BOTTOM = 290, AXIS_HEIGHT = 44 };
enum { COLOURS = 8, MOST_KEYED = 16, KEY_COLUMNS = 44, KEY_HEIGHT = 18, MOST_POINTS_OF_MANY = 100 };

static bool can_show(const scale *across, const scale *up, chart_point point)
{
    return isfinite(point.x) && isfinite(point.y) && (!across->log || point.x > 0) &&
           (!up->log || point.y > 0);
}

/* The colours repeat after the first COLOURS series, with squares and dashes. */
static void print_dot(double x, double y, size_t index, FILE *stream)
{
    fprintf(stream,
            index < COLOURS ? "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"3.5\"/>"
                            : "<path d=\"M%.1f %.1fm-3.5 -3.5h7v7h-7z\"/>",
            x, y);
}

static const char *line_classes(const chart_series *series, size_t index)
{
    return series->style == STYLE_DASHED || (index >= COLOURS && series->style == STYLE_LINE)
               ? "line dashed"
               : "line";
}

static void print_points(const scale *across, const scale *up, const chart_series *series,
                         size_t index, bool is_one_of_many, FILE *stream)
{
    const size_t stride = is_one_of_many ? series->points.count / MOST_POINTS_OF_MANY + 1 : 1;
    const bool joined = series->style != STYLE_DOTS;
    const bool dotted = !joined || (series->style == STYLE_LINE_AND_DOTS && !is_one_of_many);
    text_stream steps;
    text_stream_open(&steps);
    for (size_t i = 0, shown = 0; i < series->points.count; i += stride) {
        const chart_point point = series->points.items[i];
        if (!can_show(across, up, point)) {
            continue;
        }
        const double x = scale_place(across, point.x);
        const double y = scale_place(up, point.y);
        fprintf(steps.stream, "%c%.1f %.1f", shown++ ? 'L' : 'M', x, y);
        if (dotted) {
            print_dot(x, y, index, stream);
        }
    }
    char *path = text_stream_close(&steps);
    if (joined && *path) {
        fprintf(stream, "<path class=\"%s\" d=\"%s\"/>\n",
                is_one_of_many ? "line many" : line_classes(series, index), path);
    }
    free(path);
}

static void print_key(const chart_series *series, size_t index, FILE *stream)
{
    const double y = TOP + 6 + KEY_HEIGHT * (double)index;
    if (series->style != STYLE_DOTS) {
        fprintf(stream, "<path class=\"%s\" d=\"M%d %.1fh18\"/>", line_classes(series, index),
                RIGHT + 14, y);
    }
    if (series->style == STYLE_DOTS || series->style == STYLE_LINE_AND_DOTS) {
        print_dot(RIGHT + 23, y, index, stream);
    }
    print_svg_text(RIGHT + 38, y + 4, "start", "", series->name, KEY_COLUMNS, stream);
}

/* Series that have a tone are drawn last, on top. In a crowded chart only they get a colour and a
 * key. */
static void print_series(const scale *across, const scale *up, const chart *self, FILE *stream)
{
    const bool crowded = self->series.count > MOST_KEYED;
    size_t keyed = 0;
    for (int toned = 0; toned < 2; toned++) {
        FOR_EACH (series, &self->series) {
            if ((series->tone != TONE_PLAIN) != toned) {
                continue;
            }
            if (toned) {
                fprintf(stream, "<g class=\"%s\">", tone_class(series->tone));
            } else {
                fprintf(stream, "<g class=\"s%zu\">", keyed % COLOURS);
            }
            print_points(across, up, series, keyed, crowded && !toned, stream);
            if ((toned || !crowded) && keyed < MOST_KEYED) {
                print_key(series, keyed++, stream);
            }
            fputs("</g>\n", stream);
        }
    }
    if (keyed < self->series.count) {
        char *rest =
            format_string("%zu%s series", self->series.count - keyed, keyed ? " more" : "");
        print_svg_text(RIGHT + 38, TOP + 10 + KEY_HEIGHT * (double)keyed, "start", "s0", rest,
                       KEY_COLUMNS, stream);
        free(rest);
    }
}

void print_lines(const chart *self, FILE *stream)
{
    scale across = {NAN, NAN, LEFT, RIGHT, self->log_x, self->bytes_x};
    scale up = {NAN, NAN, BOTTOM, TOP, self->log_y};
    scale_hold(&across, 0);
    scale_hold(&up, 0);
    FOR_EACH (series, &self->series) {
        FOR_EACH (point, &series->points) {
            scale_hold(&across, point->x);
            scale_hold(&up, point->y);
        }
    }
    scale_settle(&across);
    scale_settle(&up);
    open_svg(self, BOTTOM + AXIS_HEIGHT, stream);
    print_axis(&across, false, BOTTOM, TOP, self->x_title, stream);
    print_axis(&up, true, LEFT, RIGHT, self->y_title, stream);
    print_series(&across, &up, self, stream);
}
