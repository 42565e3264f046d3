/* What a command adds to the report of a run. Every run is shown with every command's view, so each
 * function must add nothing for a run that has nothing of its command's. */
#pragma once

#include "model/run.h"
#include "report/chart.h"
#include "report/page.h"

typedef void run_layout(const run *sealed, page *out);
typedef void chart_maker(const run *sealed, chart_list *charts);

/* Any member may be NULL, but a view with `owns` needs `body` and `rows`. */
typedef struct {
    /* Whether the command lays out this run alone. If so, `body` replaces all the usual tables,
     * `rows` replaces the usual CSV table, and no verdict is shown. */
    bool (*owns)(const run *sealed);
    run_layout *body;
    run_layout *rows;

    /* A section that follows the usual tables. The main table and the chart of shares leave out the
     * results for which `shows` is true. */
    run_layout *section;
    bool (*shows)(const result *measured);

    chart_maker *early_charts; /* before the chart of shares */
    chart_maker *late_charts;  /* after all others */

    /* Prints the command's Prometheus gauges after the usual ones; see gauge.h. */
    void (*print_gauges)(const run *sealed, FILE *stream);
} command_view;
