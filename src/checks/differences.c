#include "checks/differences.h"

#include "util/names.h"

static bool is_fleeting(const char *key)
{
    static const char *const keys[] = {"started",    "baseline", "free_memory_bytes",
                                       "free_bytes", "product",  "placement",
                                       "errors",     "file",     "rows",
                                       NULL};
    return name_index(keys, key) >= 0;
}

/* Appends [path, value] for each of a value's members or items. */
static void add_children(json_t *waiting, const char *path, json_t *value)
{
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach (value, key, member) {
        if (!is_fleeting(key)) {
            json_array_append_new(
                waiting,
                json_pack("[oO]", json_sprintf("%s%s%s", path, *path ? "." : "", key), member));
        }
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        json_array_append_new(
            waiting, json_pack("[oO]", json_sprintf("%s.%zu", path, i), json_array_get(value, i)));
    }
}

/* The leaves by their paths. A list of plain values is one leaf. */
static json_t *flatten(const json_t *record)
{
    json_t *manifest = json_copy(json_object_get(record, "manifest"));
    const json_t *hosts = json_object_get(json_object_get(record, "manifest"), "hosts");
    json_object_set(manifest, "host", json_array_get(hosts, 0));
    json_object_set_new(manifest, "hosts", json_integer((json_int_t)json_array_size(hosts)));
    json_t *leaves = json_object();
    json_t *waiting = json_array();
    add_children(waiting, "", manifest);
    for (size_t i = 0; i < json_array_size(waiting); i++) {
        const char *path = json_string_value(json_array_get(json_array_get(waiting, i), 0));
        json_t *value = json_array_get(json_array_get(waiting, i), 1);
        if (json_is_object(value) || json_is_object(json_array_get(value, 0))) {
            add_children(waiting, path, value);
        } else if (!json_is_null(value) && !(json_is_array(value) && json_array_size(value) == 0)) {
            json_object_set(leaves, path, value);
        }
    }
    json_decref(waiting);
    json_decref(manifest);
    return leaves;
}

json_t *manifest_differences(const json_t *before_record, const json_t *after_record)
{
    json_t *before = flatten(before_record);
    json_t *after = flatten(after_record);
    json_t *keys = json_copy(before);
    json_t *differences = json_array();
    json_object_update(keys, after);
    const char *key = NULL;
    json_t *unused = NULL;
    json_object_foreach (keys, key, unused) {
        if (!json_equal(json_object_get(before, key), json_object_get(after, key))) {
            json_array_append_new(differences, json_pack("{ss sO? sO?}", "key", key, "before",
                                                         json_object_get(before, key), "after",
                                                         json_object_get(after, key)));
        }
    }
    json_decref(keys);
    json_decref(after);
    json_decref(before);
    return differences;
}
