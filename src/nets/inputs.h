/* Reads a network's input and writes its outputs, in the shapes that PyTorch uses. */
#pragma once

#include "nets/network.h"
#include "util/tensor_file.h"

/* The shape of the input tensor in a file: the only one, or the one that is named pixel_values,
 * input_ids or input. */
bool input_file_shape(const char *path, dimensions *shape, error *problem);

/* Makes the network's input, in the layout of network.h: from the file, or from the seed where the
 * path is NULL. Tokens are whole numbers. The caller frees `*values`, even if this fails. */
bool make_input(const network *of, const char *path, uint64_t seed, float **values, error *problem);

/* The same for a decoder: `length` token ids for each of `batch` sequences. */
bool make_tokens(size_t batch, size_t length, size_t vocabulary, const char *path, uint64_t seed,
                 uint32_t **tokens, error *problem);

/* `slots` holds each slot's contents after the last layer. */
bool save_outputs(const network *of, float *const *slots, const char *path, error *problem);
