/* Allocation for bookkeeping: records, lists and strings. There is no carrying on without these,
 * so running out aborts. Buffers whose size a user chose come from a device, and may fail. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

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

/* Appends to a string from format_string(), or starts one where `*text` is NULL. */
__attribute__((format(printf, 2, 3))) void append_string(char **text, const char *format, ...);

/* Appends an item to such a string, after `separator` unless it is the first. */
void append_item(char **text, const char *separator, const char *item);
