/* A network's weights, from a seed or from a file. They are read a few rows at a time, so that no
 * second copy is kept. Batch norms are folded in. */
#pragma once

#include "nets/network.h"
#include "util/tensor_file.h"

typedef struct {
    uint64_t seed;
    float *normals; /* NULL where the weights come from the file */
    tensor_file file;
} weight_source;

/* `path` is NULL, a file, or a folder that has model.safetensors. Checks that every tensor is there
 * in the right shape, and an error names the tensor. The source must be closed even if this
 * fails. */
bool weights_open(const network *of, const char *path, uint64_t seed, weight_source *source,
                  error *problem);
void weights_close(weight_source *source);

/* Rows `first` up to `first + count` of a layer's weight matrix. */
bool weights_read(const weight_source *source, const layer *of, size_t first, size_t count,
                  float *rows, error *problem);

/* Reads all bias_count() values. An embedding's bias is the row of token type 0. */
bool weights_read_bias(const weight_source *source, const layer *of, float *bias, error *problem);
