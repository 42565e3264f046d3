/* A simulated exchange with no link, which times the codec's own part. The other worker sends zeros
 * to an all-reduce, and the same payload to an all-gather. */
#pragma once

#include "truepeak/compress.h"

typedef struct {
    truepeak_codec *codec;
    const float *gradient;
    float *sum, *zeros;
    size_t count;
    double copies; /* how many times the sum holds what was sent */
} rehearsal;

/* It must be closed even if this fails. */
truepeak_status truepeak_open_rehearsal(rehearsal *self, const truepeak_settings *settings,
                                        const float *gradient, size_t count);
void truepeak_close_rehearsal(rehearsal *self);

/* Runs one step, always from the same state. Its `add_seconds` are for one payload. */
truepeak_status truepeak_rehearse(rehearsal *self, truepeak_times *times);

/* Runs a codec alone through the first steps, in which its residual is too small to be typical. */
truepeak_status truepeak_settle(truepeak_codec *codec, const float *gradient);

/* Sets an option's times and bytes from a few rehearsals. */
truepeak_status truepeak_time_option(truepeak_option *option, const float *gradient, size_t count);
