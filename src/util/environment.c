#include "util/environment.h"

#include "util/paths.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>

char **environment_with(char *const *inherited, const properties *variables)
{
    LIST(char *) entries = {0};
    for (char *const *entry = inherited; *entry; entry++) {
        char *name = format_string("%.*s", (int)strcspn(*entry, "="), *entry);
        if (!property_has(variables, name)) {
            *LIST_ADD(&entries) = copy_string(*entry);
        }
        free(name);
    }
    for (size_t i = 0; variables && i < variables->count; i++) {
        const property *each = &variables->items[i];
        *LIST_ADD(&entries) =
            format_string("%s=%s", each->name, or_empty(scalar_string(each->value)));
    }
    *LIST_ADD(&entries) = NULL;
    return entries.items;
}

void environment_free(char *const *entries)
{
    for (char *const *entry = entries; *entry; entry++) {
        free(*entry);
    }
    free((void *)entries);
}

properties safe_python_variables(void)
{
    char *folders = copy_string(getenv("PYTHONPATH"));
    string_list kept = {0};
    for (char *rest = folders; rest;) {
        /* An empty entry stands for the working folder too. */
        const char *folder = strsep(&rest, ":");
        if (*folder && !is_same_file(folder, ".")) {
            string_list_add(&kept, folder);
        }
    }
    char *path = string_list_join(&kept, ":");
    const properties variables =
        PROPERTIES({"PYTHONPATH", scalar_text(path)}, {"PYTHONSAFEPATH", scalar_text("1")});
    free(path);
    string_list_free(&kept);
    free(folders);
    return variables;
}
