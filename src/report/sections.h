/* The sections and charts of a run's page. Each adds nothing where the run has nothing for it. */
#pragma once

#include "report/layout.h"

/* Adds a section about the `listed` results, which are indices into the run's. */
typedef void listed_layout(const run *sealed, const index_list *listed, page *out);

/* heading_view.c */
run_layout add_heading, add_gpus;

/* results_view.c */
listed_layout add_results, add_soak;
run_layout add_legend, add_beside;

/* findings_view.c */
run_layout add_findings, add_verdict;

/* network_view.c: a table of latency, arithmetic and memory, then each network's layers. */
listed_layout add_networks;

/* cluster_view.c */
run_layout add_fleet, add_collectives, add_scaling;
bool is_timed_collective(const result *measured); /* add_collectives() shows it */

/* codec_view.c */
run_layout add_codecs;
bool is_timed_codec(const result *measured); /* add_codecs() shows it */

/* comparison_view.c */
run_layout add_comparison, add_comparison_rows;

/* chart_*.c */
void chart_shares(const document *shown, chart_list *charts);
chart_maker chart_fleet, chart_comparison, chart_sizes, chart_soak, chart_codecs, chart_roofline,
    chart_links;
