/* What schema.c and schema_json.c share: reaching a struct's members through its schema. */
#pragma once

#include "util/schema.h"

/* Any LIST, as this code sees it. */
typedef struct __attribute__((may_alias)) {
    char *items;
    size_t count;
} any_list;

/* The same for a pointer to any struct. */
typedef void *__attribute__((may_alias)) any_pointer;

static inline void *member_of(const field *which, const void *item)
{
    return (char *)item + which->offset;
}

/* Appends a blank item. */
void *any_list_add(const schema *of, any_list *list);

/* Makes an unknown list an empty one. */
void any_list_start(size_t item_bytes, any_list *list);
bool member_is_set(const field *which, const void *member);
