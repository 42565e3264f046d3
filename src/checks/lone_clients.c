#include "checks/lone_clients.h"

#include "model/folder.h"
#include "util/text.h"

#include <stdlib.h>

static char *key_of(const char *host, const char *device)
{
    return format_string("%s\t%s", or_empty(host), or_empty(device));
}

name_set find_lone_clients(const run *whole)
{
    name_set lone = {0};
    name_set accompanied = {0};
    for (int by_itself = 0; by_itself < 2; by_itself++) {
        FOR_EACH (each, &whole->results) {
            if (!result_on_disk(each) || !metric_flag(each, METRIC_SHARED_FILE_SYSTEM) ||
                (property_integer(&each->params, CLIENTS_PARAM) < 2) != by_itself) {
                continue;
            }
            char *key = key_of(each->host, each->device);
            if (!name_set_has(&accompanied, key)) {
                name_set_add(by_itself ? &lone : &accompanied, key);
            }
            free(key);
        }
    }
    name_set_free(&accompanied);
    return lone;
}

bool is_on_lone_client(const name_set *lone, const finding *found)
{
    char *key = key_of(found->host, found->device);
    const bool is_lone = name_set_has(lone, key);
    free(key);
    return is_lone;
}
