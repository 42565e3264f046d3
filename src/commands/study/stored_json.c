/* The keys under which a study is stored. */
#include "commands/study/stored_json.h"

#include "commands/study/analysis.h"
#include "model/run_json.h"
#include "util/schema_json.h"

#include <stdlib.h>
#include <string.h>

enum { ALWAYS_WHOLE = FIELD_ALWAYS | FIELD_WHOLE };

const char *const subject_place_names[] = {"local", "remote", NULL};
const char *const noise_place_names[] = {"idle", "same-core", "other-node", NULL};
const char *const effect_names[] = {NULL, "reference", "none", "slower", "faster", NULL};

SCHEMA(study_settings, FIELD(study_settings, warmup, "warmup", FIELD_ALWAYS),
       FIELD(study_settings, iterations, "iterations", FIELD_ALWAYS),
       FIELD(study_settings, blocking, "blocking", FIELD_ALWAYS),
       FIELD(study_settings, per_iteration, "per_iteration", FIELD_ALWAYS),
       ENUM_FIELD(study_settings, cpu, "cpu", FIELD_ALWAYS, subject_place_names),
       ENUM_FIELD(study_settings, noise, "noise", FIELD_ALWAYS, noise_place_names),
       FIELD(study_settings, variables, "env", FIELD_ALWAYS), EXTRA_FIELD(study_settings));

SCHEMA(study_command, FIELD(study_command, words, "words", FIELD_ALWAYS),
       FIELD(study_command, cpus, "cpus", FIELD_ALWAYS),
       FIELD(study_command, variables, "env", FIELD_ALWAYS),
       FIELD(study_command, noise_cpu, "noise_cpu", FIELD_ALWAYS | FIELD_NO_INDEX),
       EXTRA_FIELD(study_command));

SCHEMA(study_run, FIELD(study_run, name, "name", FIELD_ALWAYS),
       FIELD(study_run, factor, "factor", FIELD_ALWAYS),
       FIELD(study_run, variant, "variant", FIELD_ALWAYS),
       FIELD(study_run, replicate, "replicate", FIELD_ALWAYS),
       FIELD(study_run, rank, "rank", FIELD_ALWAYS),
       STRUCT_FIELD(study_run, settings, "settings", 0, study_settings),
       STRUCT_FIELD(study_run, command, "command", 0, study_command),
       FIELD(study_run, line, "line", 0), FIELD(study_run, assumed_command, NULL, 0),
       EXTRA_FIELD(study_run));

SCHEMA(study_design, FIELD(study_design, subject, "subject", FIELD_ALWAYS),
       FIELD(study_design, cycles, "cycles", FIELD_ALWAYS),
       FIELD(study_design, notes, "notes", FIELD_ALWAYS),
       LIST_FIELD(study_design, runs, "runs", FIELD_ALWAYS, study_run),
       FIELD(study_design, sizes, "sizes", 0), EXTRA_FIELD(study_design));

SCHEMA(study_manifest, FIELD(study_manifest, plan_format, "plan_format", FIELD_WHOLE),
       STRUCT_FIELD(study_manifest, design, "design", 0, study_design),
       EXTRA_FIELD(study_manifest));

SCHEMA(listed_run, FIELD(listed_run, name, "name", FIELD_ALWAYS),
       FIELD(listed_run, command, "command", FIELD_ALWAYS),
       FIELD(listed_run, versions, "versions", FIELD_ALWAYS));

SCHEMA(study_sample, STRUCT_FIELD(study_sample, reading, NULL, FIELD_INLINE, gpu_sample),
       FIELD(study_sample, steal, "steal", 0),
       FIELD(study_sample, run_queue_wait, "run_queue_wait", 0),
       FIELD(study_sample, device, "device", 0), EXTRA_FIELD(study_sample));

SCHEMA(study_group, FIELD(study_group, factor, "matrix", FIELD_ALWAYS),
       FIELD(study_group, variant, "variant", FIELD_ALWAYS),
       FIELD(study_group, size, "size_bytes", FIELD_ALWAYS),
       FIELD(study_group, samples, "samples", ALWAYS_WHOLE),
       FIELD(study_group, runs, "runs", ALWAYS_WHOLE),
       ENUM_FIELD(study_group, effect, "effect", FIELD_ALWAYS, effect_names),
       FIELD(study_group, exact, "exact", FIELD_ALWAYS),
       FIELD(study_group, crowded, "crowded", FIELD_ALWAYS),
       FIELD(study_group, median_time_us, "median_time_us", FIELD_ALWAYS),
       FIELD(study_group, p95_time_us, "p95_time_us", FIELD_ALWAYS),
       FIELD(study_group, cycle_cv_percent, "cycle_cv_percent", FIELD_ALWAYS),
       FIELD(study_group, median_bus_bandwidth, "median_busbw_GBs", FIELD_ALWAYS),
       FIELD(study_group, median_in_place_time_us, "median_in_place_time_us", FIELD_ALWAYS),
       FIELD(study_group, change_percent, "relative_to_reference_percent", FIELD_ALWAYS),
       FIELD(study_group, first_cycle_us, "first_cycle_median_us", FIELD_ALWAYS),
       FIELD(study_group, later_cycles_us, "steady_cycle_median_us", FIELD_ALWAYS),
       FIELD(study_group, first_cycle_penalty_percent, "first_cycle_penalty_percent", FIELD_ALWAYS),
       FIELD(study_group, identical_low_percent, "identical_low_percent", FIELD_ALWAYS),
       FIELD(study_group, identical_high_percent, "identical_high_percent", FIELD_ALWAYS),
       FIELD(study_group, run_queue_wait, "run_queue_wait", FIELD_ALWAYS));

SCHEMA(study_recommendation, FIELD(study_recommendation, factor, "factor", FIELD_ALWAYS),
       FIELD(study_recommendation, variant, "variant", FIELD_ALWAYS),
       FIELD(study_recommendation, settings, "settings", FIELD_ALWAYS),
       FIELD(study_recommendation, why, "why", FIELD_ALWAYS));

SCHEMA(study_summary, FIELD(study_summary, subject, "subject", FIELD_ALWAYS),
       FIELD(study_summary, runs, "runs", ALWAYS_WHOLE),
       FIELD(study_summary, notes, "notes", FIELD_ALWAYS),
       LIST_FIELD(study_summary, groups, "groups", FIELD_ALWAYS, study_group),
       LIST_FIELD(study_summary, recommendations, "recommendations", FIELD_ALWAYS,
                  study_recommendation));

char *manifest_write(const study_manifest *manifest, const run_manifest *more)
{
    json_t *whole = schema_encode(&study_manifest_schema, manifest);
    json_object_del(whole, "runs");
    json_object_update_missing_new(whole, schema_encode(&run_manifest_schema, more));
    char *text = json_document(whole);
    json_decref(whole);
    return text;
}

char *canonical_text(const schema *of, const void *item)
{
    json_t *value = schema_encode(of, item);
    char *text = require_memory(json_dumps(value, JSON_SORT_KEYS | JSON_ENCODE_ANY));
    json_decref(value);
    return text;
}

properties settings_changed(const study_settings *own, const study_settings *other)
{
    json_t *own_keys = schema_encode(&study_settings_schema, own);
    json_t *other_keys = schema_encode(&study_settings_schema, other);
    properties changed = {0};
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (own_keys, key, value) {
        if (!json_equal(value, json_object_get(other_keys, key))) {
            *LIST_ADD(&changed) = (property){copy_string(key), scalar_decode(value)};
        }
    }
    json_decref(other_keys);
    json_decref(own_keys);
    return changed;
}

static const field sample_list_field = {.kind = FIELD_LIST, .of = &study_sample_schema};

char *samples_write(const study_sample_list *samples)
{
    json_t *list = member_encode(&sample_list_field, samples);
    char *text = json_document(list);
    json_decref(list);
    return text;
}

study_sample_list samples_read(const char *text)
{
    study_sample_list samples = {0};
    json_t *list = NULL;
    error ignored;
    if (json_parse(text, strlen(text), &list, &ignored)) {
        member_decode(&sample_list_field, list, &samples);
    }
    json_decref(list);
    return samples;
}

bool read_leading_run(const char *text, run *loaded, error *problem)
{
    json_error_t end;
    json_t *document = json_loads(text, JSON_DISABLE_EOF_CHECK, &end);
    const bool complete = json_is_true(json_object_get(document, "complete"));
    json_decref(document);
    if (!complete) {
        return FAIL(problem, ERROR_WRONG, "it is cut off");
    }
    char *leading = format_string("%.*s", end.position, text);
    const bool ok = run_read(leading, (run_reading){find_workload_traits}, loaded, problem);
    free(leading);
    return ok;
}
