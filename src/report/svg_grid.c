/* A heat map of links: a row for each sender, and a column for each receiver. */
#include "report/formats.h"
#include "report/svg.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>

enum {
    LEFT = 120,
    NAME_COLUMNS = 15,
    WIDEST_CELL = 72,
    ROW_HEIGHT = 24,
    LEAST_FOR_TEXT = 44,
    LEAST_FOR_NAME = 12
};

static const char *name_at(const json_t *names, size_t index)
{
    const char *name = json_string_value(json_array_get(names, index));
    return name ? name : "";
}

typedef struct {
    double width, height, top;
    double least, most;
} layout;

static void print_cell(const json_t *chart, const layout *grid, const json_t *each, FILE *stream)
{
    const double value = item_figure(each, 2);
    const double x = LEFT + grid->width * item_figure(each, 1);
    const double y = grid->top + grid->height * item_figure(each, 0);
    const double shade = (value - grid->least) / (grid->most - grid->least);
    fprintf(stream,
            "<rect class=\"s0\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" "
            "opacity=\"%.2f\"><title>",
            x, y, grid->width - 1, grid->height - 1, isnan(shade) ? 0 : 0.06 + 0.46 * shade);
    print_markup_text(name_at(json_object_get(chart, "from"), (size_t)item_figure(each, 0)),
                      stream);
    fputs(" to ", stream);
    print_markup_text(name_at(json_object_get(chart, "to"), (size_t)item_figure(each, 1)), stream);
    fprintf(stream, ": %s</title></rect>", isnan(value) ? "no figure" : figure_label(value).text);
    if (json_is_true(json_array_get(each, 3))) {
        fprintf(stream,
                "<rect class=\"framed\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\"/>",
                x + 1, y + 1, grid->width - 3, grid->height - 3);
    }
    if (grid->width >= LEAST_FOR_TEXT && !isnan(value)) {
        print_svg_text(x + grid->width / 2, y + grid->height / 2 + 4, "middle", "",
                       figure_label(value).text, NAME_COLUMNS, stream);
    }
}

static void print_names(const json_t *chart, const layout *grid, FILE *stream)
{
    const json_t *from = json_object_get(chart, "from");
    const json_t *to = json_object_get(chart, "to");
    const size_t stride = (size_t)ceil(LEAST_FOR_NAME / grid->height);
    const bool level = grid->width >= WIDEST_CELL;
    print_svg_text(LEFT - 8, grid->top - 7, "end", "faint", "from \\ to", NAME_COLUMNS, stream);
    for (size_t i = 0; i < json_array_size(from); i += stride) {
        print_svg_text(LEFT - 8, grid->top + grid->height * ((double)i + 0.5) + 4, "end", "",
                       name_at(from, i), NAME_COLUMNS, stream);
    }
    fputs(level ? "<g>" : "<g transform=\"rotate(-90)\">", stream);
    for (size_t i = 0; i < json_array_size(to); i += stride) {
        const double x = LEFT + grid->width * ((double)i + 0.5);
        print_svg_text(level ? x : 7 - grid->top, level ? grid->top - 7 : x + 4,
                       level ? "middle" : "start", "", name_at(to, i), level ? 10 : NAME_COLUMNS,
                       stream);
    }
    fputs("</g>\n", stream);
}

void print_grid(const json_t *chart, FILE *stream)
{
    const json_t *cells = json_object_get(chart, "cells");
    layout grid = {fmin(WIDEST_CELL, (CHART_WIDTH - LEFT) /
                                         (double)json_array_size(json_object_get(chart, "to"))),
                   .least = NAN, .most = NAN};
    grid.height = fmin(ROW_HEIGHT, grid.width);
    grid.top = grid.width >= WIDEST_CELL ? ROW_HEIGHT : LEFT;
    for (size_t i = 0; i < json_array_size(cells); i++) {
        grid.least = fmin(grid.least, item_figure(json_array_get(cells, i), 2));
        grid.most = fmax(grid.most, item_figure(json_array_get(cells, i), 2));
    }
    /* Links that are alike must look alike. */
    grid.least = fmin(grid.least, 0.7 * grid.most);
    const double bottom =
        grid.top + grid.height * (double)json_array_size(json_object_get(chart, "from"));
    open_svg(chart, bottom + ROW_HEIGHT, stream);
    print_names(chart, &grid, stream);
    for (size_t i = 0; i < json_array_size(cells); i++) {
        print_cell(chart, &grid, json_array_get(cells, i), stream);
    }
    char *key = format_string("Faintest: %s %s. Strongest: %s %s. A frame marks a fail.",
                              figure_label(grid.least).text, member_text(chart, "unit"),
                              figure_label(grid.most).text, member_text(chart, "unit"));
    print_svg_text(LEFT, bottom + 18, "start", "faint", key, CHART_WIDTH, stream);
    free(key);
}
