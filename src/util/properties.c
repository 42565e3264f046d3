#include "util/properties.h"

#include "util/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

scalar scalar_flag(bool flag)
{
    return (scalar){.flag = flag, .kind = SCALAR_FLAG};
}

scalar scalar_integer(int64_t integer)
{
    return (scalar){.integer = integer, .kind = SCALAR_INTEGER};
}

scalar scalar_real(double real)
{
    return isfinite(real) ? (scalar){.real = real, .kind = SCALAR_REAL} : (scalar){0};
}

scalar scalar_count(double count)
{
    return count > 0 && count < 0x1p63 ? scalar_integer(llround(count)) : (scalar){0};
}

scalar scalar_whole(double number)
{
    return number == 0 ? scalar_integer(0) : scalar_count(number);
}

scalar scalar_text(const char *text)
{
    return text ? (scalar){.text = text, .kind = SCALAR_TEXT} : (scalar){0};
}

double scalar_number(scalar value)
{
    if (value.kind == SCALAR_INTEGER) {
        return (double)value.integer;
    }
    return value.kind == SCALAR_REAL ? value.real : NAN;
}

const char *scalar_string(scalar value)
{
    return value.kind == SCALAR_TEXT ? value.text : NULL;
}

static bool has_text(scalar value)
{
    return value.kind == SCALAR_TEXT || value.kind == SCALAR_NESTED;
}

bool scalar_equal(scalar left, scalar right)
{
    if (left.kind != right.kind) {
        return false;
    }
    switch (left.kind) {
    case SCALAR_NULL:
        return true;
    case SCALAR_FLAG:
        return left.flag == right.flag;
    case SCALAR_INTEGER:
        return left.integer == right.integer;
    case SCALAR_REAL:
        return left.real == right.real;
    default:
        return strcmp(left.text, right.text) == 0;
    }
}

scalar scalar_copy(scalar value)
{
    if (has_text(value)) {
        value.text = copy_string(value.text);
    }
    return value;
}

void scalar_free(scalar *value)
{
    if (has_text(*value)) {
        free((void *)value->text);
    }
    *value = (scalar){0};
}

void scalar_list_free(scalar_list *list)
{
    FOR_EACH_MUTABLE (each, list) {
        scalar_free(each);
    }
    free(list->items);
    *list = (scalar_list){0};
}

static property *find(const properties *list, const char *name)
{
    for (size_t i = 0; list && i < list->count; i++) {
        if (strcmp(list->items[i].name, name) == 0) {
            return &list->items[i];
        }
    }
    return NULL;
}

properties properties_of(const property *pairs, size_t count)
{
    properties list = {0};
    for (size_t i = 0; i < count; i++) {
        *LIST_ADD(&list) = (property){copy_string(pairs[i].name), scalar_copy(pairs[i].value)};
    }
    return list;
}

bool property_has(const properties *list, const char *name)
{
    return find(list, name) != NULL;
}

scalar property_get(const properties *list, const char *name)
{
    const property *found = find(list, name);
    return found ? found->value : (scalar){0};
}

double property_number(const properties *list, const char *name)
{
    return scalar_number(property_get(list, name));
}

int64_t property_integer(const properties *list, const char *name)
{
    const scalar value = property_get(list, name);
    /* Some tools write a whole number back as 2.0. */
    if (value.kind == SCALAR_REAL && fabs(value.real) < 0x1p63) {
        return (int64_t)value.real;
    }
    return value.kind == SCALAR_INTEGER ? value.integer : 0;
}

const char *property_string(const properties *list, const char *name)
{
    return scalar_string(property_get(list, name));
}

const char *property_text(const properties *list, const char *name)
{
    return or_empty(property_string(list, name));
}

bool property_flag(const properties *list, const char *name)
{
    return scalar_equal(property_get(list, name), scalar_flag(true));
}

bool property_is(const properties *list, const char *name, const char *text)
{
    return text_is(property_string(list, name), text);
}

void property_set(properties *list, const char *name, scalar value)
{
    const scalar copy = scalar_copy(value);
    property *found = find(list, name);
    if (found) {
        scalar_free(&found->value);
        found->value = copy;
    } else {
        *LIST_ADD(list) = (property){copy_string(name), copy};
    }
}

void property_remove(properties *list, const char *name)
{
    property *found = find(list, name);
    if (found) {
        free((void *)found->name);
        scalar_free(&found->value);
        list->count--;
        memmove(found, found + 1, (size_t)(list->items + list->count - found) * sizeof *found);
    }
}

void properties_update(properties *list, const properties *others)
{
    for (size_t i = 0; others && i < others->count; i++) {
        property_set(list, others->items[i].name, others->items[i].value);
    }
}

bool properties_equal(const properties *left, const properties *right)
{
    FOR_EACH (each, left) {
        const property *other = find(right, each->name);
        if (!other || !scalar_equal(each->value, other->value)) {
            return false;
        }
    }
    return left->count == right->count;
}

properties properties_copy(const properties *list)
{
    properties copy = list ? properties_of(list->items, list->count) : (properties){0};
    if (list && list->items && list->count == 0) {
        LIST_START(&copy);
    }
    return copy;
}

void properties_free(properties *list)
{
    FOR_EACH_MUTABLE (each, list) {
        free((void *)each->name);
        scalar_free(&each->value);
    }
    free(list->items);
    *list = (properties){0};
}
