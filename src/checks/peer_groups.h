/* Sorts a run's figures into peer groups and finds the outliers, as a step of evidence_gather(). */
#pragma once

#include "checks/evidence.h"

/* These need each result's contention. They set its `cpu_parts`, `among_gpus` and `link`. */
void compare_cpu_parts(evidence *known);
void compare_gpus(evidence *known);
void compare_links(evidence *known);

/* Sets the evidence's `fleet`. */
void compare_hosts(evidence *known);

/* Whether a member of `fleet` lags and has not failed already. */
bool lags_fleet(const evidence *known, const peer *member);

/* What the members of a group of `fleet` share: the model of the CPU or GPU, and the parameters
 * without a link's ends. The caller frees the parameters. */
const char *hardware_of(const evidence *known, const result *each);
properties params_without_ends(const result *each);
