/* The time that each option takes to exchange the whole gradient, from the results of a run. */
#pragma once

#include "commands/advise/advice.h"
#include "truepeak/compress.h"

typedef struct {
    const advice_question *question;
    truepeak_link link;
    double buckets; /* of the measured size, in the whole gradient */
    bool measured;  /* the exchanges went over a real link */
} situation;

typedef struct {
    const result *outcome;
    truepeak_option option;
    double fixed_seconds; /* the part of the prediction that does not depend on the bandwidth */
    double wire_bytes;
    double predicted_seconds;
    estimate seconds;    /* measured if the link was, and otherwise predicted */
    double step_seconds; /* NAN where the question has no step */
    bool dense;
    bool competes; /* it ran, and is not adaptive */
} candidate;

situation read_situation(const advice_question *question, const result_list *results);

/* `outcome` must have a codec's method among its params. */
candidate read_candidate(const situation *at, const result *outcome);
