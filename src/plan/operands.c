#include "plan/operands.h"

#include <stdlib.h>
#include <string.h>

/* `operand` is AXIS=VALUES. */
static bool find_operand_axis(const workload *work, const char *operand, const axis **found,
                              error *problem)
{
    char *name = format_string("%.*s", (int)strcspn(operand, "="), operand);
    const bool ok = find_axis(work, name, found, problem);
    free(name);
    return ok;
}

/* An axis applies to those of the named workloads that have it; `*used` is set if this one does. */
static bool read_setting(const workload *work, const char *operand, const plan *cases,
                         axis_values *values, bool *used, error *problem)
{
    const axis *which = NULL;
    if (!find_operand_axis(work, operand, &which, &(error){0})) {
        return true;
    }
    *used = true;
    scalar_list *list = &values->lists[which - work->axes];
    const size_t earlier = list->count;
    const bool ok = axis_read(which, strchr(operand, '=') + 1, cases->machine, list, problem);
    axis_list_paths(which, list, earlier, cases->inputs);
    return ok || FAIL_WITHIN(problem, "%s", work->name);
}

static bool add_workload(const char *const *operands, size_t count, const workload *work,
                         plan *cases, bool *used, error *problem)
{
    axis_values values = {0};
    case_rules rules = no_rules();
    rules.required = true;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        ok = !strchr(operands[i], '=') ||
             read_setting(work, operands[i], cases, &values, &used[i], problem);
    }
    ok = ok && plan_add(cases, work, &values, rules, problem);
    axis_values_free(&values);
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
        const axis *none = NULL;
        ok = used[i] || find_operand_axis(work, operands[i], &none, problem);
    }
    free(used);
    return ok;
}
