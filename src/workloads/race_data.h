/* The tensors of a case, written to a file for other frameworks to work on. */
#pragma once

#include "util/dtype.h"
#include "util/tensor_file.h"

#include <jansson.h>

/* The tensor that holds all of truepeak's outputs, one after another. */
#define RACE_ANSWER "answer"

typedef struct {
    int file;
    dtype storage;   /* fp32 or fp64 */
    json_t *tensors; /* by name: "shape" and "offset" */
    json_t *layers;  /* of a network */
    size_t written_bytes;
    int failure; /* the first errno, or 0 */
} race_data;

/* Empties the file. The storage is wide enough for every element of a case in `type`. */
race_data race_data_open(int file, dtype type);

/* Names the tensor that the next elements belong to. */
void race_data_begin(race_data *self, const char *name, dimensions shape);
void race_data_put(race_data *self, dtype type, const void *elements, size_t count);

/* A whole matrix, which lies in memory row by row or column by column. */
void race_data_matrix(race_data *self, const char *name, size_t rows, size_t columns, dtype type,
                      const void *elements, bool by_columns);

/* Sets the sheet's "storage", "tensors" and "layers". */
bool race_data_close(race_data *self, json_t *sheet, error *problem);
