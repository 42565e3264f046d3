/* The gradients that codecs are given: seeded, or from a user's file. */
#pragma once

#include "util/tensor_file.h"

/* The kinds of seeded input. Both have a mean of 0 and a deviation of 1. */
extern const char *const gradient_kinds[];

/* A file's floating-point tensors, concatenated, count as one gradient. */
bool gradient_file_shape(const char *path, dimensions *shape, error *problem);

/* Reads every value, and fails on one that is not finite as a float. */
bool gradient_file_check(const char *path, error *problem);

/* `input` is a kind or a path. A file gives its first `count` values. */
bool gradient_fill(const char *input, uint64_t seed, size_t threads, float *values, size_t count,
                   error *problem);

/* The root mean square of those values. */
bool gradient_size(const char *input, size_t count, double *size, error *problem);
