/* Text from outside (files, host names, a library's complaints), made safe to keep and show. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Reads the UTF-8 character at `text` and returns its length in bytes, or 0 where it is invalid. */
size_t utf8_decode(const char *text, uint32_t *character);

/* A copy that is valid UTF-8: each stray byte becomes \xNN. */
char *text_valid(const char *text);

/* The same, for a terminal or a table cell: control characters become \xNN too. */
char *text_printable(const char *text);

/* Terminal columns that valid UTF-8 takes, whatever the locale. */
size_t text_width(const char *text);

/* The length in bytes of the longest start of `text` that fits in `columns`. */
size_t text_fit(const char *text, size_t columns);

/* Drops white space from both ends, in place, and returns the new start. */
char *text_trim(char *text);

/* Makes each no-break space, as text pasted from a web page has, a plain one. */
void text_plain_spaces(char *text);

/* Splits a command as a shell would, with its quotes and backslashes, but expands nothing. Returns
 * an array of strings, or NULL where a quote is left open. */
json_t *text_words(const char *text);

bool text_starts_with_any(const char *text, const char *const *prefixes, size_t count);
