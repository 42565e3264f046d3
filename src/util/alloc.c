#include "util/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *require_memory(void *memory)
{
    if (!memory) {
        fputs("truepeak: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *allocate(size_t count, size_t item_bytes)
{
    return require_memory(calloc(count ? count : 1, item_bytes));
}

void *resize(void *memory, size_t size_bytes)
{
    return require_memory(realloc(memory, size_bytes));
}

void *grow(void *items, size_t count, size_t item_bytes)
{
    if ((count & (count - 1)) == 0) {
        items = require_memory(reallocarray(items, count ? 2 * count : 1, item_bytes));
    }
    memset((char *)items + count * item_bytes, 0, item_bytes);
    return items;
}

char *format_list(const char *format, va_list arguments)
{
    char *text = NULL;
    return require_memory(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *format_string(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_list(format, arguments);
    va_end(arguments);
    return text;
}

char *copy_string(const char *text)
{
    return text ? require_memory(strdup(text)) : NULL;
}

void replace_string(const char **owned, const char *text)
{
    char *copy = copy_string(text);
    free((void *)*owned);
    *owned = copy;
}

FILE *text_stream_open(text_stream *self)
{
    *self = (text_stream){0};
    return self->stream = require_memory(open_memstream(&self->text, &self->length));
}

char *text_stream_close(text_stream *self)
{
    return require_memory(fclose(self->stream) == 0 ? self->text : NULL);
}
