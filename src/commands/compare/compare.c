/* truepeak compare: shows what changed between two runs, or two sets of runs. */
#include "checks/comparison.h"
#include "commands/table.h"
#include "exec/manifest.h"
#include "runner/loading.h"
#include "util/text.h"

#include <string.h>

/* The index of the "vs" between two lists of runs, or 0. */
static size_t find_divider(const options *given)
{
    for (size_t i = 1; i + 1 < given->operand_count; i++) {
        if (strcmp(given->operands[i], "vs") == 0) {
            return i;
        }
    }
    return 0;
}

static bool load_sides(const options *given, run_list *before, run_list *after, error *problem)
{
    const size_t divider = find_divider(given);
    bool ok =
        divider > 0 || given->operand_count == 2 ||
        FAIL(problem, ERROR_INPUT,
             "name two runs, as in `truepeak compare BEFORE AFTER`; for several a side, write "
             "`truepeak compare old/* vs new/*`");
    for (size_t i = 0; ok && i < given->operand_count; i++) {
        ok = (divider > 0 && i == divider) ||
             load_side(given->operands[i], &given->additions->judging,
                       i == 0 || i < divider ? before : after, problem);
    }
    return ok;
}

static char *name_side(const char *name, const run_list *runs)
{
    return runs->count == 1 ? text_valid(name) : format_string("%zu runs", runs->count);
}

/* Of hosts with the same name, the last one is kept. */
static void add_hosts(const run_list *runs, host_info_list *hosts)
{
    name_set names = {0};
    FOR_EACH (each, runs) {
        FOR_EACH (host, &each->manifest.hosts) {
            const size_t index = name_set_add(&names, or_empty(host->name));
            host_info *kept =
                index < hosts->count ? &hosts->items[index] : SCHEMA_ADD(host_info, hosts);
            SCHEMA_FREE(host_info, kept);
            *kept = SCHEMA_COPY(host_info, host);
        }
    }
    name_set_free(&names);
}

exit_code command_compare(const options *given)
{
    run_list before = {0};
    run_list after = {0};
    error problem;
    exit_code code = EXIT_PASS;
    if (load_sides(given, &before, &after, &problem)) {
        run compared = run_empty(find_workload_traits);
        compared.manifest = bare_manifest(given->arguments);
        add_hosts(&after, &compared.manifest.hosts);
        compared.manifest.compared = SCHEMA_NEW(compared_sides);
        compared.manifest.compared->before = name_side(given->operands[0], &before);
        compared.manifest.compared->after =
            name_side(given->operands[given->operand_count - 1], &after);
        judge_runs_compared(&compared, (baseline){&before, given->least_change}, &after);
        code = present_run(&compared, NULL, given);
        run_free(&compared);
    } else {
        code = complain(&problem);
    }
    SCHEMA_FREE_LIST(run, &before);
    SCHEMA_FREE_LIST(run, &after);
    return code;
}
