#include "util/groups.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *name;
    size_t index;
} entry;

static int by_name(const void *left, const void *right)
{
    return strcmp(((const entry *)left)->name, ((const entry *)right)->name);
}

size_t name_set_find(const name_set *set, const char *name)
{
    entry *const *found = (entry *const *)tfind(&(entry){name}, &set->tree, by_name);
    return found ? (*found)->index : NO_INDEX;
}

size_t name_set_add(name_set *set, const char *name)
{
    const size_t known = name_set_find(set, name);
    if (known != NO_INDEX) {
        return known;
    }
    const size_t index = set->names.count;
    string_list_add(&set->names, name);
    entry *added = allocate(1, sizeof *added);
    *added = (entry){set->names.items[index], index};
    require_memory(tsearch(added, &set->tree, by_name));
    return index;
}

void name_set_free(name_set *set)
{
    tdestroy(set->tree, free);
    string_list_free(&set->names);
    set->tree = NULL;
}

void groups_add(index_groups *groups, const char *key, size_t member)
{
    const size_t index = name_set_add(&groups->keys, key);
    if (index == groups->count) {
        LIST_ADD(groups)->key = groups->keys.names.items[index];
    }
    *LIST_ADD(&groups->items[index].members) = member;
}

const index_group *groups_find(const index_groups *groups, const char *key)
{
    const size_t index = name_set_find(&groups->keys, key);
    return index == NO_INDEX ? NULL : &groups->items[index];
}

void groups_free(index_groups *groups)
{
    FOR_EACH (each, groups) {
        free(each->members.items);
    }
    free(groups->items);
    name_set_free(&groups->keys);
    *groups = (index_groups){0};
}
