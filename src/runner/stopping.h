/* Which cases need another round. Pure functions of the run so far. */
#pragma once

#include "model/run.h"

/* A stretch of passes with one rule for stopping. */
typedef struct {
    size_t rounds;         /* the most that a case gets, counting earlier looks */
    bool until_precise;    /* stop sooner once the interval's half-width is under 1% */
    double end_seconds;    /* start no pass that would end later than this, ... */
    size_t assured_rounds; /* ... unless a case has fewer rounds than this */
} look;

/* Why a case gets no more rounds in this look ("failure", "rounds", "precision" or "budget"), or
 * NULL if it needs one. `next_end_seconds` is when the next pass would end. */
const char *reason_to_stop(const result *each, const look *rule, double next_end_seconds);

/* Whether a check should measure the case once more, for longer, before its verdict. */
bool deserves_second_look(const run *whole, const result *each);
