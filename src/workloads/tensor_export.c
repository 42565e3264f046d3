#include "workloads/tensor_export.h"

#include "util/alloc.h"
#include "util/file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CHUNK_ELEMENTS = 8192 };

tensor_export tensor_export_open(int file, dtype type)
{
    const bool emptied = ftruncate(file, 0) == 0 && lseek(file, 0, SEEK_SET) == 0;
    const bool wide = type == DTYPE_FP64 || type == DTYPE_INT8;
    return (tensor_export){.index.storage = copy_string(wide ? "float64" : "float32"),
                           .file = file,
                           .storage = wide ? DTYPE_FP64 : DTYPE_FP32,
                           .failure = emptied ? 0 : errno};
}

void tensor_export_begin(tensor_export *self, const char *name, dimensions shape)
{
    *LIST_ADD(&self->index.tensors) = (exported_tensor){
        copy_string(name), index_list_copy(&(index_list){shape.sizes, shape.count}),
        self->written_bytes};
}

void tensor_export_begin_as(tensor_export *self, const char *name, dimensions shape, dtype type)
{
    static const char *const storages[] = {[DTYPE_FP32] = "float32",
                                           [DTYPE_BF16] = "bfloat16",
                                           [DTYPE_FP16] = "float16",
                                           [DTYPE_INT8] = "int8"};
    tensor_export_begin(self, name, shape);
    self->index.tensors.items[self->index.tensors.count - 1].storage = copy_string(storages[type]);
}

void tensor_export_put_bytes(tensor_export *self, const void *bytes, size_t count)
{
    if (!self->failure && !write_all(self->file, bytes, count)) {
        self->failure = errno;
    }
    self->written_bytes += count;
}

void tensor_export_put(tensor_export *self, dtype type, const void *elements, size_t count)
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
        tensor_export_put_bytes(self, bytes, part * dtype_bytes(self->storage));
    }
}

void tensor_export_matrix(tensor_export *self, const char *name, size_t rows, size_t columns,
                          dtype type, const void *elements, bool by_columns)
{
    const size_t width = dtype_bytes(type);
    tensor_export_begin(self, name, (dimensions){2, {rows, columns}});
    if (!by_columns) {
        tensor_export_put(self, type, elements, rows * columns);
        return;
    }
    char *gathered = allocate(columns, width);
    for (size_t row = 0; row < rows; row++) {
        for (size_t i = 0; i < columns; i++) {
            memcpy(gathered + i * width, (const char *)elements + (i * rows + row) * width, width);
        }
        tensor_export_put(self, type, gathered, columns);
    }
    free(gathered);
}

bool tensor_export_close(tensor_export *self, tensor_index *index, error *problem)
{
    *index = self->index;
    self->index = (tensor_index){0};
    return !self->failure || FAIL(problem, ERROR_UNSUPPORTED, "cannot export the inputs: %s",
                                  strerror(self->failure));
}
