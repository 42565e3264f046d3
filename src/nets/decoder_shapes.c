#include "nets/decoder_shapes.h"

#include "nets/decoder_folder.h"
#include "util/names.h"

const char *const decoder_model_names[] = {"smollm2-135m", "llama-3.2-1b", "llama-3.1-8b",
                                           "llama-3.1-70b", NULL};

static const decoder_shape built_in[] = {
    {30, 576, 1536, 9, 3, 64, 49152, 8192, 1e-5, 100000, .tied = true},
    {16, 2048, 8192, 32, 8, 64, 128256, 131072, 1e-5, 500000, {32, 1, 4, 8192}, .tied = true},
    {32, 4096, 14336, 32, 8, 128, 128256, 131072, 1e-5, 500000, {8, 1, 4, 8192}},
    {80, 8192, 28672, 64, 8, 128, 128256, 131072, 1e-5, 500000, {8, 1, 4, 8192}},
};

bool decoder_shape_for(const char *model, const char *folder, decoder_shape *shape, error *problem)
{
    int index = 0;
    if (folder) {
        return read_decoder_config(folder, shape, problem);
    }
    if (!find_name("model", decoder_model_names, model, &index, problem)) {
        return false;
    }
    *shape = built_in[index];
    return true;
}

bool decoder_shapes_agree(const decoder_shape *one, const decoder_shape *other)
{
    return one->blocks == other->blocks && one->hidden == other->hidden &&
           one->intermediate == other->intermediate && one->heads == other->heads &&
           one->kv_heads == other->kv_heads && one->head_size == other->head_size &&
           one->vocabulary == other->vocabulary && one->tied == other->tied;
}

double decoder_matrix_weights(const decoder_shape *shape)
{
    const size_t in_block = 2 * decoder_slot_width(shape, SLOT_QUERIES) +
                            2 * decoder_cache_width(shape) + 3 * shape->intermediate;
    return (double)shape->hidden *
           (double)(shape->blocks * in_block + (shape->tied ? 1 : 2) * shape->vocabulary);
}

double decoder_gain_count(const decoder_shape *shape)
{
    return (double)((2 * shape->blocks + 1) * shape->hidden);
}

double decoder_weight_bytes(const decoder_shape *shape, dtype type)
{
    return decoder_matrix_bytes(type, decoder_matrix_weights(shape)) +
           sizeof(float) * decoder_gain_count(shape);
}

double decoder_cache_bytes(const decoder_shape *shape, dtype type)
{
    return (double)(2 * shape->blocks * decoder_cache_width(shape) *
                    dtype_bytes(decoder_activation_type(type)));
}
