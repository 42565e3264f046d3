/* Compiled kernels, shared among the workers of one run through a file in memory that they inherit.
 * Compiling takes longer than most rounds. With a descriptor that is not positive, nothing is kept.
 */
#pragma once

#include <stddef.h>

/* The image that was kept under `key`, or NULL. The caller frees it. */
char *image_cache_find(int descriptor, const char *key);

void image_cache_add(int descriptor, const char *key, const char *image, size_t image_bytes);
