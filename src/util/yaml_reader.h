/* Taking values out of a YAML tree, while keeping the line for an error. */
#pragma once

#include "util/yaml_tree.h"

typedef struct {
    const char *path; /* NULL for the built-in products */
    size_t line;      /* of what is being read */
} reader;

bool read_scalar(reader *self, const node *value, const char *key, const char **text,
                 error *problem);

/* A `value` that is NULL is false. */
bool read_flag(reader *self, const node *value, const char *key, bool *flag, error *problem);

/* Puts each of a map's values at its key's index in `found`. */
bool sort_keys(reader *self, const node *map, const char *const *keys, const node **found,
               error *problem);

/* NULL where the key is not there, or `map` is no map. */
const node *find_value(const node *map, const char *key);

/* A number in `own_unit`, which may be spelt out and may have another prefix. */
bool read_rate(const char *what, const char *own_unit, const char *text, double *rate,
               error *problem);

/* Whether `text` is a percentage. */
bool read_share(const char *text, double *share);

/* Fails where `value`, which may be NULL, is a later format than `newest`. */
bool check_format(reader *self, const node *value, int newest, error *problem);
