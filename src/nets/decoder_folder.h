/* Reads the JSON files of a Hugging Face folder, as transformers 4 and 5 write them. */
#pragma once

#include "nets/decoder.h"
#include "util/list.h"

/* Fails with ERROR_INPUT, naming the key, on any setting that the layers do not compute. */
bool read_decoder_config(const char *folder, decoder_shape *shape, error *problem);

/* Appends the name of each safetensors file that holds the folder's weights. */
bool list_shards(const char *folder, string_list *names, error *problem);
