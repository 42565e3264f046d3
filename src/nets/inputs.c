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

static bool check_values(const layer *first, const float *values, error *problem)
{
    for (size_t i = 0; i < shape_elements(first->in); i++) {
        if (!isfinite(values[i])) {
            return FAIL(problem, ERROR_INPUT, "element %zu is not a finite number", i);
        }
        if (first->kind == LAYER_EMBEDDING && (values[i] < 0 || values[i] >= VOCABULARY)) {
            return FAIL(problem, ERROR_INPUT,
                        "token %zu is %.0f, and the vocabulary goes from 0 to %d", i, values[i],
                        VOCABULARY - 1);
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

static bool read_input(const network *of, const tensor_file *file, const stored_tensor *tensor,
                       float **values, error *problem)
{
    const layer *first = of->layers;
    const bool tokens = first->kind == LAYER_EMBEDDING;
    const dimensions shape = outer_shape(first);
    char *has = dimensions_text(&tensor->shape);
    char *wanted = dimensions_text(&shape);
    const bool ok =
        (strcmp(has, wanted) == 0 ||
         FAIL(problem, ERROR_INPUT, "it has the shape %s, and this case takes %s", has, wanted)) &&
        ((tokens ? tensor_is_integer(tensor) : tensor_is_floating(tensor)) ||
         FAIL(problem, ERROR_INPUT, "it is in %s, and %s takes %s", tensor->type, of->name,
              tokens ? "token numbers, in int32 or int64" : "floating-point numbers")) &&
        tensor_read(file, tensor, 0, tensor->elements, *values, problem) &&
        check_values(first, *values, problem);
    if (ok && shape.count == 4) {
        put_channels_last(first->in, values);
    }
    free(wanted);
    free(has);
    return ok;
}

bool make_input(const network *of, const char *path, uint64_t seed, float **values, error *problem)
{
    const size_t count = shape_elements(of->layers[0].in);
    *values = allocate(count, sizeof **values);
    if (!path) {
        random_source source = random_stream(seed, 1);
        for (size_t i = 0; i < count; i++) {
            (*values)[i] = of->layers[0].kind == LAYER_EMBEDDING
                               ? (float)(random_next(&source) % VOCABULARY)
                               : (float)random_normal(&source);
        }
        return true;
    }
    tensor_file file;
    const stored_tensor *tensor = NULL;
    const bool ok =
        open_input(path, &file, &tensor, problem) && read_input(of, &file, tensor, values, problem);
    tensor_file_close(&file);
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
