/* The shapes of the built-in decoders, and of those in Hugging Face folders. */
#pragma once

#include "nets/decoder.h"

/* From the smallest to the largest, NULL-terminated. */
extern const char *const decoder_model_names[];

/* The shape in the folder's config.json; or where `folder` is NULL, that of a built-in model. */
bool decoder_shape_for(const char *model, const char *folder, decoder_shape *shape, error *problem);

/* Whether the two have the same tensors. */
bool decoder_shapes_agree(const decoder_shape *one, const decoder_shape *other);

/* The weights of all matrices, counting tied ones once; and the gains of all norms. */
double decoder_matrix_weights(const decoder_shape *shape);
double decoder_gain_count(const decoder_shape *shape);

double decoder_weight_bytes(const decoder_shape *shape, dtype type);

/* The keys and values of one token, in all blocks. */
double decoder_cache_bytes(const decoder_shape *shape, dtype type);
