#include "plan/operands.h"

#include "plan/axes.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>

/* An axis applies to those of the named workloads that have it; `*used` is set if this one does. */
static bool read_setting(const workload *work, const char *operand, const plan *cases,
                         json_t *values, bool *used, error *problem)
{
    char *name = format_string("%.*s", (int)strcspn(operand, "="), operand);
    const axis *which = NULL;
    error not_this_one;
    const bool has_it = find_axis(work, name, &which, &not_this_one);
    free(name);
    if (!has_it) {
        return true;
    }
    *used = true;
    if (!json_object_get(values, which->name)) {
        json_object_set_new(values, which->name, json_array());
    }
    json_t *list = json_object_get(values, which->name);
    const size_t earlier = json_array_size(list);
    const bool ok = axis_read(which, strchr(operand, '=') + 1, cases->machine, list, problem);
    axis_list_paths(which, list, earlier, cases->inputs);
    return ok || FAIL_WITHIN(problem, "%s", work->name);
}

static bool add_workload(const char *const *operands, size_t count, const workload *work,
                         plan *cases, bool *used, error *problem)
{
    json_t *values = json_object();
    case_rules rules = no_rules();
    rules.required = true;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        ok = !strchr(operands[i], '=') ||
             read_setting(work, operands[i], cases, values, &used[i], problem);
    }
    ok = ok && plan_add(cases, work, values, rules, problem);
    json_decref(values);
    return ok;
}

bool plan_operands(const char *const *operands, size_t count, plan *cases, error *problem)
{
    bool *used = allocate(count, sizeof *used);
    const workload *work = NULL;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        if (!strchr(operands[i], '=')) {
            used[i] = true;
            ok = find_workload(operands[i], &work, problem) &&
                 add_workload(operands, count, work, cases, used, problem);
        }
    }
    if (ok && !work) {
        ok = FAIL(problem, ERROR_INPUT,
                  "name a workload, as in `truepeak run gemm`; `truepeak list` shows them all");
    }
    for (size_t i = 0; ok && i < count; i++) {
        if (!used[i]) {
            char *name = format_string("%.*s", (int)strcspn(operands[i], "="), operands[i]);
            const axis *none = NULL;
            ok = find_axis(work, name, &none, problem);
            free(name);
        }
    }
    free(used);
    return ok;
}
