/* The settings that a study's groups speak for. */
#pragma once

#include <jansson.h>

/* {"factor", "variant", "settings", "why"} for each factor. */
json_t *recommend(const json_t *groups, const json_t *runs);
