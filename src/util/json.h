/* Jansson with the project's conventions: an unknown number is NAN in C and null in JSON, and
 * text from outside never makes a value invalid. */
#pragma once

#include "util/error.h"

#include <jansson.h>
#include <stddef.h>
#include <stdint.h>

/* A real, or null for NAN and the infinities. */
json_t *json_figure(double value);

/* A count or size as an integer; null where it is not positive, which stands for unknown. */
json_t *json_count(double value);

/* A string with stray bytes escaped, or null for NULL. */
json_t *json_text(const char *text);

json_t *json_figures(const double *values, size_t count);

/* The member `key`, or NAN, 0 and NULL where it is absent or of another type. */
double member_figure(const json_t *object, const char *key);
int64_t member_integer(const json_t *object, const char *key);
const char *member_string(const json_t *object, const char *key);

/* A string member, or "". */
const char *member_text(const json_t *object, const char *key);

/* Whether the string member `key` is exactly `text`. */
bool member_is(const json_t *object, const char *key, const char *text);

/* Appends to the array that `lists` has under `key`, and starts it if need be. Takes `item`. */
void json_append_under(json_t *lists, const char *key, json_t *item);

/* Parses `length` bytes, refusing what nests past DEEPEST_NESTING. An error names the line. */
bool json_parse(const char *text, size_t length, json_t **value, error *problem);

/* Text that ends in a newline: on one line, or indented for people. The caller frees it. */
char *json_line(const json_t *value);
char *json_document(const json_t *value);

/* A new array of an object's values. */
json_t *json_values(const json_t *object);
