/* libFuzzer's target for a decoder's folder. Form feeds divide the input into config.json, the
 * index, and a shard named `a`. */
#include "nets/decoder_shapes.h"
#include "nets/decoder_weights.h"
#include "util/alloc.h"
#include "util/file.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count);

static void require(bool holds)
{
    if (!holds) {
        abort();
    }
}

static void write_files(const char *folder, const uint8_t *bytes, size_t count)
{
    static const char *const names[] = {"config.json", "model.safetensors.index.json", "a"};
    for (size_t i = 0, at = 0; i < COUNT_OF(names); i++) {
        const uint8_t *feed = i + 1 < COUNT_OF(names) ? memchr(bytes + at, '\f', count - at) : NULL;
        const size_t end = feed ? (size_t)(feed - bytes) : count;
        char *path = format_string("%s/%s", folder, names[i]);
        FILE *file = fopen(path, "wb");
        require(file && fwrite(bytes + at, 1, end - at, file) == end - at && fclose(file) == 0);
        free(path);
        at = feed ? end + 1 : count;
    }
}

static bool read_last_rows(const decoder *model, const decoder_weights *weights, error *problem)
{
    bool ok = true;
    for (const decoder_layer *of = model->layers; of < model->layers + model->count; of++) {
        for (size_t i = 0; ok && i < of->matrix_count; i++) {
            const decoder_tensor *matrix = &of->matrices[i];
            float *row = allocate(matrix->columns, sizeof *row);
            ok = decoder_read_numbers(weights, matrix, matrix->rows - 1, 1, row, problem);
            free(row);
        }
    }
    return ok;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count)
{
    static char folder[] = "/tmp/truepeak-fuzz-XXXXXX";
    static bool has_folder;
    has_folder = has_folder || mkdtemp(folder);
    write_files(folder, bytes, count);
    decoder_shape shape;
    error problem;
    bool accepted = decoder_shape_for(NULL, folder, &shape, &problem);
    if (accepted) {
        decoder model = decoder_of(&shape);
        decoder_weights weights;
        accepted = decoder_weights_open(&model, folder, DTYPE_INT8, 0, &weights, &problem) &&
                   read_last_rows(&model, &weights, &problem);
        decoder_weights_close(&weights);
        decoder_free(&model);
    }
    require(accepted || problem.kind == ERROR_INPUT || problem.kind == ERROR_UNSUPPORTED);
    return 0;
}
