/* Draws a chart as SVG inside an HTML figure. */
#pragma once

#include "report/chart.h"

typedef void chart_printer(const chart *self, FILE *stream);

chart_printer print_chart;

/* The rest is shared by the printers of the three kinds. */

enum { CHART_WIDTH = 990 };

chart_printer print_dots, print_lines, print_grid;

/* Maps values to positions in the drawing. `least` and `most` start as NAN. */
typedef struct {
    double least, most;
    double from, to;
    bool log, bytes;
} scale;

/* Widens the scale to include a value, unless that is unknown or cannot be shown. */
void scale_hold(scale *self, double value);

/* Rounds the scale's ends outwards. Call it before scale_place() and print_axis(). */
void scale_settle(scale *self);
double scale_place(const scale *self, double value);

/* Draws an axis's title and numbers, and its grid lines from `near` to `far` on the other axis. */
void print_axis(const scale *self, bool vertical, double near, double far, const char *title,
                FILE *stream);

void open_svg(const chart *self, double height, FILE *stream);

/* `anchor` is start, middle or end. Text that is wider than `most_columns` loses its middle, and
 * gets a tooltip with all of it. */
void print_svg_text(double x, double y, const char *anchor, const char *classes, const char *text,
                    size_t most_columns, FILE *stream);
