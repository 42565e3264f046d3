/* Reports the cases that failed, were skipped or fell back. GPU cases and distributed cases that
 * ended in the same way share one finding. */
#include "checks/statuses.h"

#include "checks/aspect_table.h"
#include "checks/vendor_table.h"
#include "checks/wrong_links.h"
#include "model/fault.h"
#include "model/limit.h"
#include "util/names.h"
#include "util/text.h"

#include <ctype.h>
#include <stdlib.h>

static void report_failure(check_output *out, const char *device, const char *label,
                           result_status status, const char *reason)
{
    const struct {
        finding_id type;
        const char *what, *on_gpu, *on_cpu;
    } by_status[] = {
        [STATUS_WRONG] = {FINDING_WRONG_ANSWER, "gave a wrong answer",
                          "If other GPUs are right, take this one out of service.",
                          "If one library alone is wrong, replace it; otherwise suspect the CPU or "
                          "memory."},
        [STATUS_ERROR] = {FINDING_CRASHED, "did not finish", gpu_advice.after_crash,
                          "Run that case alone with truepeak run, and read the kernel's log."},
        [STATUS_TIMEOUT] = {FINDING_TIMED_OUT, "timed out", gpu_advice.after_hang,
                            "If it is slow and not hung, raise --timeout."},
    };
    const gpu_info *gpu = run_gpu(out->whole, device);
    char *named = gpu ? gpu_label(gpu) : NULL;
    add_finding(out, by_status[status].type, on_device(device), "%s%s%s %s: %s.", or_empty(named),
                gpu ? " failed: " : "", label, by_status[status].what, or_empty(reason));
    set_action(out, "%s", gpu ? by_status[status].on_gpu : by_status[status].on_cpu);
    free(named);
}

static bool fault_of(const result *each, case_fault *fault)
{
    return property_decode(&each->metrics, metric_name(METRIC_FAULT), &case_fault_schema, fault);
}

static finding_id type_of_fault(const result *each, const case_fault *fault)
{
    static const finding_id by_status[] = {[STATUS_WRONG] = FINDING_WRONG_ANSWER,
                                           [STATUS_ERROR] = FINDING_CRASHED,
                                           [STATUS_TIMEOUT] = FINDING_TIMED_OUT,
                                           [STATUS_SKIPPED] = FINDING_COULD_NOT_RUN};
    const finding_id named = finding_type_of(fault->code);
    return named < FINDING_TYPES ? named : by_status[each->status];
}

/* The workload has said what is wrong and where, so its reason is the whole message. */
static void report_fault(const result *each, check_output *out)
{
    case_fault fault;
    fault_of(each, &fault);
    const gpu_info *gpu = run_gpu(out->whole, each->device);
    char *named = gpu ? gpu_label(gpu) : NULL;
    char *message =
        gpu ? format_string("%s failed %s: %s", named, each->workload, or_empty(each->reason))
            : copy_string(or_empty(each->reason));
    if (!gpu) {
        message[0] = (char)toupper((unsigned char)message[0]);
    }
    char *own_part = part_name_of(each);
    add_finding(out, type_of_fault(each, &fault),
                (finding_subject){each->host, each->device, fault.part ? fault.part : own_part},
                "%s.", message);
    if (fault.action) {
        set_action(out, "%s", fault.action);
    }
    properties *details = &out->findings.items[out->findings.count - 1].details;
    if (fault.place) {
        property_set(details, "place", scalar_text(fault.place));
    }
    properties_update(details, &fault.figures);
    free(own_part);
    free(message);
    free(named);
    SCHEMA_FREE(case_fault, &fault);
}

/* Cases that met a fault of one type in one place share a finding. */
static char *key_of_fault(const result *each)
{
    case_fault fault;
    fault_of(each, &fault);
    char *key =
        format_string("fault %d\t%s\t%s\t%s\t%s", (int)type_of_fault(each, &fault), each->host,
                      each->device, or_empty(fault.part), or_empty(fault.place));
    SCHEMA_FREE(case_fault, &fault);
    return key;
}

/* A library that failed in tuning was not measured, but users' programs may be using it. */
static void report_failed_libraries(const result *each, check_output *out)
{
    library_trial_list trials = {0};
    property_decode_list(&each->metrics, metric_name(METRIC_LIBRARIES), &library_trial_schema,
                         FIELD_KEYED, &trials);
    FOR_EACH (trial, &trials) {
        const int status = name_index(status_names, or_empty(trial->status));
        if (status > STATUS_OK && status != STATUS_SKIPPED) {
            char *label = format_string("%s library=%s", each->label, or_empty(trial->name));
            report_failure(out, "cpu", label, (result_status)status, trial->reason);
            free(label);
        }
    }
    SCHEMA_FREE_LIST(library_trial, &trials);
}

/* A case that was never reached is reported by the check of the run's ending. */
static result_status status_when_measured(const evidence *known, const result *each)
{
    return evidence_on(known, each)->unreached ? STATUS_OK : each->status;
}

static bool is_lost(const run *whole, const char *device)
{
    const gpu_history *history = run_gpu_history(whole, device);
    return history && history->lost;
}

static bool any_is_lost(const run *whole)
{
    FOR_EACH (history, &whole->health) {
        if (history->lost) {
            return true;
        }
    }
    return false;
}

/* A lost GPU takes with it the worker that has several GPUs open, and may keep the driver from
 * starting at all. It explains no wrong answer of other GPUs. */
static bool fell_with_another(const run *whole, const result *each)
{
    const case_description *described = each->description;
    if (each->status == STATUS_OK || result_on_cpu(each) || is_lost(whole, each->device)) {
        return false;
    }
    const bool exposed = described->peer || described->distributed ||
                         strstr(or_empty(each->reason), GPU_DRIVER_DID_NOT_START);
    return is_lost(whole, described->peer) ||
           (exposed && each->status != STATUS_WRONG && any_is_lost(whole));
}

/* Results with the same key share a finding. NULL where no finding is due. */
static char *group_key(const evidence *known, const result *each, const char *blamed)
{
    const run *whole = known->whole;
    const char *fallback = metric_string(each, METRIC_FALLBACK);
    const char *reason = or_empty(each->reason);
    if (status_when_measured(known, each) == STATUS_OK) {
        return fallback ? format_string("fallback %s", fallback) : NULL;
    }
    if (evidence_on(known, each)->failure_claimed || fell_with_another(whole, each)) {
        return NULL;
    }
    if (has_metric(each, METRIC_FAULT)) {
        return key_of_fault(each);
    }
    if (each->description->matchup != NO_INDEX && each->status == STATUS_SKIPPED) {
        return format_string("matchup %s %s", each->device, reason);
    }
    if (each->description->distributed) {
        return format_string("distributed %d %d %s", (int)each->status, may_not_be_skipped(each),
                             reason);
    }
    if (!run_gpu(whole, each->device)) {
        return format_string("%zu", result_index(whole, each));
    }
    /* The finding about a lost GPU explains its failures. */
    if (is_lost(whole, each->device)) {
        return NULL;
    }
    return each->status == STATUS_SKIPPED
               ? format_string("skipped %d %s", may_not_be_skipped(each), reason)
               : format_string("%s %d %s", blamed, (int)each->status, reason);
}

/* NULL where that is its device. */
static const char *part_left_untested(const result *each)
{
    if (each->description->members.count > 0) {
        return INTERCONNECT_PART;
    }
    return each->traits.tests_memory && result_on_cpu(each) ? MEMORY_PART : NULL;
}

static void report_group(const evidence *known, const result *first, size_t count,
                         const char *device, check_output *out)
{
    const result_status status = status_when_measured(known, first);
    const char *reason = or_empty(first->reason);
    char *label = count > 1 ? format_string("%s, like %zu more,", first->label, count - 1)
                            : copy_string(first->label);
    if (status == STATUS_OK) {
        add_finding(out, FINDING_ENGINE_FALLBACK, on_device(device),
                    "%s fell back to the built-in copy engine: %s.", label,
                    metric_string(first, METRIC_FALLBACK));
    } else if (has_metric(first, METRIC_FAULT)) {
        report_fault(first, out);
    } else if (status == STATUS_WRONG && has_metric(first, METRIC_WRONG_ELEMENTS)) {
        add_finding(out, FINDING_WRONG_ANSWER, on_device(device), "%s gave a wrong answer: %s.",
                    label, reason);
        set_action(out, "Run it on fewer hosts to find the one that corrupts data.");
    } else if (status != STATUS_SKIPPED) {
        report_failure(out, device, label, status, reason);
    } else if (may_not_be_skipped(first)) {
        add_finding(out, FINDING_COULD_NOT_RUN,
                    (finding_subject){NULL, device, part_left_untested(first)},
                    "%s could not run: %s.", label, reason);
        if (strstr(reason, OOM_KILLER)) {
            set_action(out, "Stop other work and any such killer, like earlyoom, and run again.");
        } else if (names_limit(reason)) {
            set_action(out, "Lift that limit, and run again.");
        }
    } else {
        add_finding(out, FINDING_SKIPPED, on_device(device), "%s was skipped: %s.", label, reason);
    }
    free(label);
}

void report_failure_of(const evidence *known, const result *each, check_output *out)
{
    report_group(known, each, 1, each->device, out);
}

static void report_result(const evidence *known, const result *each, check_output *out)
{
    report_failed_libraries(each, out);
    if (metric_string(each, METRIC_OUTPUT_UNSAVED)) {
        add_finding(out, FINDING_OUTPUT_UNSAVED, on_device(each->device),
                    "The output of %s was not saved: %s.", each->label,
                    metric_string(each, METRIC_OUTPUT_UNSAVED));
    }
    if (!fell_with_another(known->whole, each)) {
        mark_verdict(out, each, evidence_on(known, each)->by_status);
    }
    if (each->verified && each->traits.tests_answers && known->judges_speed) {
        mark_verdict(out, each, VERDICT_PASS);
    }
    if (each->verified || each->status == STATUS_WRONG) {
        add_judged(out, "every answer");
    }
}

static void check_statuses(const evidence *known, check_output *out)
{
    const result_list *results = &known->whole->results;
    bool *failed = allocate(results->count, sizeof *failed);
    for (size_t i = 0; i < results->count; i++) {
        failed[i] = known->results[i].by_status == VERDICT_FAIL &&
                    !known->results[i].failure_claimed &&
                    !fell_with_another(known->whole, &results->items[i]);
    }
    const char **blamed = blame_devices(known->whole, &known->parts, failed);
    const bool has_corrupting_host = report_corrupting_host(known, out);
    index_groups groups = {0};
    for (size_t i = 0; i < results->count; i++) {
        char *key = group_key(known, &results->items[i], blamed[i]);
        if (key && !(has_corrupting_host && is_wrong_link(&results->items[i]))) {
            groups_add(&groups, key, i);
        }
        free(key);
        report_result(known, &results->items[i], out);
    }
    FOR_EACH (group, &groups) {
        const size_t first = group->members.items[0];
        report_group(known, &results->items[first], group->members.count, blamed[first], out);
    }
    groups_free(&groups);
    free((void *)blamed);
    free(failed);
}

const check status_check = {.of_run = check_statuses, .needs = NEEDS_ROUNDS};
