/* The value of one member of a struct, to and from JSON. */
#include "util/schema_json.h"
#include "util/schema_members.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static json_t *json_figure(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

/* Stray bytes are escaped, so text from outside never makes a value invalid. */
static json_t *json_text(const char *text)
{
    if (!text) {
        return json_null();
    }
    char *valid = text_valid(text);
    json_t *value = json_string(valid);
    free(valid);
    return value;
}

/* NOLINTBEGIN(misc-no-recursion): it goes as deep as the schemas nest, and none holds itself. */

json_t *scalar_encode(scalar value)
{
    switch (value.kind) {
    case SCALAR_FLAG:
        return json_boolean(value.flag);
    case SCALAR_INTEGER:
        return json_integer(value.integer);
    case SCALAR_REAL:
        return json_figure(value.real);
    case SCALAR_TEXT:
        return json_text(value.text);
    case SCALAR_NESTED:
        return json_loads(value.text, 0, NULL);
    default:
        return json_null();
    }
}

scalar scalar_decode(const json_t *value)
{
    switch (value ? json_typeof(value) : JSON_NULL) {
    case JSON_TRUE:
    case JSON_FALSE:
        return scalar_flag(json_is_true(value));
    case JSON_INTEGER:
        return scalar_integer(json_integer_value(value));
    case JSON_REAL:
        return scalar_real(json_real_value(value));
    case JSON_STRING:
        return scalar_copy(scalar_text(json_string_value(value)));
    case JSON_NULL:
        return (scalar){0};
    default:
        return (scalar){.text = json_compact(value), .kind = SCALAR_NESTED};
    }
}

static json_t *encode_number(double number, bool whole)
{
    return whole && fabs(number) < 0x1p63 && number == round(number)
               ? json_integer((json_int_t)number)
               : json_figure(number);
}

/* Takes `value`. A name from outside may hold stray bytes. */
static void set_named(json_t *object, const char *name, json_t *value)
{
    char *valid = text_valid(or_empty(name));
    json_object_set_new_nocheck(object, valid, value);
    free(valid);
}

static bool has_bare_value(const schema *of)
{
    return of->count > 1 && text_is(of->fields[1].key, "");
}

static json_t *encode_structs(const field *which, const any_list *list)
{
    const schema *of = which->of;
    json_t *encoded = which->flags & FIELD_KEYED ? json_object() : json_array();
    for (size_t i = 0; i < list->count; i++) {
        const void *item = list->items + i * of->size_bytes;
        if (which->flags & FIELD_KEYED) {
            set_named(encoded, *(const any_pointer *)member_of(&of->fields[0], item),
                      has_bare_value(of)
                          ? member_encode(&of->fields[1], member_of(&of->fields[1], item))
                          : schema_encode(of, item));
        } else {
            json_array_append_new(encoded, schema_encode(of, item));
        }
    }
    return encoded;
}

static json_t *encode_item(const field *which, const void *list, size_t index)
{
    const number_list *numbers = list;
    switch (which->kind) {
    case FIELD_STRINGS:
        return json_text(((const string_list *)list)->items[index]);
    case FIELD_NUMBERS:
        return encode_number(numbers->items[index], numbers->whole || which->flags & FIELD_WHOLE);
    case FIELD_INDICES:
        return json_integer((json_int_t)((const index_list *)list)->items[index]);
    default:
        return scalar_encode(((const scalar_list *)list)->items[index]);
    }
}

json_t *member_encode(const field *which, const void *member)
{
    json_t *encoded = NULL;
    switch (which->kind) {
    case FIELD_TEXT:
        return json_text(*(const any_pointer *)member);
    case FIELD_REAL:
        return encode_number(*(const double *)member, which->flags & FIELD_WHOLE);
    case FIELD_INTEGER:
        return json_integer(*(const int64_t *)member);
    case FIELD_SIZE:
        return *(const size_t *)member == NO_INDEX
                   ? json_null()
                   : json_integer((json_int_t) * (const size_t *)member);
    case FIELD_FLAG:
        return json_boolean(*(const bool *)member != ((which->flags & FIELD_NEGATED) != 0));
    case FIELD_ENUM:
        return json_text(which->names[*(const unsigned *)member]);
    case FIELD_SCALAR:
        return scalar_encode(*(const scalar *)member);
    case FIELD_PROPERTIES:
        encoded = json_object();
        FOR_EACH (each, (const properties *)member) {
            set_named(encoded, each->name, scalar_encode(each->value));
        }
        return encoded;
    case FIELD_STRUCT:
        return schema_encode(which->of, member);
    case FIELD_POINTER:
        return member_is_set(which, member) ? schema_encode(which->of, *(const any_pointer *)member)
                                            : json_null();
    case FIELD_LIST:
        return encode_structs(which, member);
    default:
        encoded = json_array();
        for (size_t i = 0; i < ((const any_list *)member)->count; i++) {
            json_array_append_new(encoded, encode_item(which, member, i));
        }
        return encoded;
    }
}

static double decode_number(const json_t *value)
{
    return json_is_number(value) ? json_number_value(value) : NAN;
}

/* Some tools write a whole number back as 2.0. */
static bool is_whole(const json_t *value)
{
    const double number = decode_number(value);
    return json_is_integer(value) || (fabs(number) < 0x1p63 && number == round(number));
}

static bool is_index(const json_t *value)
{
    return is_whole(value) && json_number_value(value) >= 0;
}

static int64_t decode_integer(const json_t *value)
{
    return json_is_real(value) && is_whole(value) ? (int64_t)json_real_value(value)
                                                  : json_integer_value(value);
}

static unsigned decode_name(const char *const *names, const char *name)
{
    for (unsigned i = 1; name && names[i]; i++) {
        if (strcasecmp(names[i], name) == 0) {
            return i;
        }
    }
    return 0;
}

static void decode_properties(json_t *object, properties *list)
{
    const char *name = NULL;
    json_t *value = NULL;
    LIST_START(list);
    json_object_foreach (object, name, value) {
        *LIST_ADD(list) = (property){copy_string(name), scalar_decode(value)};
    }
}

static void decode_structs(const field *which, json_t *values, any_list *list)
{
    const schema *of = which->of;
    const char *name = NULL;
    json_t *value = NULL;
    any_list_start(of->size_bytes, list);
    for (size_t i = 0; i < json_array_size(values); i++) {
        schema_decode(of, json_array_get(values, i), any_list_add(of, list));
    }
    json_object_foreach (values, name, value) {
        void *item = any_list_add(of, list);
        if (has_bare_value(of)) {
            member_decode(&of->fields[1], value, member_of(&of->fields[1], item));
        } else {
            schema_decode(of, value, item);
        }
        *(any_pointer *)member_of(&of->fields[0], item) = copy_string(name);
    }
}

static bool holds_all(field_kind kind, const json_t *values)
{
    bool fits = json_is_array(values);
    for (size_t i = 0; fits && kind != FIELD_SCALARS && i < json_array_size(values); i++) {
        const json_t *value = json_array_get(values, i);
        const bool right = kind == FIELD_STRINGS ? json_is_string(value) : json_is_number(value);
        fits = kind == FIELD_INDICES ? is_index(value) : right || json_is_null(value);
    }
    return fits;
}

static void decode_items(const field *which, const json_t *values, void *list)
{
    any_list_start(sizeof(scalar), list);
    for (size_t i = 0; i < json_array_size(values); i++) {
        const json_t *value = json_array_get(values, i);
        if (which->kind == FIELD_STRINGS) {
            string_list_add(list, json_string_value(value));
        } else if (which->kind == FIELD_NUMBERS) {
            *LIST_ADD((number_list *)list) = decode_number(value);
            ((number_list *)list)->whole |= json_is_integer(value);
        } else if (which->kind == FIELD_INDICES) {
            *LIST_ADD((index_list *)list) = (size_t)decode_integer(value);
        } else {
            *LIST_ADD((scalar_list *)list) = scalar_decode(value);
        }
    }
}

/* A bare list has no struct of its own that could keep a value of another kind. */
static bool holds_keyed(const schema *of, json_t *object)
{
    const char *name = NULL;
    json_t *value = NULL;
    bool fits = true;
    json_object_foreach (object, name, value) {
        fits = fits &&
               (!has_bare_value(of) || of->fields[1].kind != FIELD_LIST || json_is_array(value));
    }
    return fits;
}

static void decode_object(const field *which, json_t *object, void *member)
{
    if (which->kind == FIELD_PROPERTIES) {
        decode_properties(object, member);
    } else if (which->kind == FIELD_STRUCT) {
        schema_decode(which->of, object, member);
    } else if (which->kind == FIELD_POINTER) {
        schema_decode(which->of, object,
                      *(any_pointer *)member = allocate(1, which->of->size_bytes));
    } else if (which->kind == FIELD_LIST && which->flags & FIELD_KEYED &&
               holds_keyed(which->of, object)) {
        decode_structs(which, object, member);
    }
}

void member_decode(const field *which, json_t *value, void *member)
{
    switch (which->kind) {
    case FIELD_TEXT:
        *(any_pointer *)member = copy_string(json_string_value(value));
        break;
    case FIELD_REAL:
        *(double *)member = decode_number(value);
        break;
    case FIELD_INTEGER:
        *(int64_t *)member = decode_integer(value);
        break;
    case FIELD_SIZE:
        if (is_index(value)) {
            *(size_t *)member = (size_t)decode_integer(value);
        }
        break;
    case FIELD_FLAG:
        *(bool *)member = which->flags & FIELD_NEGATED ? json_is_false(value) : json_is_true(value);
        break;
    case FIELD_ENUM:
        *(unsigned *)member = decode_name(which->names, json_string_value(value));
        break;
    case FIELD_SCALAR:
        *(scalar *)member = scalar_decode(value);
        break;
    case FIELD_STRINGS:
    case FIELD_NUMBERS:
    case FIELD_INDICES:
    case FIELD_SCALARS:
        if (holds_all(which->kind, value)) {
            decode_items(which, value, member);
        }
        break;
    default:
        if (json_is_object(value)) {
            decode_object(which, value, member);
        } else if (json_is_array(value) && which->kind == FIELD_LIST &&
                   !(which->flags & FIELD_KEYED)) {
            decode_structs(which, value, member);
        }
    }
}

/* NOLINTEND(misc-no-recursion) */
