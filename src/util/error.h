/* How a function says that it failed, in words that a user can act on. */
#pragma once

#include <stdbool.h>

typedef enum {
    ERROR_INPUT,       /* bad usage or a bad file */
    ERROR_UNSUPPORTED, /* a fair request that this machine cannot serve */
    ERROR_WRONG,       /* code ran and gave a wrong answer */
    ERROR_SYSTEM,      /* a library or the operating system failed */
} error_kind;

typedef struct {
    error_kind kind;
    char message[1024];
} error;

__attribute__((format(printf, 3, 4))) void error_set(error *problem, error_kind kind,
                                                     const char *format, ...);

/* Puts "CONTEXT: " before the message. */
__attribute__((format(printf, 2, 3))) void error_add_context(error *problem, const char *format,
                                                             ...);

/* Both are false, for `return FAIL(...)`. They are macros so that analysers can see that. */
#define FAIL(problem, kind, ...) (error_set(problem, kind, __VA_ARGS__), false)
#define FAIL_WITHIN(problem, ...) (error_add_context(problem, __VA_ARGS__), false)
