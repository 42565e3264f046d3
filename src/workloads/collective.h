/* The cases of `collective` and `link` as exchanges. */
#pragma once

#include "comm/exchange.h"

#include <jansson.h>

/* All but the ends of a link, the counts of calls and the seed. A link has no "op". */
exchange exchange_of(const json_t *params, size_t members);
