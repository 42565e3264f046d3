#include "util/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *require(void *memory)
{
    if (!memory) {
        fputs("truepeak: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *allocate(size_t count, size_t item_bytes)
{
    return require(calloc(count ? count : 1, item_bytes));
}

void *resize(void *memory, size_t size_bytes)
{
    return require(realloc(memory, size_bytes));
}

void *grow(void *items, size_t count, size_t item_bytes)
{
    if ((count & (count - 1)) == 0) {
        items = require(reallocarray(items, count ? 2 * count : 1, item_bytes));
    }
    memset((char *)items + count * item_bytes, 0, item_bytes);
    return items;
}

char *format_list(const char *format, va_list arguments)
{
    char *text = NULL;
    return require(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *format_string(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_list(format, arguments);
    va_end(arguments);
    return text;
}

void append_string(char **text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *tail = format_list(format, arguments);
    va_end(arguments);
    char *joined = format_string("%s%s", *text ? *text : "", tail);
    free(tail);
    free(*text);
    *text = joined;
}

void append_item(char **text, const char *separator, const char *item)
{
    append_string(text, "%s%s", *text ? separator : "", item);
}
