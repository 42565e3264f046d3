#include "util/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_set(error *problem, error_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    problem->kind = kind;
    vsnprintf(problem->message, sizeof problem->message, format, arguments);
    va_end(arguments);
}

void error_add_context(error *problem, const char *format, ...)
{
    const error cause = *problem;
    char context[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    error_set(problem, cause.kind, "%s: %s", context, cause.message);
}
