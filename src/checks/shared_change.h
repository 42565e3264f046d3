/* A noisy device drifts between runs, and takes most of its cases with it. */
#pragma once

#include <jansson.h>

/* Makes a slower or faster case of a comparison inconclusive where such drift could explain it. */
void doubt_shared_changes(const json_t *cases);
