/* truepeak report: show saved runs again, in any format, and judge them as a fleet. */
#include "checks/beside.h"
#include "checks/fleet.h"
#include "commands/table.h"
#include "model/record.h"
#include "plan/devices.h"
#include "runner/runner.h"
#include "util/hostlist.h"
#include "util/json.h"

/* Past this many runs their rounds and telemetry stay on the disk. */
enum { MOST_WHOLE_RUNS = 64 };

/* Fails only where no run can be read. */
static bool load_all(const options *given, json_t **merged, error *problem)
{
    if (given->operand_count == 0) {
        return FAIL(problem, ERROR_INPUT,
                    "name a run's folder or its run.json, as in `truepeak report truepeak-runs/*`");
    }
    json_t *reasons = json_array();
    for (size_t i = 0; i < given->operand_count; i++) {
        json_t *record = NULL;
        if (!load_record(given->operands[i], given->operand_count > MOST_WHOLE_RUNS, &record,
                         problem)) {
            json_array_append_new(reasons, json_text(problem->message));
        } else if (*merged) {
            record_merge(*merged, record);
            json_decref(record);
        } else {
            *merged = record;
        }
    }
    for (size_t i = 0; i < json_array_size(reasons); i++) {
        const char *reason = json_string_value(json_array_get(reasons, i));
        if (*merged) {
            judge_unreadable_run(*merged, ALL_HOSTS, reason);
        }
        /* CSV has no findings. If all failed, the caller prints the last error. */
        if (*merged || i + 1 < json_array_size(reasons)) {
            tell("%s", reason);
        }
    }
    json_decref(reasons);
    return *merged != NULL;
}

static bool read_expectations(const options *given, json_t *counts, json_t *hosts, error *problem)
{
    return (!given->hosts || hostlist_read_argument(given->hosts, hosts, problem) ||
            FAIL_WITHIN(problem, "--hosts")) &&
           (!given->expect || read_expected_counts(given->expect, counts, problem)) &&
           (!json_object_get(counts, "gpus") ||
            FAIL(problem, ERROR_INPUT,
                 "--expect: a report counts only nodes; give gpus=N to `truepeak check`"));
}

exit_code command_report(const options *given)
{
    json_t *quoted = NULL;
    json_t *record = NULL;
    json_t *counts = json_object();
    json_t *hosts = json_object();
    error problem;
    const bool ok = read_expectations(given, counts, hosts, &problem) &&
                    (!given->beside || find_quoted(given->beside, &quoted, &problem)) &&
                    load_all(given, &record, &problem);
    if (ok && given->operand_count > 1) {
        judge_fleet(record);
    }
    if (ok && (given->operand_count > 1 || given->expect || given->hosts)) {
        judge_attendance(record, member_figure(counts, "nodes"), hosts,
                         "has no run among those given");
    }
    const exit_code code = ok ? present_record(record, quoted, given) : complain(&problem);
    json_decref(record);
    json_decref(quoted);
    json_decref(counts);
    json_decref(hosts);
    return code;
}
