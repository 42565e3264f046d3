#include "commands/study/design.h"

#include "commands/study/plan.h"
#include "util/json.h"

#include <stdlib.h>

/* The Latin square is Williams's, in which each variant also follows each other one equally often.
 */
static size_t variant_at(const json_t *factor, size_t replicate, size_t place, size_t count)
{
    if (member_is(factor, "order", "mirrored")) {
        return replicate % 2 == 0 ? place : count - 1 - place;
    }
    const size_t step = (place + 1) / 2;
    return (replicate + (place % 2 == 1 ? step : count - step)) % count;
}

/* NULL unless the variants differ, and only in settings that do nothing. */
static const char *why_left_out(const study_subject *of, const json_t *variants)
{
    json_t *all = json_values(variants);
    const char *reason = NULL;
    bool matters = false;
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (json_array_get(all, 0), key, value) {
        for (size_t i = 1; i < json_array_size(all); i++) {
            if (!json_equal(value, json_object_get(json_array_get(all, i), key))) {
                reason = why_setting_is_idle(of, key);
                matters = matters || !reason;
            }
        }
    }
    json_decref(all);
    return matters ? NULL : reason;
}

/* Returns whether any of them uses the other node. */
static bool add_runs(const study_subject *of, const json_t *study, const json_t *factor,
                     json_t *runs)
{
    json_t *variants = json_object_get(factor, "variants");
    const size_t count = json_object_size(variants);
    bool goes_far = false;
    for (size_t at = 0; at < count * (size_t)member_integer(factor, "replicates") &&
                        json_array_size(runs) <= MOST_STUDY_RUNS;
         at++) {
        const size_t rank = variant_at(factor, at / count, at % count, count);
        void *entry = json_object_iter(variants);
        for (size_t i = 0; i < rank; i++) {
            entry = json_object_iter_next(variants, entry);
        }
        json_t *settings = json_object_iter_value(entry);
        const char *name = member_text(factor, "name");
        json_array_append_new(
            runs, json_pack("{so ss ss sI sI sO so}", "name",
                            json_sprintf("%02zu_%s_%s_r%zu", json_array_size(runs) + 1, name,
                                         json_object_iter_key(entry), at / count + 1),
                            "factor", name, "variant", json_object_iter_key(entry), "replicate",
                            (json_int_t)(at / count) + 1, "rank", (json_int_t)rank, "settings",
                            settings, "command", study_command(of, study, settings)));
        goes_far = goes_far || member_is(settings, "cpu", "remote") ||
                   member_is(settings, "noise", "other-node");
    }
    return goes_far;
}

bool design_study(const study_subject *of, const json_t *study, json_t **design, error *problem)
{
    const json_t *factors = json_object_get(study, "factors");
    json_t *runs = json_array();
    json_t *notes = json_array();
    *design = json_pack("{so sO so so}", "subject", json_text(of->title), "cycles",
                        json_object_get(study, "cycles"), "notes", notes, "runs", runs);
    json_object_set(*design, "sizes", of->is_outside ? json_object_get(study, "sizes") : NULL);
    bool goes_far = false;
    for (size_t i = 0; i < json_array_size(factors); i++) {
        const json_t *factor = json_array_get(factors, i);
        const char *reason = why_left_out(of, json_object_get(factor, "variants"));
        if (reason) {
            json_array_append_new(
                notes, json_sprintf("%s is left out: %s.", member_text(factor, "name"), reason));
        } else {
            goes_far = add_runs(of, study, factor, runs) || goes_far;
        }
    }
    char *stand_in = goes_far ? describe_stand_in_node(of) : NULL;
    json_array_append_new(notes, json_string(stand_in));
    free(stand_in);
    if (json_array_size(runs) == 0) {
        return FAIL(problem, ERROR_INPUT, "no factor applies to this subject: %s",
                    json_string_value(json_array_get(notes, 0)));
    }
    return json_array_size(runs) <= MOST_STUDY_RUNS ||
           FAIL(problem, ERROR_INPUT, "the plan has over %d runs", MOST_STUDY_RUNS);
}
