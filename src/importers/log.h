/* Other tools' output, recognised by its content, as a list of sections. It says what was printed,
 * and nothing of what that means. A section is one run of a tool:
 *
 * "tool"; "version"; "rows"; "failure", the line that reported one; and "cut_off".
 * nccl-tests: "test", "hosts" (as keys), "ranks", "gpu", "wrong_total"; a row has "size", "type",
 *   "redop", "root", and "sides", each with "placement", "time_us", "algbw", "busbw", and either
 *   "wrong" or "error" unless it was not checked.
 * nvbandwidth: "gpus" (names), "hosts"; a row is a matrix, with "test", "title" and
 *   "cells", a list of lists.
 * OSU: "test"; a row has "size", and "time_us" with perhaps "min_us" and "max_us", or "mb_per_s".
 */
#pragma once

#include "util/error.h"

#include <jansson.h>

/* Appends to `sections`, and overwrites the text. An error gives the line. */
bool read_log(char *text, json_t *sections, error *problem);
