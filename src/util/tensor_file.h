/* Tensors in safetensors and .npy files. A file's kind is told from its first bytes. */
#pragma once

#include "util/dtype.h"
#include "util/error.h"

#include <stddef.h>
#include <stdint.h>

enum { MOST_DIMENSIONS = 8 };

typedef struct {
    size_t count;
    size_t sizes[MOST_DIMENSIONS];
} dimensions;

typedef struct {
    char *name;    /* "" in a .npy file */
    char type[16]; /* as safetensors spells it: "F32", "BF16", "I64", ... */
    dimensions shape;
    size_t elements;
    uint64_t start_byte, end_byte; /* in the file */
} stored_tensor;

typedef struct {
    int descriptor;
    stored_tensor *tensors;
    size_t count;
} tensor_file;

/* Reads the header, and holds every tensor's offsets against its shape, the other tensors and the
 * file's length. An error names the tensor but not the file. It must be closed even then. */
bool tensor_file_open(const char *path, tensor_file *file, error *problem);
void tensor_file_close(tensor_file *file);

bool tensor_is_floating(const stored_tensor *tensor);
bool tensor_is_integer(const stored_tensor *tensor);

/* Reads `count` elements from element `first` on, of a tensor of one of those two kinds. */
bool tensor_read(const tensor_file *file, const stored_tensor *tensor, size_t first, size_t count,
                 float *values, error *problem);

/* The same elements as the file holds them. */
bool tensor_read_stored(const tensor_file *file, const stored_tensor *tensor, size_t first,
                        size_t count, void *elements, error *problem);

/* The type of a floating-point tensor. */
dtype tensor_dtype(const stored_tensor *tensor);

typedef struct {
    const char *name;
    dimensions shape;
    const float *values;
} named_tensor;

/* Writes all the tensors if the path ends in .safetensors, and otherwise the first as .npy. */
bool tensors_write(const char *path, const named_tensor *tensors, size_t count, error *problem);

size_t dimensions_product(const dimensions *shape);

/* "[64, 3, 7, 7]". The caller frees it. */
char *dimensions_text(const dimensions *shape);
