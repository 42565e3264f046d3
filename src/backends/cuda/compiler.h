/* NVRTC, which compiles the kernels. It needs no GPU. */
#pragma once

#include "util/error.h"

#include <stddef.h>

/* A capability is 90 for sm_90. `*image`, which the caller frees, is machine code where this NVRTC
 * knows the GPU's major version, and otherwise PTX for the driver to finish. */
bool cuda_compile(const char *path, const char *source, int capability, char **image,
                  size_t *image_bytes, error *problem);

/* Loads NVRTC for a library that opens it by name, which may not be on the loader's path. */
void cuda_load_compiler(const char *path, int capability);

/* Sets `*version`, such as "13.0", which the caller frees. Fails where the GPU is too old for this
 * NVRTC. */
bool cuda_compiler_suits(const char *path, int capability, char **version, error *problem);
