/* Named values whose names are not known at compile time: a case's parameters, a workload's own
 * metrics, environment variables. Where the names are known, use a struct and its schema. */
#pragma once

#include "util/list.h"

typedef enum {
    SCALAR_NULL,
    SCALAR_FLAG,
    SCALAR_INTEGER,
    SCALAR_REAL,
    SCALAR_TEXT,
    SCALAR_NESTED, /* a JSON array or object, as compact text; see property_decode() */
} scalar_kind;

/* A scalar in a list or a struct owns its text. One that is passed by value only borrows it. */
typedef struct {
    union {
        bool flag;
        int64_t integer;
        double real;
        const char *text;
    };
    scalar_kind kind;
} scalar;

typedef LIST(scalar) scalar_list;

scalar scalar_flag(bool flag);
scalar scalar_integer(int64_t integer);

/* These three give null for a number that is not finite, a count that is not positive, and NULL. */
scalar scalar_real(double real);
scalar scalar_count(double count);
scalar scalar_text(const char *text);

/* A whole number that may be 0; null for one that is unknown or negative. */
scalar scalar_whole(double number);

/* NAN, and NULL, for a scalar of another kind. */
double scalar_number(scalar value);
const char *scalar_string(scalar value);

/* As in JSON, 2 and 2.0 differ. */
bool scalar_equal(scalar left, scalar right);
scalar scalar_copy(scalar value);
void scalar_free(scalar *value);
void scalar_list_free(scalar_list *list);

typedef struct {
    const char *name;
    scalar value;
} property;

/* It keeps the order in which names were first set. A lookup reads the whole list. */
typedef LIST(property) properties;

/* New properties from pairs, as in PROPERTIES({"op", scalar_text("read")}). */
#define PROPERTIES(...)                                                                            \
    properties_of((const property[]){__VA_ARGS__},                                                 \
                  sizeof((const property[]){__VA_ARGS__}) / sizeof(property))
properties properties_of(const property *pairs, size_t count);

/* The functions that read take NULL for an empty list. */
bool property_has(const properties *list, const char *name);

/* Null where there is none. */
scalar property_get(const properties *list, const char *name);

/* NAN, 0, NULL, "" and false where it is missing or of another kind. */
double property_number(const properties *list, const char *name);
int64_t property_integer(const properties *list, const char *name);
const char *property_string(const properties *list, const char *name);
const char *property_text(const properties *list, const char *name);
bool property_flag(const properties *list, const char *name);
bool property_is(const properties *list, const char *name, const char *text);

/* Copies the name and the value. A name that is there already keeps its place. */
void property_set(properties *list, const char *name, scalar value);
void property_remove(properties *list, const char *name);

/* Sets each of `others` in `list`. */
void properties_update(properties *list, const properties *others);

/* Whatever their order. */
bool properties_equal(const properties *left, const properties *right);
properties properties_copy(const properties *list);
void properties_free(properties *list);
