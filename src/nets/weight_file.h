/* Reads weights as PyTorch and Hugging Face store them. weights.h documents the functions. */
#pragma once

#include "nets/network.h"
#include "util/tensor_file.h"

#define WEIGHTS_IN_FOLDER "model.safetensors"

bool weight_file_open(const network *of, const char *path, tensor_file *file, error *problem);
bool weight_file_read(const tensor_file *file, const layer *of, size_t first, size_t count,
                      float *rows, error *problem);
bool weight_file_read_bias(const tensor_file *file, const layer *of, float *bias, error *problem);
