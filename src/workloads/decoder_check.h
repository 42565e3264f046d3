/* Verifies a decoder's engine, on any device. */
#pragma once

#include "backends/decoder_engine.h"

typedef LIST(decoder_step) step_list;

/* Runs a step layer by layer, and checks a sample of each layer's outputs against double precision.
 * `tokens` is what the engine was given. */
bool check_decoder_step(decoder_engine *engine, const decoder_step *step, const uint32_t *tokens,
                        uint64_t seed, error *problem);

/* Poisons the engine from the first step's position on, and runs the steps in order. The first, the
 * last and one other are checked in that way. Every logit must be finite.
 */
bool check_decoder_steps(decoder_engine *engine, const step_list *steps, const uint32_t *tokens,
                         uint64_t seed, error *problem);
