/* A case's parameters in words, as they would be typed after `truepeak run`. */
#pragma once

#include <jansson.h>

/* "op=triad size=512MiB threads=2". The caller frees it. */
char *params_label(const json_t *params);

/* The same, after the workload's name, and before that the device's unless it is the CPU. */
char *case_label(const char *device, const char *workload, const json_t *params);

/* For a table: "fp32 2048^3", "16KiB streams=16". It leaves out the threads, usual settings, and
 * the names of values that speak for themselves. */
char *params_brief(const json_t *params);

/* A codec and its level alone: "topk ratio=0.01". */
char *level_label(const json_t *params);

/* A copy that names no contender: what all those in one heat of a race have in common. */
json_t *params_of_heat(const json_t *params);

/* The same text for the same case, whatever the order of its keys, and whether or not it spells out
 * usual settings. */
char *params_identity(const json_t *params);
