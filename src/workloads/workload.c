#include "workloads/workload.h"

#include "util/names.h"
#include "util/text.h"

#include <stdlib.h>

bool find_workload(const char *name, const workload **found, error *problem)
{
    LIST(const char *) names = {0};
    for (const workload *const *each = workloads; *each; each++) {
        *LIST_ADD(&names) = (*each)->name;
    }
    *LIST_ADD(&names) = NULL;
    int index = 0;
    const bool known = find_name("workload", names.items, name, &index, problem);
    *found = known ? workloads[index] : *found;
    free((void *)names.items);
    return known;
}

const workload *workload_named(const char *name)
{
    const workload *const *each = workloads;
    while (*each && !text_is((*each)->name, name)) {
        each++;
    }
    return *each;
}

const workload *workload_in_role(roofline_role role)
{
    const workload *const *each = workloads;
    while (*each && (*each)->traits.roofline != role) {
        each++;
    }
    return *each;
}

workload_traits find_workload_traits(const char *name)
{
    const workload *work = workload_named(name);
    return work ? work->traits : (workload_traits){0};
}

void params_list_free(params_list *list)
{
    FOR_EACH_MUTABLE (params, list) {
        properties_free(params);
    }
    free(list->items);
    *list = (params_list){0};
}

int param_choice(const properties *params, const char *key, const char *const *choices)
{
    return name_index(choices, property_text(params, key));
}

void param_format(properties *params, const char *key, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_list(format, arguments);
    va_end(arguments);
    property_set(params, key, scalar_text(text));
    free(text);
}

void param_copy(properties *to, const properties *from, const char *key)
{
    if (property_has(from, key)) {
        property_set(to, key, property_get(from, key));
    }
}

double site_cache_bytes(const case_site *site)
{
    /* The levels add up, since many last levels hold only what the level before has evicted. */
    const double known = site->caches.bytes[1] + site->caches.bytes[2];
    return known > 0 ? known : 0x1p26 + 0x1p22 * (double)site->threads;
}
