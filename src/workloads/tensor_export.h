/* Writes a case's tensors to a file, for other frameworks to work on. */
#pragma once

#include "util/dtype.h"
#include "util/schema.h"
#include "util/tensor_file.h"

/* The name of the tensor that holds all of truepeak's outputs, one after another. */
#define ANSWER_TENSOR "answer"

typedef struct {
    const char *name;
    index_list shape;
    size_t offset;       /* in bytes */
    const char *storage; /* NULL where it is that of the index */
} exported_tensor;

/* A network's layer, as docs/versus.md describes it. */
typedef struct {
    const char *name, *kind;
    size_t from, to; /* slots */
    size_t channels, window, stride, sequence;
    const char *activation, *output; /* either may be NULL */
    size_t head_channels, vocabulary;
    double epsilon;
    bool accumulates;
} exported_layer;

/* What the file holds. Its members are keys of the contender protocol. */
typedef struct {
    const char *storage; /* "float32" or "float64" */
    LIST(exported_tensor) tensors;
    LIST(exported_layer) layers;
    properties config; /* a decoder's shape, as in a config.json */
} tensor_index;

extern const schema exported_tensor_schema, exported_layer_schema, tensor_index_schema;

typedef struct {
    tensor_index index;
    size_t written_bytes;
    int file;
    dtype storage; /* fp32 or fp64 */
    int failure;   /* the first errno, or 0 */
} tensor_export;

/* Empties the file. The storage is wide enough for every element of a case in `type`. */
tensor_export tensor_export_open(int file, dtype type);

/* Starts a tensor. The elements that are put next belong to it. */
void tensor_export_begin(tensor_export *self, const char *name, dimensions shape);
void tensor_export_put(tensor_export *self, dtype type, const void *elements, size_t count);

/* The same for a tensor that keeps its type, which is fp32, bf16, fp16 or int8. */
void tensor_export_begin_as(tensor_export *self, const char *name, dimensions shape, dtype type);
void tensor_export_put_bytes(tensor_export *self, const void *bytes, size_t count);

/* Writes a matrix row by row. In memory it is row-major, or with `by_columns` column-major. */
void tensor_export_matrix(tensor_export *self, const char *name, size_t rows, size_t columns,
                          dtype type, const void *elements, bool by_columns);

/* Moves the index to `*index`, which the caller frees even if this fails. */
bool tensor_export_close(tensor_export *self, tensor_index *index, error *problem);
