/* Converts a decoder's weights and cache between fp32 and the type that holds them. */
#pragma once

#include "nets/decoder.h"

/* Rows of a matrix, one after another. Floating-point weights are rounded to nearest.
 *
 * int8 is llama.cpp's Q8_0. Each SCALE_GROUP weights of a row have the scale max|w| / 127, and a
 * weight is its value, from -127 to 127, times that scale as rounded to fp16. */
typedef struct {
    void *values;
    uint16_t *scales; /* fp16; only for int8 */
} matrix_rows;

/* For int8, each `count` and `first` here is a multiple of SCALE_GROUP. */
matrix_rows matrix_rows_allocate(dtype type, size_t count);
void matrix_rows_free(matrix_rows *rows);

/* What starts at element `first`. */
matrix_rows matrix_rows_from(dtype type, matrix_rows rows, size_t first);

/* The numbers must be finite. */
void narrow_numbers(dtype type, const float *numbers, size_t count, matrix_rows into);
void widen_numbers(dtype type, matrix_rows from, size_t count, float *numbers);

/* The index of the first number that is NaN or larger in magnitude than `largest`; or `count`. */
size_t find_beyond(const float *numbers, size_t count, float largest);

/* The largest magnitude that stays finite in the type. */
float largest_in_type(dtype type);
