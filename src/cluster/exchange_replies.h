/* From the ranks' answers to one reply for an exchange. */
#pragma once

#include "comm/exchange.h"
#include "plan/plan.h"

/* Where any seat failed, the reply of the likeliest cause, with "broke" added; otherwise NULL. */
json_t *first_failure(const json_t *answers, const json_t *seats);

/* A round: its time is the slowest rank's. It is "wrong" where any rank received a wrong element.
 */
json_t *combine_exchange(const json_t *answers, const planned_case *of, const exchange *what);
