#include "workloads/race_data.h"

#include "util/alloc.h"
#include "util/file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CHUNK_ELEMENTS = 8192 };

race_data race_data_open(int file, dtype type)
{
    const bool emptied = ftruncate(file, 0) == 0 && lseek(file, 0, SEEK_SET) == 0;
    return (race_data){file, type == DTYPE_FP64 || type == DTYPE_INT8 ? DTYPE_FP64 : DTYPE_FP32,
                       json_object(), json_array(), .failure = emptied ? 0 : errno};
}

void race_data_begin(race_data *self, const char *name, dimensions shape)
{
    json_t *sizes = json_array();
    for (size_t i = 0; i < shape.count; i++) {
        json_array_append_new(sizes, json_integer((json_int_t)shape.sizes[i]));
    }
    json_object_set_new(
        self->tensors, name,
        json_pack("{so sI}", "shape", sizes, "offset", (json_int_t)self->written_bytes));
}

void race_data_put(race_data *self, dtype type, const void *elements, size_t count)
{
    double wide[CHUNK_ELEMENTS];
    float narrow[CHUNK_ELEMENTS];
    for (size_t done = 0; done < count && !self->failure; done += CHUNK_ELEMENTS) {
        const size_t part = count - done < CHUNK_ELEMENTS ? count - done : CHUNK_ELEMENTS;
        dtype_load(type, (const char *)elements + done * dtype_bytes(type), part, wide);
        for (size_t i = 0; i < part; i++) {
            narrow[i] = (float)wide[i];
        }
        const char *bytes = self->storage == DTYPE_FP64 ? (const char *)wide : (const char *)narrow;
        self->failure = write_all(self->file, bytes, part * dtype_bytes(self->storage)) ? 0 : errno;
        self->written_bytes += part * dtype_bytes(self->storage);
    }
}

void race_data_matrix(race_data *self, const char *name, size_t rows, size_t columns, dtype type,
                      const void *elements, bool by_columns)
{
    const size_t width = dtype_bytes(type);
    race_data_begin(self, name, (dimensions){2, {rows, columns}});
    if (!by_columns) {
        race_data_put(self, type, elements, rows * columns);
        return;
    }
    char *gathered = allocate(columns, width);
    for (size_t row = 0; row < rows; row++) {
        for (size_t i = 0; i < columns; i++) {
            memcpy(gathered + i * width, (const char *)elements + (i * rows + row) * width, width);
        }
        race_data_put(self, type, gathered, columns);
    }
    free(gathered);
}

bool race_data_close(race_data *self, json_t *sheet, error *problem)
{
    json_object_update_new(sheet, json_pack("{ss so so}", "storage",
                                            self->storage == DTYPE_FP64 ? "float64" : "float32",
                                            "tensors", self->tensors, "layers", self->layers));
    return !self->failure || FAIL(problem, ERROR_UNSUPPORTED, "cannot hand over the inputs: %s",
                                  strerror(self->failure));
}
