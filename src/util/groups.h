/* Looking up by name, and grouping by a key. Both keep the order in which names were first added,
 * and start zeroed. */
#pragma once

#include "util/list.h"

typedef struct {
    string_list names;
    void *tree; /* for tsearch() */
} name_set;

/* The name's index in `names`. A name that is new is copied to the end. */
size_t name_set_add(name_set *set, const char *name);

/* NO_INDEX where the set lacks the name. */
size_t name_set_find(const name_set *set, const char *name);
void name_set_free(name_set *set);

static inline bool name_set_has(const name_set *set, const char *name)
{
    return name_set_find(set, name) != NO_INDEX;
}

typedef struct {
    const char *key;
    index_list members; /* indices into an array of the caller's */
} index_group;

/* It is a list of groups, so FOR_EACH takes it. */
typedef struct {
    index_group *items;
    size_t count;
    name_set keys;
} index_groups;

void groups_add(index_groups *groups, const char *key, size_t member);

/* NULL where no member has that key. */
const index_group *groups_find(const index_groups *groups, const char *key);
void groups_free(index_groups *groups);
