/* Drawing a chart, which is an object with "kind", "title" and perhaps a "note":
 *
 * "dots": "x" (the axis's words), "mark" (a dashed line), "log", "least" and "most" (that the axis
 * holds), and "rows", each with "label", "value", and perhaps "low", "high", "text", "tone",
 * "others" and "outliers" (lists of values). "lines": "x", "y", "log_x", "log_y", "bytes_x", and
 * "series", each with "name", "points" as [x, y], "style" ("line", "dashed", "dots" or "both") and
 * perhaps "tone". "grid": "unit", "from" and "to" (lists of names), and "cells" as [row, column,
 * value, failed]. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

void print_chart(const json_t *chart, FILE *stream);

/* The rest is for the three kinds. */

enum { CHART_WIDTH = 990 };

void print_dots(const json_t *chart, FILE *stream);
void print_lines(const json_t *chart, FILE *stream);
void print_grid(const json_t *chart, FILE *stream);

/* From values to places on the drawing. `least` and `most` start as NAN. */
typedef struct {
    double least, most;
    double from, to;
    bool log, bytes;
} scale;

/* Widens it to hold a value, unless that is unknown or cannot be shown. */
void scale_hold(scale *self, double value);

/* Rounds its ends outwards. Call it before the two that follow. */
void scale_settle(scale *self);
double scale_place(const scale *self, double value);

/* Draws grid lines from `near` to `far` on the other axis, the ticks' numbers, and the axis's
 * words. */
void print_axis(const scale *self, bool upright, double near, double far, const char *words,
                FILE *stream);

void open_svg(const json_t *chart, double height, FILE *stream);

/* `anchor` is start, middle or end. Text over `most_columns` loses its middle, and is whole in a
 * tooltip. */
void print_svg_text(double x, double y, const char *anchor, const char *classes, const char *text,
                    size_t most_columns, FILE *stream);

/* An item of a list as a number, or NAN. */
double item_figure(const json_t *list, size_t index);
