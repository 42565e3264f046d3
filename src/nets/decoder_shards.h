/* A decoder's tensors in the safetensors files of a Hugging Face folder. */
#pragma once

#include "nets/decoder_weights.h"

/* The name under which transformers saves a tensor. The caller frees it. */
char *decoder_tensor_name(const decoder_tensor *tensor);

/* `*opened` is set, and has to be closed, even if this fails. */
bool shards_open(const decoder *of, const char *folder, decoder_shards **opened, error *problem);
void shards_close(decoder_shards *self);

/* Reads `count` elements from element `first` on, and converts them to `type`. */
bool shards_read(const decoder_shards *self, const decoder_tensor *tensor, size_t first,
                 size_t count, dtype type, matrix_rows into, error *problem);
