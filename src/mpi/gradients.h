/* Exchanges of a gradient through the codec library, with MPI as its group. */
#pragma once

#include "truepeak/compress.h"
#include "util/error.h"

#include <stdio.h>

typedef struct {
    truepeak_settings settings; /* with `max_error`, what the options have in common */
    double max_error;           /* over 0 for an adaptive codec */
    size_t count;
    uint64_t input; /* a hash of its name */
} gradient_case;

/* It starts zeroed. */
typedef struct {
    gradient_case loaded;
    float *gradient, *sum;
    truepeak_codec *codec; /* NULL for an adaptive case */
    truepeak_option alone; /* the codec's latest times, with no link */
    /* An adapter is kept while other cases run between its rounds, so that it can track the link.
     */
    gradient_case adapting;
    truepeak_adapter *adapter;
    truepeak_option options[TRUEPEAK_MOST_OPTIONS];
    bool has_adapted;
} gradient_state;

typedef struct {
    double seconds;
    truepeak_times times;          /* summed over the calls, but for the bytes */
    const truepeak_settings *used; /* in the last call */
    size_t wrong;                  /* segments of the sum */
    double socket_bytes;
} gradient_outcome;

/* Takes the gradient from a file, and sets up all that could fail. It involves no other rank.
 * With `measures` it also finds the accumulated error. */
bool gradient_load(gradient_state *self, const gradient_case *wanted, int descriptor, bool measures,
                   error *problem);

/* All ranks call this together. Each exchange follows a barrier, and the last is checked. */
bool gradient_time(gradient_state *self, size_t warmup, size_t calls, gradient_outcome *outcome,
                   error *problem);

/* The commands "load" and "swap". Each comment lists the arguments. */

/* DESCRIPTOR MEASURES COUNT INPUT METHOD VECTORS THREADS BITS RANK COLUMNS STOCHASTIC FEEDBACK SEED
 * RATIO THRESHOLD MAX_ERROR */
bool command_load(gradient_state *state, char *rest, error *problem);

/* WARMUP CALLS. It writes the members of its reply to `reply`. */
bool command_swap(gradient_state *state, char *rest, FILE *reply, error *problem);
