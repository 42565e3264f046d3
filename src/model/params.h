/* A case's parameters in words, as they would be typed after `truepeak run`. The caller frees each
 * text. */
#pragma once

#include "util/properties.h"

/* "op=triad size=512MiB threads=2". */
char *params_label(const properties *params);

/* The same, after the workload's name, and before that the device's unless it is the CPU. */
char *case_label(const char *device, const char *workload, const properties *params);

/* For a table: "fp32 2048^3", "16KiB streams=16". It leaves out the threads, usual settings, and
 * the names of values that speak for themselves. */
char *params_brief(const properties *params);

/* A codec and its level alone: "topk ratio=0.01". */
char *level_label(const properties *params);

/* A copy that names no contender: what all the cases of one matchup have in common. */
properties params_of_matchup(const properties *params);

/* The same text for the same case, whatever the order of its keys, and whether or not it spells out
 * usual settings. */
char *params_identity(const properties *params);
