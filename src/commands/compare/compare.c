/* truepeak compare: what changed between two runs. */
#include "checks/comparison.h"
#include "checks/records.h"
#include "commands/table.h"
#include "exec/manifest.h"
#include "model/record.h"
#include "runner/sides.h"
#include "util/json.h"

#include <string.h>

/* The index of the word between two lists of runs, or 0. */
static size_t find_divider(const options *given)
{
    for (size_t i = 1; i + 1 < given->operand_count; i++) {
        if (strcmp(given->operands[i], "vs") == 0) {
            return i;
        }
    }
    return 0;
}

static bool load_sides(const options *given, json_t *before, json_t *after, error *problem)
{
    const size_t divider = find_divider(given);
    bool ok =
        divider > 0 || given->operand_count == 2 ||
        FAIL(problem, ERROR_INPUT,
             "name two runs, as in `truepeak compare BEFORE AFTER`; for several a side, write "
             "`truepeak compare old/* vs new/*`");
    for (size_t i = 0; ok && i < given->operand_count; i++) {
        ok = (divider > 0 && i == divider) ||
             load_side(given->operands[i], i == 0 || i < divider ? before : after, problem);
    }
    return ok;
}

static json_t *name_side(const char *name, const json_t *records)
{
    return json_array_size(records) == 1 ? json_text(name)
                                         : json_sprintf("%zu runs", json_array_size(records));
}

static json_t *hosts_in(const json_t *records)
{
    json_t *named = json_object();
    for (size_t i = 0; i < json_array_size(records); i++) {
        json_object_update_new(named, hosts_by_name(json_array_get(records, i)));
    }
    json_t *hosts = json_values(named);
    json_decref(named);
    return hosts;
}

exit_code command_compare(const options *given)
{
    json_t *before = json_array();
    json_t *after = json_array();
    error problem;
    exit_code code = EXIT_PASS;
    if (load_sides(given, before, after, &problem)) {
        json_t *manifest = bare_manifest(given->arguments);
        json_object_update_new(
            manifest, json_pack("{so s{so so}}", "hosts", hosts_in(after), "compared", "before",
                                name_side(given->operands[0], before), "after",
                                name_side(given->operands[given->operand_count - 1], after)));
        json_t *record = record_of(manifest, json_array());
        judge_comparison(record, compare_runs((baseline){before, given->least_change}, after),
                         false);
        code = present_record(record, NULL, given);
        json_decref(record);
    } else {
        code = complain(&problem);
    }
    json_decref(before);
    json_decref(after);
    return code;
}
