/* Whether the training's signals call for less compression. */
#pragma once

#include "truepeak/compress.h"

typedef struct {
    double loss, best_loss, norm, learning_rate; /* the first and third are running means */
    size_t losses, norms;                        /* seen */
    size_t steps_without_gain;
    size_t steps_left; /* of caution */
} caution;

/* `self` starts zeroed, and `signals` may be NULL. */
bool truepeak_calls_for_caution(caution *self, const truepeak_signals *signals);
