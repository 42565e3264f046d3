/* A decoder's weights, packed once for the CPU's kernels.
 *
 * The panels that one thread reads when it decodes are dealt out to STREAMS runs of memory, each of
 * which continues through all the layers. The thread packs them itself, so they lie on its NUMA
 * node. */
#pragma once

#include "backends/decoder_engine.h"
#include "kernels/decoder_matrix.h"

/* A layer's matrices are packed as one: queries, keys and values in turn, or half a panel of gates
 * and then half a panel of the values that they gate. */
typedef struct {
    packed_matrix matrix;
    float *gains; /* NULL where the layer has no norm */
} packed_layer;

typedef struct {
    const decoder_request *request;
    const decoder_kernel *kernel;
    packed_layer *layers;
    char **panels;
    char *memory;
    size_t size_bytes;
} packed_weights;

/* They must be freed even if this fails. */
bool pack_weights(packed_weights *self, const decoder_request *request,
                  const decoder_kernel *kernel, error *problem);
void packed_weights_free(packed_weights *self);

/* A token's row of the embedding. `scratch` has room for two such rows. */
void embed_token(const packed_weights *self, uint32_t token, float *row, float *scratch);

uint64_t hash_packed_weights(const packed_weights *self);
