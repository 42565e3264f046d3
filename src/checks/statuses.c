#include "checks/statuses.h"

#include "checks/findings.h"
#include "checks/readings.h"
#include "commands/versus/checks.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/names.h"

#include <stdlib.h>

static void report_breakage(run *whole, const char *device, const char *label, result_status status,
                            const char *reason)
{
    static const struct {
        const char *code;
        const char *what;
        const char *advice;
        const char *gpu_advice;
    } by_status[] = {
        [STATUS_WRONG] =
            {"wrong-answer", "gave a wrong answer",
             "If one library alone is wrong, replace it. Otherwise suspect the CPU or "
             "memory, and read the kernel's log for machine checks.",
             "If other cards are right, this one corrupts data: take it out of service."},
        [STATUS_ERROR] =
            {"crashed", "did not finish",
             "Run that case alone with `truepeak run`, and read the kernel's log.",
             "Look for Xid in the kernel's log, and run that case alone with `truepeak run`."},
        [STATUS_TIMEOUT] = {"timed-out", "timed out",
                            "If it is slow and not hung, raise --timeout.",
                            "A card that hangs needs `nvidia-smi -r` or a restart. If it is only "
                            "slow, raise --timeout."},
    };
    const bool on_gpu = run_card(whole, device) != NULL;
    char *card = device_label(whole, device);
    add_finding(whole, device, by_status[status].code, EFFECT_FAIL, "%s%s%s %s: %s. %s",
                on_gpu ? card : "", on_gpu ? " failed: " : "", label, by_status[status].what,
                reason, on_gpu ? by_status[status].gpu_advice : by_status[status].advice);
    free(card);
}

/* A library that broke during the race lost it, but users' programs may well be using it. */
static void judge_losing_libraries(run *whole, const result *each)
{
    const char *library = NULL;
    json_t *outcome = NULL;
    json_object_foreach (json_object_get(each->metrics, "libraries"), library, outcome) {
        const int status = name_index(status_names, member_text(outcome, "status"));
        if (status > STATUS_OK && status != STATUS_SKIPPED) {
            char *label = format_string("%s library=%s", each->label, library);
            report_breakage(whole, "cpu", label, (result_status)status,
                            member_text(outcome, "reason"));
            free(label);
        }
    }
}

/* Cards that are wired together and still cannot reach each other are not in order. */
static bool may_not_be_skipped(const result *each)
{
    return !each->abandoned &&
           (result_flag(each, "required") || member_is(each->description, "link", "nvlink"));
}

/* What results have in common if one finding is to speak for them all; NULL where none is due. */
static char *shared_story(const run *whole, size_t index, const bool *broken)
{
    const result *each = &whole->results[index];
    const char *fallback = member_string(each->metrics, "fallback");
    if (each->status == STATUS_OK) {
        return fallback ? format_string("fallback %s", fallback) : NULL;
    }
    if (result_is_rival(each)) {
        return NULL;
    }
    if (json_object_get(each->description, "heat") && each->status == STATUS_SKIPPED) {
        return format_string("race %s %s", result_device(each), each->reason);
    }
    if (result_flag(each, "joint")) {
        return format_string("joint %d %d %s", (int)each->status, may_not_be_skipped(each),
                             each->reason);
    }
    if (!run_card(whole, result_device(each))) {
        return format_string("%zu", index);
    }
    /* That the card was lost says it all. */
    if (card_is_lost(whole, result_device(each)) ||
        card_is_lost(whole, member_text(each->description, "peer"))) {
        return NULL;
    }
    return each->status == STATUS_SKIPPED
               ? format_string("skipped %d %s", may_not_be_skipped(each), each->reason)
               : format_string("%s %d %s", card_to_blame(whole, each, broken), (int)each->status,
                               each->reason);
}

static void tell_story(run *whole, const result *each, const bool *broken, json_int_t count)
{
    const char *device =
        broken[each - whole->results] ? card_to_blame(whole, each, broken) : result_device(each);
    char *label = format_string("%s", each->label);
    if (count > 1) {
        append_string(&label, ", like %lld more,", (long long)count - 1);
    }
    if (each->status == STATUS_OK) {
        add_finding(whole, device, "engine-fallback", EFFECT_WARN,
                    "%s fell back to the built-in copy engine: %s.", label,
                    member_text(each->metrics, "fallback"));
    } else if (each->status == STATUS_WRONG && json_object_get(each->metrics, "wrong_elements")) {
        add_finding(whole, device, "wrong-answer", EFFECT_FAIL,
                    "%s gave a wrong answer: %s. A rank receives what others sent, so run it on "
                    "fewer hosts to find the one that corrupts data.",
                    label, each->reason);
    } else if (each->status != STATUS_SKIPPED) {
        report_breakage(whole, device, label, each->status, each->reason);
    } else if (may_not_be_skipped(each)) {
        add_finding(whole, device, "could-not-run", EFFECT_NO_VERDICT, "%s could not run: %s.",
                    label, each->reason);
    } else {
        add_finding(whole, device, "skipped", EFFECT_NOTE, "%s was skipped: %s.", label,
                    each->reason);
    }
    free(label);
}

void judge_statuses(run *whole)
{
    json_t *stories = json_object();
    bool *broken = allocate(whole->result_count, sizeof *broken);
    for (size_t i = 0; i < whole->result_count; i++) {
        broken[i] = whole->results[i].status != STATUS_OK &&
                    whole->results[i].status != STATUS_SKIPPED &&
                    !result_is_rival(&whole->results[i]);
    }
    for (size_t i = 0; i < whole->result_count; i++) {
        result *each = &whole->results[i];
        char *story = shared_story(whole, i, broken);
        if (story) {
            json_append_under(stories, story, json_integer((json_int_t)i));
        }
        free(story);
        judge_losing_libraries(whole, each);
        if (member_string(each->metrics, "output_unsaved")) {
            add_finding(whole, result_device(each), "output-unsaved", EFFECT_NO_VERDICT,
                        "The output of %s was not saved: %s.", each->label,
                        member_text(each->metrics, "output_unsaved"));
        }
        if (each->status == STATUS_SKIPPED) {
            each->verdict = may_not_be_skipped(each) ? VERDICT_INCONCLUSIVE : VERDICT_NONE;
        } else if (each->status != STATUS_OK) {
            each->verdict = VERDICT_FAIL;
        }
        if ((result_measured(each) && !json_object_get(each->metrics, "self_timed")) ||
            each->status == STATUS_WRONG) {
            add_scope(whole->judged, "every answer");
        }
    }
    const char *story = NULL;
    json_t *indices = NULL;
    json_object_foreach (stories, story, indices) {
        tell_story(whole, &whole->results[json_integer_value(json_array_get(indices, 0))], broken,
                   (json_int_t)json_array_size(indices));
    }
    free(broken);
    json_decref(stories);
}
