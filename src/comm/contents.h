/* What the members of an exchange send, and what each must receive. Sums are of small whole
 * numbers, so they are exact in every type and in every order. Data that is only moved is random
 * bytes. */
#pragma once

#include "comm/exchange.h"

void exchange_fill(const exchange *self, size_t member, void *input);

/* The elements of a member's output that are wrong. One that is given no output has none. */
size_t exchange_count_wrong(const exchange *self, size_t member, const void *output);
