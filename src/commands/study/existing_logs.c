#include "commands/study/design.h"

#include "util/names.h"
#include "util/text.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

/* Returns false where the name is not NN_FACTOR_VARIANT_rK.log in valid UTF-8. */
static bool add_run_of_file(const char *file, study_design *design)
{
    const char *factor = file + strspn(file, "0123456789");
    const char *variant = factor > file && *factor == '_' ? strchr(++factor, '_') : NULL;
    const char *last = strrchr(file, '_');
    const size_t digits = last && last[1] == 'r' ? strspn(last + 2, "0123456789") : 0;
    char *valid = text_valid(file);
    const bool is_valid = text_is(valid, file);
    free(valid);
    if (!is_valid || !variant || last <= variant + 1 || digits == 0 ||
        strcmp(last + 2 + digits, ".log") != 0) {
        return false;
    }
    *LIST_ADD(&design->runs) = (study_run){
        format_string("%.*s", (int)(last + 2 + digits - file), file),
        format_string("%.*s", (int)(variant - factor), factor),
        format_string("%.*s", (int)(last - variant - 1), variant + 1), strtoll(last + 2, NULL, 10)};
    return true;
}

/* A factor's reference is that of the built-in plan if it is there, and otherwise the first variant
 * to run. All of the built-in references but I0 have the same command. */
static void rank_variants(study_run *runs, const index_list *of_factor)
{
    static const char *const built_in[] = {"w5", "n20", "z0", "local", "idle", "I0", NULL};
    name_set ranked = {0};
    for (int references = 1; references >= 0; references--) {
        FOR_EACH (index, of_factor) {
            study_run *each = &runs[*index];
            if ((name_index(built_in, each->variant) >= 0) == references) {
                each->rank = (int64_t)name_set_add(&ranked, each->variant);
                each->assumed_command = references && !text_is(each->variant, "I0")
                                            ? copy_string("the default")
                                            : format_string("%s %s", each->factor, each->variant);
            }
        }
    }
    name_set_free(&ranked);
}

bool design_from_logs(const char *folder, study_design *design, error *problem)
{
    struct dirent **entries = NULL;
    const int count = scandir(folder, &entries, NULL, versionsort);
    bool ok = true;
    design->subject = copy_string("existing logs");
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (ok && *name != '.' && text_is(strrchr(name, '.'), ".log")) {
            ok = add_run_of_file(name, design) ||
                 FAIL(problem, ERROR_INPUT,
                      "%s/%s is not named NN_FACTOR_VARIANT_rK.log; rename it or move it", folder,
                      name);
        }
        free(entries[i]);
    }
    free((void *)entries);
    index_groups by_factor = {0};
    for (size_t i = 0; i < design->runs.count; i++) {
        groups_add(&by_factor, design->runs.items[i].factor, i);
    }
    FOR_EACH (factor, &by_factor) {
        rank_variants(design->runs.items, &factor->members);
    }
    groups_free(&by_factor);
    return ok;
}
