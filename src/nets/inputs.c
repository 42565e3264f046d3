#include "nets/inputs.h"

#include "util/alloc.h"
#include "util/names.h"
#include "util/random.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool open_input(const char *path, tensor_file *file, const stored_tensor **found,
                       error *problem)
{
    static const char *const names[] = {"pixel_values", "input_ids", "input", NULL};
    *found = NULL;
    if (!tensor_file_open(path, file, problem)) {
        return false;
    }
    for (const stored_tensor *each = file->tensors; each < file->tensors + file->count; each++) {
        *found = file->count == 1 || name_index(names, each->name) >= 0 ? each : *found;
    }
    return *found ||
           FAIL(problem, ERROR_INPUT,
                "it needs one tensor, or one that is named pixel_values, input_ids or input");
}

bool input_file_shape(const char *path, dimensions *shape, error *problem)
{
    tensor_file file;
    const stored_tensor *tensor = NULL;
    const bool ok = open_input(path, &file, &tensor, problem);
    *shape = ok ? tensor->shape : (dimensions){0};
    tensor_file_close(&file);
    return ok;
}

static dimensions outer_shape(const layer *first)
{
    const tensor_shape shape = first->in;
    if (first->kind == LAYER_EMBEDDING) {
        return (dimensions){2, {shape.height / first->sequence, first->sequence}};
    }
    if (shape.width > 1) {
        return (dimensions){4, {shape.images, shape.channels, shape.height, shape.width}};
    }
    return (dimensions){2, {shape_rows(shape), shape.channels}};
}

static bool check_values(const float *values, size_t count, size_t vocabulary, error *problem)
{
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(values[i])) {
            return FAIL(problem, ERROR_INPUT, "element %zu is not a finite number", i);
        }
        if (vocabulary > 0 && (values[i] < 0 || values[i] >= (float)vocabulary)) {
            return FAIL(problem, ERROR_INPUT,
                        "token %zu is %.0f, and the vocabulary goes from 0 to %zu", i, values[i],
                        vocabulary - 1);
        }
    }
    return true;
}

static void put_channels_last(tensor_shape shape, float **values)
{
    const size_t area = shape.height * shape.width;
    float *moved = allocate(shape_elements(shape), sizeof *moved);
    for (size_t i = 0; i < shape_elements(shape); i++) {
        const size_t image = i / (area * shape.channels);
        moved[(image * area + i % area) * shape.channels + i / area % shape.channels] =
            (*values)[i];
    }
    free(*values);
    *values = moved;
}

typedef struct {
    const char *network;
    dimensions shape;
    size_t vocabulary; /* 0 unless it takes tokens */
} wanted_input;

static bool read_input(const wanted_input *of, const tensor_file *file, const stored_tensor *tensor,
                       float *values, error *problem)
{
    const bool tokens = of->vocabulary > 0;
    char *has = dimensions_text(&tensor->shape);
    char *wanted = dimensions_text(&of->shape);
    const bool ok =
        (strcmp(has, wanted) == 0 ||
         FAIL(problem, ERROR_INPUT, "it has the shape %s, and this case takes %s", has, wanted)) &&
        ((tokens ? tensor_is_integer(tensor) : tensor_is_floating(tensor)) ||
         FAIL(problem, ERROR_INPUT, "it is in %s, and %s takes %s", tensor->type, of->network,
              tokens ? "token numbers, in int32 or int64" : "floating-point numbers")) &&
        tensor_read(file, tensor, 0, tensor->elements, values, problem) &&
        check_values(values, tensor->elements, of->vocabulary, problem);
    free(wanted);
    free(has);
    return ok;
}

static bool read_or_draw(const wanted_input *of, const char *path, uint64_t seed, float **values,
                         error *problem)
{
    const size_t count = dimensions_product(&of->shape);
    *values = allocate(count, sizeof **values);
    if (!path) {
        random_source source = random_stream(seed, 1);
        for (size_t i = 0; i < count; i++) {
            (*values)[i] = of->vocabulary > 0 ? (float)(random_next(&source) % of->vocabulary)
                                              : (float)random_normal(&source);
        }
        return true;
    }
    tensor_file file;
    const stored_tensor *tensor = NULL;
    const bool ok = open_input(path, &file, &tensor, problem) &&
                    read_input(of, &file, tensor, *values, problem);
    tensor_file_close(&file);
    return ok;
}

bool make_input(const network *of, const char *path, uint64_t seed, float **values, error *problem)
{
    const layer *first = of->layers;
    const wanted_input wanted = {of->name, outer_shape(first),
                                 first->kind == LAYER_EMBEDDING ? VOCABULARY : 0};
    const bool ok = read_or_draw(&wanted, path, seed, values, problem);
    if (ok && path && wanted.shape.count == 4) {
        put_channels_last(first->in, values);
    }
    return ok;
}

bool make_tokens(size_t batch, size_t length, size_t vocabulary, const char *path, uint64_t seed,
                 uint32_t **tokens, error *problem)
{
    const wanted_input wanted = {"a decoder", {2, {batch, length}}, vocabulary};
    float *values = NULL;
    const bool ok = read_or_draw(&wanted, path, seed, &values, problem);
    *tokens = allocate(batch * length, sizeof **tokens);
    for (size_t i = 0; ok && i < batch * length; i++) {
        (*tokens)[i] = (uint32_t)values[i];
    }
    free(values);
    return ok;
}

bool save_outputs(const network *of, float *const *slots, const char *path, error *problem)
{
    named_tensor outputs[MOST_SLOTS];
    const size_t sequence = of->layers[0].sequence;
    size_t count = 0;
    for (const layer *each = of->layers; each < of->layers + of->count; each++) {
        const tensor_shape shape = each->out;
        if (each->output_name) {
            outputs[count++] = (named_tensor){
                each->output_name,
                each->kind == LAYER_NORM
                    ? (dimensions){3, {shape.height / sequence, sequence, shape.channels}}
                    : (dimensions){2, {shape_rows(shape), shape.channels}},
                slots[each->to]};
        }
    }
    return tensors_write(path, outputs, count, problem);
}
