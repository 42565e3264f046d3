/* Shared libraries that are opened at run time, so that truepeak starts where they are missing. */
#pragma once

#include "util/error.h"

#include <stddef.h>

/* A header lists a library's functions once, as LIST(X) X(first) X(second) ..., and these turn the
 * list into a struct of pointers and into the names that library_open() fills it from. */
#define FUNCTION_POINTER(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
#define FUNCTION_NAME(name) #name,

/* Fills `pointers` with an address for each of the NULL-terminated `names`. The first `required`
 * must be there; one of the others that is missing is NULL. The library stays loaded for good.
 * A `file` that is NULL stands for those that are loaded already. */
bool library_open(const char *file, const char *const *names, size_t required, void *pointers,
                  error *problem);

#define ALL_REQUIRED ((size_t)-1)

/* The path from which the loader takes `file`, or NULL where it cannot. The caller frees it. */
char *library_path(const char *file);
