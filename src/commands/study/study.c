/* truepeak study: how the way of measuring changes the result. */
#include "commands/study/runs.h"

#include "cli/job.h"
#include "cli/outputs.h"
#include "commands/study/analysis.h"
#include "commands/study/design.h"
#include "commands/study/folder.h"
#include "commands/study/plan.h"
#include "commands/study/view.h"
#include "exec/discovery.h"
#include "exec/manifest.h"
#include "model/record.h"
#include "model/redaction.h"
#include "util/alloc.h"
#include "util/file.h"
#include "util/json.h"
#include "util/secrets.h"

#include <stdlib.h>

static exit_code conclude(const options *given, const char *from, json_t *design, json_t *manifest,
                          const char *to)
{
    json_t *record = record_of(manifest, json_array());
    error problem;
    const bool saved = conclude_study(from, design, record, to, &problem);
    const exit_code code =
        present_run(record, NULL, given, json_object_get(record, "study") ? to : NULL,
                    saved ? NULL : problem.message);
    json_decref(record);
    return code;
}

static exit_code summarise_folder(const options *given)
{
    json_t *design = NULL;
    char *folder = NULL;
    error problem;
    const bool ok =
        (!(given->operand_count || given->subject || given->program || given->dry_run) ||
         FAIL(&problem, ERROR_INPUT,
              "--from measures nothing, so it takes no plan, subject or --dry-run")) &&
        (!given->out || !exists_in(given->out, "summary.csv") ||
         FAIL(&problem, ERROR_INPUT,
              "%s has a summary.csv, which is never overwritten; give --out another folder",
              given->out)) &&
        study_folder_read(given->from, &design, &problem) &&
        store_choose_folder(given->out, &folder, &problem);
    const exit_code code =
        ok ? conclude(given, given->from, design, bare_manifest(given->arguments), folder)
           : complain(&problem);
    free(folder);
    json_decref(design);
    return code;
}

/* As a shell would take it, for people. */
static json_t *describe_run(const json_t *asked)
{
    const json_t *words = json_object_get(asked, "words");
    const json_t *cpus = json_object_get(asked, "cpus");
    char **arguments = (char **)allocate(json_array_size(words) + 1, sizeof(char *));
    for (size_t i = 0; i < json_array_size(words); i++) {
        arguments[i] = (char *)json_string_value(json_array_get(words, i));
    }
    char *start = allocate(1, 1);
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (json_object_get(asked, "env"), name, value) {
        append_string(&start, "%s=%s ", name,
                      is_secret_name(name) ? REDACTED : json_string_value(value));
    }
    for (size_t i = 0; i < json_array_size(cpus); i++) {
        append_string(&start, "%s%lld", i ? "," : "taskset -c ",
                      json_integer_value(json_array_get(cpus, i)));
    }
    json_t *plain = describe_command(start, arguments);
    json_t *line =
        json_is_integer(json_object_get(asked, "noise_cpu"))
            ? json_sprintf("%s  # beside a busy loop on cpu %lld", json_string_value(plain),
                           (long long)member_integer(asked, "noise_cpu"))
            : json_incref(plain);
    json_decref(plain);
    free(start);
    free((void *)arguments);
    return line;
}

/* The copy of a design that is saved and printed: with each run's "line", and no secret. */
static json_t *describe_design(const json_t *design)
{
    json_t *shown = json_deep_copy(design);
    redact_document(shown);
    const json_t *runs = json_object_get(shown, "runs");
    for (size_t i = 0; i < json_array_size(runs); i++) {
        json_object_set_new(json_array_get(runs, i), "line",
                            describe_run(json_object_get(json_array_get(runs, i), "command")));
    }
    return shown;
}

static bool read_plan(const options *given, json_t **study, error *problem)
{
    if (given->operand_count > 1 || (given->subject && given->program)) {
        return FAIL(problem, ERROR_INPUT,
                    "give one plan at most, and one subject, as in `truepeak study --subject 'gemm "
                    "size=512'`");
    }
    const workload *work = NULL;
    if (given->operand_count == 1 && !exists_in(".", given->operands[0]) &&
        find_workload(given->operands[0], &work, problem)) {
        return FAIL(problem, ERROR_INPUT,
                    "%s is no plan; to study that workload, give --subject %s", work->name,
                    work->name);
    }
    if (!study_plan_load(given->operand_count ? given->operands[0] : NULL, study, problem)) {
        return false;
    }
    if (given->subject) {
        json_object_del(*study, "nccl_tests");
    }
    json_object_set_new(*study, given->program ? "nccl_tests" : "subject",
                        json_string(given->program ? given->program : given->subject));
    return true;
}

static exit_code measure(const options *given, const supervisor *boss, const study_subject *of,
                         json_t *design, json_t *shown)
{
    const size_t count = json_array_size(json_object_get(design, "runs"));
    plan place = {.machine = of->machine, .cards = of->on_gpu ? of->cards : NULL};
    json_t *manifest = make_manifest(given->arguments, &place, &boss->settings);
    char *folder = given->out ? format_string("%s", given->out) : NULL;
    size_t done = 0;
    error problem;
    bool ok = (folder || store_choose_folder(NULL, &folder, &problem)) &&
              study_folder_claim(folder, manifest, shown, &problem);
    if (ok && !given->quiet) {
        tell("%zu runs, into %s", count, folder);
    }
    ok = ok && carry_out_study(boss, design, place.cards, folder, given->quiet, &done, &problem);
    exit_code code = ok ? EXIT_PASS : complain(&problem);
    if (ok && done < count && supervisor_interrupted(boss)) {
        json_t *record = record_of(json_incref(manifest), json_array());
        interrupt_study(record, done, count, folder);
        code = present_record(record, NULL, given);
        json_decref(record);
    } else if (ok) {
        code = conclude(given, folder, shown, json_incref(manifest), folder);
    }
    free(folder);
    json_decref(manifest);
    return code;
}

static exit_code design_and_measure(const options *given, const supervisor *boss,
                                    const device_request *request, const json_t *study)
{
    const bool wanted[BACK_ENDS] = {[BACK_END_CUDA] = request->surveyed[BACK_END_CUDA]};
    gpu_inventory inventory = take_inventory(boss, wanted, given->cuda_folder);
    device_choice chosen = choose_devices(request, &inventory);
    study_subject of = {boss->machine, chosen.cards, given->devices, given->cuda_folder,
                        given->ranks};
    json_t *design = NULL;
    error problem;
    const bool ok = study_subject_choose(&of, study, &problem) &&
                    check_outputs_against(of.inputs, given, &problem) &&
                    design_study(&of, study, &design, &problem);
    json_t *shown = describe_design(design);
    exit_code code = ok ? EXIT_PASS : complain(&problem);
    if (ok && given->dry_run) {
        code = present(shown, design_view, design_view, given) ? EXIT_PASS : EXIT_NO_VERDICT;
    } else if (ok) {
        code = measure(given, boss, &of, design, shown);
    }
    json_decref(shown);
    json_decref(design);
    study_subject_free(&of);
    device_choice_free(&chosen);
    gpu_inventory_free(&inventory);
    return code;
}

exit_code command_study(const options *given)
{
    if (given->from) {
        return summarise_folder(given);
    }
    json_t *study = NULL;
    cpu_machine machine = {0};
    device_request request;
    error problem;
    exit_code code = EXIT_PASS;
    if (read_plan(given, &study, &problem) &&
        read_device_request(given->devices ? given->devices : "cuda", &request, &problem) &&
        (!(request.metal || request.surveyed[BACK_END_OPENCL] ||
           (request.cpu && request.surveyed[BACK_END_CUDA])) ||
         FAIL(&problem, ERROR_INPUT, "--device: a study takes cpu, cuda or cuda:N")) &&
        cpu_machine_discover(&machine, &problem)) {
        supervisor boss = supervisor_open(&machine, given->measure);
        code = design_and_measure(given, &boss, &request, study);
        supervisor_close(&boss);
    } else {
        code = complain(&problem);
    }
    cpu_machine_free(&machine);
    json_decref(study);
    return code;
}
