#include "nets/weight_file.h"

#include "util/alloc.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const float batch_norm_epsilon = 1e-5F;

enum { MOST_PARTS = 4 };
enum { SCALE, SHIFT, MEAN, VARIANCE };

/* The tensors that, concatenated, make a layer's weights or its bias. */
typedef struct {
    const char *suffixes[MOST_PARTS];
    dimensions shapes[MOST_PARTS];
} parts;

static parts alike(const char *const *suffixes, dimensions shape)
{
    parts made = {0};
    for (size_t i = 0; i < MOST_PARTS && suffixes[i]; i++) {
        made.suffixes[i] = suffixes[i];
        made.shapes[i] = shape;
    }
    return made;
}

static parts weight_parts(const layer *of)
{
    const size_t in = of->in.channels;
    const size_t out = of->out.channels;
    if (of->kind == LAYER_EMBEDDING) {
        return (parts){{"word_embeddings.weight", "position_embeddings.weight"},
                       {{2, {VOCABULARY, out}}, {2, {MOST_POSITIONS, out}}}};
    }
    if (of->stored == STORED_WITH_NORM) {
        return (parts){{"convolution.weight"}, {{4, {out, in, of->window, of->window}}}};
    }
    if (of->stored == STORED_AS_THREE) {
        return alike((const char *[]){"query.weight", "key.weight", "value.weight", NULL},
                     (dimensions){2, {out / 3, in}});
    }
    return (parts){{"weight"},
                   {of->kind == LAYER_NORM ? (dimensions){1, {out}} : (dimensions){2, {out, in}}}};
}

/* For a batch norm, these are its four tensors. */
static parts bias_parts(const layer *of)
{
    const size_t out = of->out.channels;
    if (of->kind == LAYER_EMBEDDING) {
        return (parts){{"token_type_embeddings.weight"}, {{2, {2, out}}}};
    }
    if (of->stored == STORED_WITH_NORM) {
        return alike((const char *[]){"normalization.weight", "normalization.bias",
                                      "normalization.running_mean", "normalization.running_var"},
                     (dimensions){1, {out}});
    }
    if (of->stored == STORED_AS_THREE) {
        return alike((const char *[]){"query.bias", "key.bias", "value.bias", NULL},
                     (dimensions){1, {out / 3}});
    }
    return (parts){{of->stored == STORED_UNBIASED ? NULL : "bias"}, {{1, {out}}}};
}

/* Drops the prefixes that wrapper models add, and renames the gamma and beta of old files. */
static void normalise_name(char **name)
{
    static const char *const prefixes[] = {"module.", "model.", "_orig_mod.", "bert.", "resnet."};
    static const char *const endings[][2] = {{".gamma", ".weight"}, {".beta", ".bias"}};
    const char *start = *name;
    for (size_t i = 0; i < COUNT_OF(prefixes);) {
        const bool found = strncmp(start, prefixes[i], strlen(prefixes[i])) == 0;
        start += found ? strlen(prefixes[i]) : 0;
        i = found ? 0 : i + 1;
    }
    const char *dot = strrchr(start, '.');
    const char *ending = dot ? dot : "";
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        ending = strcmp(ending, endings[i][0]) == 0 ? endings[i][1] : ending;
    }
    char *normalised =
        format_string("%.*s%s", dot ? (int)(dot - start) : (int)strlen(start), start, ending);
    free(*name);
    *name = normalised;
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const stored_tensor *)left)->name, ((const stored_tensor *)right)->name);
}

static const stored_tensor *find(const tensor_file *file, const layer *of, const char *suffix)
{
    char name[2 * LAYER_NAME_BYTES];
    snprintf(name, sizeof name, "%s.%s", of->name, suffix);
    return file->count ? bsearch(&(stored_tensor){name}, file->tensors, file->count,
                                 sizeof *file->tensors, by_name)
                       : NULL;
}

static bool check_part(const tensor_file *file, const layer *of, const char *suffix,
                       const dimensions *shape, error *problem)
{
    const stored_tensor *found = find(file, of, suffix);
    if (!found) {
        return FAIL(problem, ERROR_INPUT, "tensor '%s.%s' is missing", of->name, suffix);
    }
    if ((found > file->tensors && by_name(found - 1, found) == 0) ||
        (found + 1 < file->tensors + file->count && by_name(found, found + 1) == 0)) {
        return FAIL(problem, ERROR_INPUT, "tensor '%s' is there twice, under two prefixes",
                    found->name);
    }
    char *has = dimensions_text(&found->shape);
    char *wanted = dimensions_text(shape);
    const bool ok =
        (strcmp(has, wanted) == 0 ||
         FAIL(problem, ERROR_INPUT, "tensor '%s' has the shape %s, and should have %s", found->name,
              has, wanted)) &&
        (tensor_is_floating(found) ||
         FAIL(problem, ERROR_INPUT, "tensor '%s' is in %s, and should be in F32, F16, BF16 or F64",
              found->name, found->type));
    free(wanted);
    free(has);
    return ok;
}

static bool check_layer(const tensor_file *file, const layer *of, error *problem)
{
    const parts both[] = {weight_parts(of), bias_parts(of)};
    bool ok = true;
    for (size_t i = 0; ok && weight_rows(of) > 0 && i < COUNT_OF(both) * MOST_PARTS; i++) {
        const parts *own = &both[i / MOST_PARTS];
        ok = !own->suffixes[i % MOST_PARTS] || check_part(file, of, own->suffixes[i % MOST_PARTS],
                                                          &own->shapes[i % MOST_PARTS], problem);
    }
    return ok;
}

bool weight_file_open(const network *of, const char *path, tensor_file *file, error *problem)
{
    struct stat status;
    const bool folder = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    char *full = format_string("%s%s", path, folder ? "/" WEIGHTS_IN_FOLDER : "");
    bool ok = tensor_file_open(full, file, problem);
    for (size_t i = 0; ok && i < file->count; i++) {
        normalise_name(&file->tensors[i].name);
    }
    if (ok && file->count > 0) {
        qsort(file->tensors, file->count, sizeof *file->tensors, by_name);
    }
    for (size_t i = 0; ok && i < of->count; i++) {
        ok = check_layer(file, &of->layers[i], problem);
    }
    if (!ok && folder) {
        error_add_context(problem, WEIGHTS_IN_FOLDER);
    }
    free(full);
    return ok;
}

/* Reads `count` elements from `first` on, of the concatenated parts. */
static bool read_parts(const tensor_file *file, const layer *of, const parts *own, size_t first,
                       size_t count, float *values, error *problem)
{
    for (size_t i = 0; count > 0 && i < MOST_PARTS && own->suffixes[i]; i++) {
        const stored_tensor *part = find(file, of, own->suffixes[i]);
        const size_t available = first < part->elements ? part->elements - first : 0;
        const size_t taken = count < available ? count : available;
        if (!tensor_read(file, part, first, taken, values, problem)) {
            return FAIL_WITHIN(problem, "tensor '%s'", part->name);
        }
        first -= first < part->elements ? first : part->elements;
        values += taken;
        count -= taken;
    }
    return true;
}

/* Returns the norm's four tensors, with SCALE and SHIFT as they apply to the bare convolution. */
static float *read_batch_norm(const tensor_file *file, const layer *of, error *problem)
{
    const size_t channels = of->out.channels;
    const parts own = bias_parts(of);
    float *norm = allocate(MOST_PARTS * channels, sizeof *norm);
    if (!read_parts(file, of, &own, 0, MOST_PARTS * channels, norm, problem)) {
        free(norm);
        return NULL;
    }
    for (float *at = norm; at < norm + channels; at++) {
        at[SCALE * channels] /= sqrtf(at[VARIANCE * channels] + batch_norm_epsilon);
        at[SHIFT * channels] -= at[MEAN * channels] * at[SCALE * channels];
    }
    return norm;
}

bool weight_file_read(const tensor_file *file, const layer *of, size_t first, size_t count,
                      float *rows, error *problem)
{
    const size_t columns = weight_columns(of);
    const size_t places = of->window * of->window;
    const parts own = weight_parts(of);
    const bool read = read_parts(file, of, &own, first * columns, count * columns, rows, problem);
    if (!read || of->stored != STORED_WITH_NORM) {
        return read;
    }
    float *norm = read_batch_norm(file, of, problem);
    float *stored = allocate(columns, sizeof *stored);
    /* The file's order is channel, then window position. Ours is position, then channel. */
    for (size_t row = 0; norm && row < count; row++) {
        memcpy(stored, rows + row * columns, columns * sizeof *stored);
        for (size_t place = 0; place < places; place++) {
            for (size_t channel = 0; channel < of->in.channels; channel++) {
                rows[row * columns + place * of->in.channels + channel] =
                    norm[first + row] * stored[channel * places + place];
            }
        }
    }
    const bool ok = norm != NULL;
    free(stored);
    free(norm);
    return ok;
}

bool weight_file_read_bias(const tensor_file *file, const layer *of, float *bias, error *problem)
{
    const size_t count = bias_count(of);
    const parts own = bias_parts(of);
    memset(bias, 0, count * sizeof *bias);
    if (of->stored != STORED_WITH_NORM) {
        return read_parts(file, of, &own, 0, count, bias, problem);
    }
    float *norm = read_batch_norm(file, of, problem);
    const bool ok = norm != NULL;
    if (ok) {
        memcpy(bias, norm + SHIFT * count, count * sizeof *bias);
    }
    free(norm);
    return ok;
}
