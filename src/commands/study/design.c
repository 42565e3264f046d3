#include "commands/study/design.h"

#include "exec/manifest.h"
#include "model/run_json.h"
#include "util/secrets.h"

#include <stdlib.h>

/* The Latin square is Williams's, in which each variant follows each other one equally often. */
static size_t variant_at(const study_factor *factor, size_t replicate, size_t place)
{
    const size_t count = factor->variants.count;
    if (!factor->latin) {
        return replicate % 2 == 0 ? place : count - 1 - place;
    }
    const size_t step = (place + 1) / 2;
    return (replicate + (place % 2 == 1 ? step : count - step)) % count;
}

/* NULL unless the variants differ, and only in settings that make no difference to the subject. */
static const char *why_left_out(const study_subject *of, const study_factor *factor)
{
    properties varied = {0};
    FOR_EACH (variant, &factor->variants) {
        properties changed =
            settings_changed(&factor->variants.items->settings, &variant->settings);
        properties_update(&varied, &changed);
        properties_free(&changed);
    }
    const char *reason = NULL;
    bool matters = false;
    for (size_t i = 0; i < study_settings_schema.count; i++) {
        const char *key = study_settings_schema.fields[i].key;
        if (key && property_has(&varied, key)) {
            reason = why_setting_is_idle(of, key);
            matters = matters || !reason;
        }
    }
    properties_free(&varied);
    return matters ? NULL : reason;
}

/* Stops once the design has too many runs. */
static void add_replicate(const study_subject *of, const study_plan *study,
                          const study_factor *factor, size_t replicate, study_design *design)
{
    for (size_t place = 0; place < factor->variants.count && design->runs.count <= MOST_STUDY_RUNS;
         place++) {
        const size_t rank = variant_at(factor, replicate, place);
        const study_variant *variant = &factor->variants.items[rank];
        study_run *added = LIST_ADD(&design->runs);
        *added = (study_run){format_string("%02zu_%s_%s_r%zu", design->runs.count, factor->name,
                                           variant->name, replicate + 1),
                             copy_string(factor->name),
                             copy_string(variant->name),
                             (int64_t)replicate + 1,
                             (int64_t)rank,
                             SCHEMA_CLONE(study_settings, &variant->settings),
                             SCHEMA_NEW(study_command)};
        *added->command = command_of_variant(of, study, &variant->settings);
    }
}

static bool uses_other_node(const study_design *design)
{
    FOR_EACH (each, &design->runs) {
        if (each->settings->cpu == PLACE_REMOTE || each->settings->noise == NOISE_OTHER_NODE) {
            return true;
        }
    }
    return false;
}

bool design_study(const study_subject *of, const study_plan *study, study_design *design,
                  error *problem)
{
    design->subject = copy_string(of->title);
    design->cycles = study->cycles;
    if (of->is_external) {
        design->sizes = index_list_copy(&study->sizes);
    }
    FOR_EACH (factor, &study->factors) {
        const char *reason = why_left_out(of, factor);
        if (reason) {
            *LIST_ADD(&design->notes) = format_string("%s is left out: %s.", factor->name, reason);
        }
        for (size_t i = 0; !reason && i < (size_t)factor->replicates; i++) {
            add_replicate(of, study, factor, i, design);
        }
    }
    char *substitute = uses_other_node(design) ? describe_substitute_node(of) : NULL;
    if (substitute) {
        *LIST_ADD(&design->notes) = substitute;
    }
    if (design->runs.count == 0) {
        return FAIL(problem, ERROR_INPUT, "no factor applies to this subject: %s",
                    design->notes.count > 0 ? design->notes.items[0] : "");
    }
    return design->runs.count <= MOST_STUDY_RUNS ||
           FAIL(problem, ERROR_INPUT, "the plan has over %d runs", MOST_STUDY_RUNS);
}

/* The command as it would be typed in a shell. */
static char *describe_run(const study_command *command)
{
    text_stream prefix;
    FILE *stream = text_stream_open(&prefix);
    FOR_EACH (each, &command->variables) {
        fprintf(stream, "%s=%s ", each->name,
                is_secret_name(each->name) ? REDACTED : scalar_string(each->value));
    }
    for (size_t i = 0; i < command->cpus.count; i++) {
        fprintf(stream, "%s%zu", i ? "," : "taskset -c ", command->cpus.items[i]);
    }
    char *start = text_stream_close(&prefix);
    string_list arguments = string_list_copy(&command->words);
    string_list_add(&arguments, NULL);
    char *plain = describe_command(start, (char *const *)arguments.items);
    char *line =
        command->noise_cpu == NO_INDEX
            ? copy_string(plain)
            : format_string("%s  # beside a busy loop on cpu %zu", plain, command->noise_cpu);
    free(plain);
    string_list_free(&arguments);
    free(start);
    return line;
}

study_design design_to_show(const study_design *design)
{
    study_design shown = SCHEMA_COPY(study_design, design);
    redact_struct(&study_design_schema, &shown);
    FOR_EACH_MUTABLE (each, &shown.runs) {
        each->line = describe_run(each->command);
    }
    return shown;
}
