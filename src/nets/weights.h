/* A network's weights, from a seed or from a file, handed out a few rows at a time so that no
 * second copy has to be kept. Batch norms are folded in. */
#pragma once

#include "nets/network.h"
#include "util/tensor_file.h"

typedef struct {
    uint64_t seed;
    float *normals; /* NULL where the weights come from the file */
    tensor_file file;
} weight_source;

/* With a `path`, a file or a folder that has model.safetensors, this checks that every tensor is
 * there in the right shape; an error names it. The source must be closed even then. */
bool weights_open(const network *of, const char *path, uint64_t seed, weight_source *source,
                  error *problem);
void weights_close(weight_source *source);

/* Rows `first` up to `first + count` of a layer's weight matrix. */
bool weights_read(const weight_source *source, const layer *of, size_t first, size_t count,
                  float *rows, error *problem);

/* All bias_count() of them. An embedding's is that of token type 0. */
bool weights_read_bias(const weight_source *source, const layer *of, float *bias, error *problem);
