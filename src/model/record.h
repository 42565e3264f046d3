/* The record: a judged run as JSON. It is what run.json holds, and every format is drawn from it.
 */
#pragma once

#include "model/run.h"

json_t *record_from_run(const run *judged);

/* Fails where a record that was read from a file lacks what reports rely on. */
bool record_check(const json_t *record, error *problem);

/* Shortens a record's text by its rounds and telemetry, which are most of it. A result that loses
 * its rounds gains "round_count". */
void record_drop_series(char *text);

/* Adds the results and findings of a node's own run to the record of its launch, and what the node
 * knows of itself to `host`. The worse verdict stands. */
void record_add_node(json_t *record, json_t *host, const json_t *node);

/* Adds another run's hosts, results and findings to a record. The worse verdict stands. */
void record_merge(json_t *record, const json_t *other);

/* The record of a run that has no events: complete, with no verdict and no finding. Takes both. */
json_t *record_of(json_t *manifest, json_t *results);

/* One of a record's results. */
json_t *result_record(const run *whole, const result *each);
