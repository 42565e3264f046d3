/* Runs a decoder on one device, with its weights packed and its key-value cache. */
#pragma once

#include "backends/device.h"
#include "nets/decoder_weights.h"
#include "util/isa.h"

/* All that it points to must outlive the engine. The type is that of `weights`; sums are fp32. */
typedef struct {
    device *on;
    const decoder *model;
    const decoder_weights *weights;
    size_t batch, positions; /* the cache holds `positions` tokens of each of `batch` sequences */
    size_t most_rows;        /* no step has more sequences x tokens */
    isa cap;
    bool only_decodes; /* steps of several tokens only fill the cache, and are not timed */
} decoder_request;

/* Part of the cache: `count` positions from `position` on, of one sequence in one block. Outside an
 * engine, its keys and its values are each count x kv_heads x head_size elements of
 * decoder_activation_type(). */
typedef struct {
    size_t block, sequence, position, count;
} cache_span;

typedef struct decoder_engine decoder_engine;

/* The same step on the same tokens and cache gives the same bits: in every process, and whether it
 * is run whole or layer by layer. On a GPU, a step of several tokens starts at position 0. */
typedef struct {
    /* `*opened` is set, and has to be closed, even if this fails. */
    bool (*open)(const decoder_request *request, decoder_engine **opened, error *problem);
    /* Copies batch x positions token ids, from which each later step takes its own. */
    bool (*write_tokens)(decoder_engine *self, const uint32_t *tokens, error *problem);
    /* Optional: does what a step's first run would otherwise do, such as recording a graph. */
    bool (*prepare)(decoder_engine *self, const decoder_step *step, error *problem);
    /* Both may only queue the work. A failure shows at the next `read`. */
    void (*run)(decoder_engine *self, const decoder_step *step);
    void (*run_layer)(decoder_engine *self, const decoder_step *step, size_t index);
    /* Overwrites every slot, and the cache from `position` on, with values that no layer gives. */
    void (*poison)(decoder_engine *self, size_t position);
    /* Waits, and gives rows of a slot as the last layer that wrote it left them. After `run`, only
     * the logits are read. */
    bool (*read)(decoder_engine *self, decoder_slot slot, size_t first_row, size_t rows,
                 float *values, error *problem);
    bool (*read_cache)(decoder_engine *self, const cache_span *span, void *keys, void *values,
                       error *problem);
    bool (*write_cache)(decoder_engine *self, const cache_span *span, const void *keys,
                        const void *values, error *problem);
    /* Reads all the packed weights where they lie. Any changed bit changes the hash, and the same
     * request gives the same hash in every process. */
    bool (*hash_weights)(decoder_engine *self, uint64_t *hash, error *problem);
    /* The name of the method that computes a layer in such a step. */
    const char *(*method)(const decoder_engine *self, const decoder_step *step, size_t index);
    void (*describe)(const decoder_engine *self, properties *metrics);
    void (*close)(decoder_engine *self);
} decoder_engine_ops;

/* Each device's own struct starts with this. */
struct decoder_engine {
    const decoder_engine_ops *ops;
    decoder_request request;
};

/* A GPU's is in its back end's row. */
extern const decoder_engine_ops cpu_decoder_ops;
