/* truepeak list: the workloads and their axes. */
#include "commands/table.h"
#include "plan/axes.h"

#include <stdlib.h>

static json_t *describe(const workload *work)
{
    json_t *axes = json_array();
    for (const axis *each = work->axes; each->name; each++) {
        char *values = axis_values_help(each);
        json_array_append_new(axes,
                              json_pack("{ss ss ss ss}", "name", each->name, "default",
                                        each->fallback, "values", values, "help", each->help));
        free(values);
    }
    return json_pack("{ss ss ss so}", "name", work->name, "summary", work->summary, "unit",
                     work->unit, "axes", axes);
}

exit_code command_list(const options *given)
{
    json_t *document = json_pack("{s[]}", "workloads");
    for (const workload *const *each = workloads; *each; each++) {
        json_array_append_new(json_object_get(document, "workloads"), describe(*each));
    }
    const bool ok = present(document, list_view, list_view, given);
    json_decref(document);
    return ok ? EXIT_PASS : EXIT_NO_VERDICT;
}
