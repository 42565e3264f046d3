/* The two sections that `truepeak advise` adds to a run: "question" in the manifest, and "advice".
 * docs/compression.md describes their keys. */
#pragma once

#include "report/command_view.h"

#define QUESTION_SECTION "question"
#define ADVICE_SECTION "advice"

typedef enum { GRADIENTS_ON_CPU, GRADIENTS_ON_GPU } gradient_place;
extern const char *const gradient_place_names[];

typedef struct {
    const char *input;
    double threads; /* of each worker */
    double workers;
    double step_seconds;                      /* of computation; NAN where it was not given */
    double bytes_per_second, latency_seconds; /* NAN where the link is to be measured */
    double max_error;
    double overlap;               /* the share of a step that can hide the exchange */
    double copy_bytes_per_second; /* between GPU and host */
    double gradient_bytes;
    double bucket_bytes; /* the part of the gradient that is timed */
    const char *extra;
    gradient_place gradients_on;
} advice_question;

/* One way to exchange the gradient. Sizes and times are for the whole gradient. */
typedef struct {
    const char *name;
    properties params;
    const char *choice;   /* the codec that an adaptive exchange used */
    const char *exchange; /* the collective; NULL for an option that does not compete */
    double payload_bytes;
    double accumulated_error;
    double predicted_seconds, measured_seconds;
    double seconds, low, high; /* the measured time if there is one, and else the predicted */
    double speed_up;
    double step_seconds, step_speed_up;
    double break_even_bytes_per_second; /* 0 where it never pays */
    const char *rejected;               /* why it is not the winner */
    const char *extra;
    bool always_pays;
} advice_option;

typedef enum { BASIS_PREDICTION, BASIS_MEASURED } advice_basis;
extern const char *const advice_basis_names[];

typedef struct {
    double workers;
    double bytes_per_second, latency_seconds;
    const char *winner, *baseline; /* names of options */
    const char *recommendation;
    const char *caveat;
    LIST(advice_option) options;
    const char *extra;
    advice_basis basis;
    bool compress;
} compression_advice;

extern const schema advice_question_schema, advice_option_schema, compression_advice_schema;

/* Adds the advice to a sealed run that has a question, unless no dense exchange has a result. */
void add_advice(run *sealed);

extern const command_view advice_view;
