/* A network's input and outputs, in the shapes that PyTorch gives them. */
#pragma once

#include "nets/network.h"
#include "util/tensor_file.h"

/* The shape of the input tensor in a file: the only one, or the one that is named pixel_values,
 * input_ids or input. */
bool input_file_shape(const char *path, dimensions *shape, error *problem);

/* The network's input, in the order of network.h: from the file, or with NULL from the seed. Tokens
 * are whole numbers. `*values`, which the caller frees, is set even if this fails. */
bool make_input(const network *of, const char *path, uint64_t seed, float **values, error *problem);

/* `slots` holds what each slot has after the last layer. */
bool save_outputs(const network *of, float *const *slots, const char *path, error *problem);
