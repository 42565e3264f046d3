#include "nets/decoder_shards.h"

#include "nets/decoder_folder.h"
#include "util/tensor_file.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>

enum { CHUNK = 1 << 13, COMPARED_ROWS = 64 };

typedef struct {
    const char *shard;
    const tensor_file *file;
    const stored_tensor *stored;
    bool is_used;
} located_tensor;

struct decoder_shards {
    string_list names;
    tensor_file *files;
    LIST(located_tensor) tensors; /* by name */
    located_tensor *by_role;      /* TENSOR_ROLES for each block */
};

char *decoder_tensor_name(const decoder_tensor *tensor)
{
    static const char *const names[TENSOR_ROLES] = {
        [TENSOR_EMBEDDING] = "model.embed_tokens",
        [TENSOR_ATTENTION_NORM] = "input_layernorm",
        [TENSOR_QUERY] = "self_attn.q_proj",
        [TENSOR_KEY] = "self_attn.k_proj",
        [TENSOR_VALUE] = "self_attn.v_proj",
        [TENSOR_ATTENTION_OUTPUT] = "self_attn.o_proj",
        [TENSOR_MLP_NORM] = "post_attention_layernorm",
        [TENSOR_GATE] = "mlp.gate_proj",
        [TENSOR_UP] = "mlp.up_proj",
        [TENSOR_DOWN] = "mlp.down_proj",
        [TENSOR_FINAL_NORM] = "model.norm",
        [TENSOR_OUTPUT] = "lm_head",
    };
    return tensor->role > TENSOR_EMBEDDING && tensor->role < TENSOR_FINAL_NORM
               ? format_string("model.layers.%zu.%s.weight", tensor->block, names[tensor->role])
               : format_string("%s.weight", names[tensor->role]);
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const located_tensor *)left)->stored->name,
                  ((const located_tensor *)right)->stored->name);
}

static bool open_files(decoder_shards *self, const char *folder, error *problem)
{
    self->files = allocate(self->names.count, sizeof *self->files);
    LIST_START(&self->tensors);
    for (size_t i = 0; i < self->names.count; i++) {
        const char *shard = self->names.items[i];
        tensor_file *file = &self->files[i];
        char *path = format_string("%s/%s", folder, shard);
        const bool opened = tensor_file_open(path, file, problem);
        free(path);
        if (!opened) {
            return FAIL_WITHIN(problem, "%.200s", shard);
        }
        for (size_t j = 0; j < file->count; j++) {
            *LIST_ADD(&self->tensors) = (located_tensor){shard, file, &file->tensors[j]};
        }
    }
    located_tensor *all = self->tensors.items;
    qsort(all, self->tensors.count, sizeof *all, by_name);
    for (size_t i = 1; i < self->tensors.count; i++) {
        if (by_name(&all[i - 1], &all[i]) == 0) {
            return FAIL(problem, ERROR_INPUT, "tensor '%.200s' is in both %.200s and %.200s",
                        all[i].stored->name, all[i - 1].shard, all[i].shard);
        }
    }
    return true;
}

static located_tensor *find(const decoder_shards *self, const decoder_tensor *tensor)
{
    const stored_tensor named = {decoder_tensor_name(tensor)};
    located_tensor *found = bsearch(&(located_tensor){.stored = &named}, self->tensors.items,
                                    self->tensors.count, sizeof *found, by_name);
    free(named.name);
    return found;
}

static located_tensor *place_of(const decoder_shards *self, const decoder_tensor *tensor)
{
    return &self->by_role[tensor->block * TENSOR_ROLES + tensor->role];
}

static bool check_stored(const located_tensor *found, const dimensions *shape, error *problem)
{
    char *has = dimensions_text(&found->stored->shape);
    char *wanted = dimensions_text(shape);
    const bool ok =
        (tensor_is_floating(found->stored) ||
         FAIL(problem, ERROR_INPUT,
              "tensor '%s' is in %s, and only F64, F32, F16 and BF16 are read", found->stored->name,
              found->stored->type)) &&
        (strcmp(has, wanted) == 0 ||
         FAIL(problem, ERROR_INPUT, "tensor '%s' has the shape %s, and config.json makes it %s",
              found->stored->name, has, wanted));
    free(wanted);
    free(has);
    return ok || FAIL_WITHIN(problem, "%.200s", found->shard);
}

/* Reading every weight would take minutes, but a training run that diverged spoils them all. */
static bool check_ends(const decoder_shards *self, const decoder_tensor *tensor, error *problem)
{
    float numbers[SCALE_GROUP];
    const matrix_rows into = {numbers};
    return shards_read(self, tensor, 0, SCALE_GROUP, DTYPE_FP32, into, problem) &&
           shards_read(self, tensor, tensor->rows * tensor->columns - SCALE_GROUP, SCALE_GROUP,
                       DTYPE_FP32, into, problem);
}

/* `found` may be NULL. */
static bool take(decoder_shards *self, const decoder_tensor *tensor, located_tensor *found,
                 error *problem)
{
    if (!found) {
        char *name = decoder_tensor_name(tensor);
        error_set(problem, ERROR_INPUT, "it has no tensor '%s'", name);
        free(name);
        return false;
    }
    const bool is_norm = tensor->role == TENSOR_ATTENTION_NORM || tensor->role == TENSOR_MLP_NORM ||
                         tensor->role == TENSOR_FINAL_NORM;
    found->is_used = true;
    *place_of(self, tensor) = *found;
    return check_stored(found,
                        is_norm ? &(dimensions){1, {tensor->columns}}
                                : &(dimensions){2, {tensor->rows, tensor->columns}},
                        problem) &&
           check_ends(self, tensor, problem);
}

/* Training changes nearly every row, so a sample tells a copy from a matrix of its own. */
static bool check_copy(const decoder_shards *self, const decoder_tensor *embedding,
                       const decoder_tensor *output, error *problem)
{
    const size_t columns = embedding->columns;
    float *rows = allocate(2 * columns, sizeof *rows);
    bool ok = true;
    for (size_t i = 0; ok && i < COMPARED_ROWS; i++) {
        const size_t first = (embedding->rows - 1) * i / (COMPARED_ROWS - 1) * columns;
        ok = shards_read(self, embedding, first, columns, DTYPE_FP32, (matrix_rows){rows},
                         problem) &&
             shards_read(self, output, first, columns, DTYPE_FP32, (matrix_rows){rows + columns},
                         problem);
        for (size_t j = 0; ok && j < columns; j++) {
            ok = rows[j] == rows[columns + j] ||
                 FAIL(problem, ERROR_INPUT,
                      "config.json sets tie_word_embeddings, but tensor 'lm_head.weight' differs "
                      "from the embedding");
        }
    }
    free(rows);
    return ok;
}

/* A file may hold tied weights under either name, or under both. */
static bool take_tied(decoder_shards *self, const decoder_tensor *embedding, error *problem)
{
    const decoder_tensor output = {TENSOR_OUTPUT, 0, embedding->rows, embedding->columns};
    located_tensor *as_embedding = find(self, embedding);
    located_tensor *as_output = find(self, &output);
    return take(self, embedding, as_embedding ? as_embedding : as_output, problem) &&
           (!as_embedding || !as_output ||
            (take(self, &output, as_output, problem) &&
             check_copy(self, embedding, &output, problem)));
}

static bool take_layer(decoder_shards *self, const decoder_layer *of, bool tied, error *problem)
{
    bool ok = of->norm.role == TENSOR_NONE || take(self, &of->norm, find(self, &of->norm), problem);
    for (const decoder_tensor *each = of->matrices; ok && each < of->matrices + of->matrix_count;
         each++) {
        if (!tied || each->role != TENSOR_EMBEDDING) {
            ok = take(self, each, find(self, each), problem);
        } else if (of->kind == DECODER_EMBEDDING) {
            ok = take_tied(self, each, problem);
        }
    }
    return ok;
}

static bool check_all_used(const decoder_shards *self, error *problem)
{
    FOR_EACH (each, &self->tensors) {
        /* Older files hold the rotations' frequencies, which transformers computes afresh too. */
        if (!each->is_used && !strstr(each->stored->name, ".rotary_emb.inv_freq")) {
            return FAIL(
                problem, ERROR_INPUT,
                "%.200s: tensor '%.200s' is no part of the model that config.json describes",
                each->shard, each->stored->name);
        }
    }
    return true;
}

bool shards_open(const decoder *of, const char *folder, decoder_shards **opened, error *problem)
{
    decoder_shards *self = *opened = allocate(1, sizeof *self);
    self->by_role = allocate(of->shape.blocks * TENSOR_ROLES, sizeof *self->by_role);
    bool ok = list_shards(folder, &self->names, problem) && open_files(self, folder, problem);
    for (size_t i = 0; ok && i < of->count; i++) {
        ok = take_layer(self, &of->layers[i], of->shape.tied, problem);
    }
    return ok && check_all_used(self, problem);
}

void shards_close(decoder_shards *self)
{
    for (size_t i = 0; self->files && i < self->names.count; i++) {
        tensor_file_close(&self->files[i]);
    }
    free(self->files);
    free(self->tensors.items);
    free(self->by_role);
    string_list_free(&self->names);
    free(self);
}

static bool read_numbers(const located_tensor *from, size_t first, size_t count, float *numbers,
                         error *problem)
{
    const dtype stored = tensor_dtype(from->stored);
    if (dtype_bytes(stored) != sizeof(uint16_t)) {
        return tensor_read(from->file, from->stored, first, count, numbers, problem);
    }
    uint16_t halves[CHUNK];
    if (!tensor_read_stored(from->file, from->stored, first, count, halves, problem)) {
        return false;
    }
    widen_numbers(stored, (matrix_rows){halves}, count, numbers);
    return true;
}

static bool check_range(const float *numbers, size_t first, size_t count, dtype type,
                        error *problem)
{
    const size_t odd = find_beyond(numbers, count, largest_in_type(type));
    if (odd < count && !isfinite(numbers[odd])) {
        return FAIL(problem, ERROR_INPUT, "element %zu is not a finite number", first + odd);
    }
    return odd == count || FAIL(problem, ERROR_UNSUPPORTED, "element %zu is %g, too large for %s",
                                first + odd, numbers[odd], dtype_names[type]);
}

bool shards_read(const decoder_shards *self, const decoder_tensor *tensor, size_t first,
                 size_t count, dtype type, matrix_rows into, error *problem)
{
    const located_tensor *from = place_of(self, tensor);
    float numbers[CHUNK];
    for (size_t done = 0; done < count; done += CHUNK) {
        const size_t part = count - done < CHUNK ? count - done : CHUNK;
        if (!read_numbers(from, first + done, part, numbers, problem) ||
            !check_range(numbers, first + done, part, type, problem)) {
            return FAIL_WITHIN(problem, "%.200s: tensor '%s'", from->shard, from->stored->name);
        }
        narrow_numbers(type, numbers, part, matrix_rows_from(type, into, done));
    }
    return true;
}
