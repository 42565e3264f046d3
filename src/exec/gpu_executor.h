/* The GPUs' part of a pass. */
#pragma once

#include "runner/state.h"

/* Runs a round of each GPU case that is in the pass, in that order as far as the cards allow, after
 * tuning those that need it. NVML is sampled throughout. */
void run_gpu_pass(driver *self, const size_t *order, double seconds);

/* Tunes one case ahead of its first pass, and reads its card's health before others use it. */
void tune_on_gpu(driver *self, size_t index);

/* The memory that a process has on a card, as NVML gives it; NAN where it does not. */
double card_bytes_held(driver *self, const json_t *card, int process);

/* Records what NVML has read, and starts or stops its sampling. */
void take_readings(driver *self, bool sample);
