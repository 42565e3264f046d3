/* Exchanges of a gradient through the codec library, with MPI as its group. */
#pragma once

#include "truepeak/compress.h"
#include "util/error.h"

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
    truepeak_option alone; /* what the codec cost just now, with no link */
    /* An adapter outlives the cases between its rounds, so that it can follow the link. */
    gradient_case adapting;
    truepeak_adapter *adapter;
    truepeak_option options[TRUEPEAK_MOST_OPTIONS];
    bool has_adapted;
} gradient_bench;

typedef struct {
    double seconds;
    truepeak_times times;          /* summed over the calls, but for the bytes */
    const truepeak_settings *used; /* in the last call */
    size_t wrong;                  /* stretches of the sum */
    double socket_bytes;
} gradient_outcome;

/* Takes the gradient from a file, and sets up all that could fail. It involves no other rank.
 * With `measures` it also finds the accumulated error. */
bool gradient_load(gradient_bench *self, const gradient_case *wanted, int descriptor, bool measures,
                   error *problem);

/* All ranks together. Each call follows a barrier, and the last is checked. */
bool gradient_time(gradient_bench *self, size_t warmup, size_t calls, gradient_outcome *outcome,
                   error *problem);
