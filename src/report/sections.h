/* The sections and charts of a run's page. Each adds nothing where the run has nothing for it. */
#pragma once

#include "report/layout.h"

/* Adds a section about the `listed` results, which are indices into the run's. */
typedef void listed_layout(const run *sealed, const index_list *listed, page *out);

/* Adds a section about the run's parts and findings, or about those of one host. */
typedef void findings_layout(const outline *known, page *out);
typedef void host_layout(const outline *known, const outlined_host *host, page *out);

/* verdict_view.c. A run with no verdict says so in its scope. */
findings_layout add_verdict, add_scope;

/* faults_view.c. `title` may be NULL. */
void add_faults(const outline *known, const char *title, page *out);
host_layout add_host_faults;
run_layout add_exclusion;

/* findings_view.c */
findings_layout add_doubts; /* parts with no verdict, warnings, and what was ignored */
findings_layout add_effects, add_notes;
findings_layout add_findings_in_full; /* those of which only an example has been shown */

/* parts_view.c */
findings_layout add_parts;
host_layout add_host_parts;

/* coverage_view.c */
run_layout add_coverage;

/* unknown_view.c */
run_layout add_unknown;

/* state_table.c. The first is for an inspection of one host. `taken` may be NULL. */
findings_layout add_state;
void add_host_state(const outline *known, const char *host, const snapshot *taken, page *out);

/* part_rows.c */
run_layout add_part_rows;

/* heading_view.c */
run_layout add_heading, add_devices;
void add_host_description(const host_info *host, page *out);

/* log_view.c. The summary is for a run with has_many_logged_results(). */
run_layout add_sources, add_log_summary;

/* results_view.c */
listed_layout add_results, add_soak;
run_layout add_legend, add_beside;

/* network_view.c: a table of latency, arithmetic and memory, then each network's layers. */
listed_layout add_networks;

/* decoder_view.c */
listed_layout add_decoders;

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
