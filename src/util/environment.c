#include "util/environment.h"

#include "util/alloc.h"
#include "util/paths.h"

#include <stdlib.h>
#include <string.h>

char **environment_with(char *const *inherited, json_t *variables)
{
    char **entries = NULL;
    size_t count = 0;
    for (char *const *entry = inherited; *entry; entry++) {
        char *name = format_string("%.*s", (int)strcspn(*entry, "="), *entry);
        if (!json_object_get(variables, name)) {
            entries = (char **)grow((void *)entries, count, sizeof *entries);
            entries[count++] = format_string("%s", *entry);
        }
        free(name);
    }
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (variables, name, value) {
        entries = (char **)grow((void *)entries, count, sizeof *entries);
        entries[count++] = format_string("%s=%s", name, json_string_value(value));
    }
    return (char **)grow((void *)entries, count, sizeof *entries);
}

void environment_free(char *const *entries)
{
    for (char *const *entry = entries; *entry; entry++) {
        free(*entry);
    }
    free((void *)entries);
}

json_t *safe_python_variables(void)
{
    const char *inherited = getenv("PYTHONPATH");
    char *folders = format_string("%s", inherited ? inherited : "");
    char *kept = NULL;
    for (char *rest = folders; rest;) {
        /* An empty entry stands for the working folder too. */
        const char *folder = strsep(&rest, ":");
        if (*folder && !is_same_file(folder, ".")) {
            append_item(&kept, ":", folder);
        }
    }
    json_t *variables = json_pack("{so ss}", "PYTHONPATH", json_string_nocheck(kept ? kept : ""),
                                  "PYTHONSAFEPATH", "1");
    free(kept);
    free(folders);
    return variables;
}
