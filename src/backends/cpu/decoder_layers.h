/* The CPU's decoder engine: its state, and how its threads run the layers. */
#pragma once

#include "backends/cpu/barrier.h"
#include "backends/cpu/key_value_cache.h"
#include "backends/cpu/packed_weights.h"

/* Up to this many rows, each thread packs a product's inputs for itself, which saves a barrier. */
enum { MOST_PRIVATE_ROWS = 2 };

/* Always fp32. A row of queries is followed by the token's keys and values. */
typedef struct {
    float *values;
    size_t rows, stride;
} activations;

typedef struct {
    decoder_engine base;
    packed_weights weights;
    key_value_cache cache;
    barrier *meeting;
    uint32_t *tokens;
    float *cosines, *sines; /* of every position */
    char *memory;           /* holds all that follows */
    size_t memory_bytes;
    activations slots[DECODER_SLOTS];
    char *shared_inputs;
    char *scratch; /* for each thread, its own packed inputs and then room for sums */
    size_t scratch_stride_bytes, private_input_bytes;
} cpu_decoder;

/* Runs layers `first` up to `end` on all threads. */
void run_decoder_layers(const cpu_decoder *self, const decoder_step *step, size_t first,
                        size_t end);
