/* Allocation for bookkeeping: records, lists and strings. There is no carrying on without these,
 * so running out aborts. Buffers whose size a user chose come from a device, and may fail. */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Returns `count` zeroed items. */
__attribute__((returns_nonnull)) void *allocate(size_t count, size_t item_bytes);

/* Returns the array with room for one more item, zeroed, at index `count`. The array must be
 * NULL or have come from this function, which doubles it at each power of two. */
__attribute__((returns_nonnull)) void *grow(void *items, size_t count, size_t item_bytes);

__attribute__((returns_nonnull)) void *resize(void *memory, size_t size_bytes);

/* Returns a new string. */
__attribute__((returns_nonnull, format(printf, 1, 2))) char *format_string(const char *format, ...);
__attribute__((returns_nonnull, format(printf, 1, 0))) char *format_list(const char *format,
                                                                         va_list arguments);

/* A new copy; NULL for NULL. */
char *copy_string(const char *text);

/* Frees `*owned`, and puts a copy of `text` in its place. Either may be NULL. */
void replace_string(const char **owned, const char *text);

/* A string that is built with fprintf(). It must not move while it is open. */
typedef struct {
    FILE *stream;
    char *text;
    size_t length;
} text_stream;

__attribute__((returns_nonnull)) FILE *text_stream_open(text_stream *self);

/* Returns the string, which the caller frees. */
__attribute__((returns_nonnull)) char *text_stream_close(text_stream *self);

/* Aborts if `memory`, from another allocator, is NULL. */
__attribute__((returns_nonnull)) void *require_memory(void *memory);
