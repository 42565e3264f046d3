/* Where NVIDIA's libraries are: in the folder that the user named, or else in pip's wheels or on
 * the system. */
#pragma once

#include "util/list.h"

typedef struct {
    const char *folder;   /* --cuda-libs, or NULL */
    string_list packages; /* Python's folders of packages; unknown until first needed */
} cuda_search;

void cuda_search_free(cuda_search *self);

/* A library that comes with the driver: the one in the named folder if that has it, and otherwise
 * the bare name. The caller frees it. */
char *cuda_find_driver_library(const cuda_search *self, const char *file);

/* The path of a library of the toolkit, such as "libnvrtc.so.13", which loads; or NULL. `wheel` is
 * its folder among CUDA 12's wheels. The caller frees it. */
char *cuda_find_library(cuda_search *self, const char *file, const char *wheel);
