#include "compress/caution.h"

#include <math.h>

static const double mean_weight = 0.1; /* of a new value in a running mean */
static const double least_gain = 0.001;
static const double jump_factor = 3;
static const double learning_rate_cut = 1.5;

enum { STALL_STEPS = 50, NORMS_TO_KNOW = 5, CAUTIOUS_STEPS = 50 };

static bool loss_stalls(caution *self, double loss)
{
    if (!isfinite(loss)) {
        return false;
    }
    self->loss = self->losses++ ? self->loss + mean_weight * (loss - self->loss) : loss;
    if (self->losses == 1 || self->loss < self->best_loss - least_gain * fabs(self->best_loss)) {
        self->best_loss = self->loss;
        self->steps_without_gain = 0;
    }
    return ++self->steps_without_gain > STALL_STEPS;
}

static bool norm_jumps(caution *self, double norm)
{
    if (!isfinite(norm)) {
        return false;
    }
    const bool jumps = self->norms >= NORMS_TO_KNOW && norm > jump_factor * self->norm;
    self->norm = self->norms++ ? self->norm + mean_weight * (norm - self->norm) : norm;
    return jumps;
}

/* A sharp fall matters, since the residual was made at the old rate. A smooth schedule does not. */
static bool learning_rate_falls(caution *self, double rate)
{
    const bool falls = rate * learning_rate_cut < self->learning_rate;
    self->learning_rate = isfinite(rate) ? rate : self->learning_rate;
    return falls;
}

bool truepeak_calls_for_caution(caution *self, const truepeak_signals *signals)
{
    self->steps_left -= self->steps_left > 0;
    if (signals) {
        const bool stalls = loss_stalls(self, signals->loss);
        const bool jumps = norm_jumps(self, signals->gradient_norm);
        const bool falls = learning_rate_falls(self, signals->learning_rate);
        self->steps_left = stalls || jumps || falls ? CAUTIOUS_STEPS : self->steps_left;
    }
    return self->steps_left > 0;
}
