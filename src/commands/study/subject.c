#include "commands/study/subject.h"

#include "plan/operands.h"
#include "util/file.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { USUAL_RANKS = 2 };

/* Whether any word after the first begins with `start`. */
static bool has_word(const string_list *words, const char *start)
{
    for (size_t i = 1; i < words->count; i++) {
        if (strncasecmp(words->items[i], start, strlen(start)) == 0) {
            return true;
        }
    }
    return false;
}

/* The list is empty where a quote is left open. */
static string_list words_of(const char *command)
{
    string_list words = {0};
    if (!text_words(command, &words)) {
        string_list_free(&words);
    }
    return words;
}

/* nccl-tests takes a first size, a last one and a factor. */
static bool find_size_factor(const index_list *sizes, size_t *factor, error *problem)
{
    *factor = sizes->count > 1 ? sizes->items[1] / sizes->items[0] : 2;
    for (size_t i = 1; i < sizes->count; i++) {
        const size_t previous = sizes->items[i - 1];
        if (sizes->items[i] % previous != 0 || sizes->items[i] / previous != *factor) {
            return FAIL(problem, ERROR_INPUT,
                        "nccl-tests needs sizes that grow by one whole factor, such as [1MiB, "
                        "8MiB, 64MiB]");
        }
    }
    return true;
}

/* `given` is a program's path, which may have spaces in it, or else a command. */
static bool find_command(const char *given, string_list *words, error *problem)
{
    char *path = find_program(given);
    if (path) {
        string_list_add(words, given);
    } else {
        *words = words_of(given);
        path = words->count > 0 ? find_program(words->items[0]) : NULL;
    }
    if (!path) {
        return FAIL(problem, ERROR_INPUT, "'%.300s' is not a program that can be run", given);
    }
    replace_string(&words->items[0], path);
    free(path);
    return true;
}

static bool choose_program(study_subject *self, const study_plan *study, error *problem)
{
    size_t factor = 0;
    if (!find_size_factor(&study->sizes, &factor, problem) ||
        !find_command(study->program, &self->words, problem)) {
        return false;
    }
    self->inputs = string_list_copy(&self->words);
    self->title = copy_string(study->program);
    /* A launcher in front of the program gives each rank one GPU, and needs a core for each. */
    const char *name = basename(self->words.items[0]);
    const bool launched = strstr(name, "mpi") || strcmp(name, "srun") == 0;
    self->cpu_count = launched ? self->machine->slot_count : 1;
    if (!launched && self->gpus->count > 0 && !has_word(&self->words, "-g") &&
        !has_word(&self->words, "--ngpus")) {
        string_list_add(&self->words, "-g");
        *LIST_ADD(&self->words) = format_string("%zu", self->gpus->count);
    }
    const size_t values[] = {study->sizes.items[0], study->sizes.items[study->sizes.count - 1],
                             factor};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        *LIST_ADD(&self->words) = format_string("-%c", "bef"[i]);
        *LIST_ADD(&self->words) = format_string("%zu", values[i]);
    }
    return true;
}

/* Plans the case as its runs will, so that a mistake is reported before the first run. */
static bool try_case(study_subject *self, const string_list *operands, error *problem)
{
    plan trial = plan_empty(self->machine);
    trial.inputs = &self->inputs;
    trial.on_cpu = !self->on_gpu;
    trial.gpus = self->on_gpu ? self->gpus : NULL;
    const bool ok = plan_operands(operands->items, operands->count, &trial, problem);
    for (size_t i = 0; i < trial.count; i++) {
        const size_t threads = trial.cases[i].site.threads;
        self->cpu_count = threads > self->cpu_count ? threads : self->cpu_count;
    }
    plan_free(&trial);
    return ok;
}

static void add_usual_axes(const study_subject *self, const study_plan *study,
                           string_list *operands)
{
    if (self->is_collective && !has_word(operands, "size=")) {
        text_stream axis_text;
        FILE *stream = text_stream_open(&axis_text);
        for (size_t i = 0; i < study->sizes.count; i++) {
            fprintf(stream, "%s%zu", i ? "," : "size=", study->sizes.items[i]);
        }
        *LIST_ADD(operands) = text_stream_close(&axis_text);
    }
    if (self->is_collective && !has_word(operands, "placement=")) {
        /* NCCL cannot do these two in place. */
        const bool apart =
            has_word(operands, "op=all-to-all") || has_word(operands, "op=send-receive");
        string_list_add(operands,
                        apart ? "placement=out-of-place" : "placement=out-of-place,in-place");
    } else if (!self->is_collective && !self->on_gpu && !has_word(operands, "threads=")) {
        string_list_add(operands, "threads=1");
    }
}

static void set_own_command(study_subject *self, const string_list *operands)
{
    string_list *words = &self->words;
    *LIST_ADD(words) = own_path();
    string_list_add(words, "run");
    for (size_t i = 0; i < operands->count; i++) {
        string_list_add(words, operands->items[i]);
    }
    if (self->on_gpu) {
        const char *usual = self->is_collective ? "cuda" : "cuda:0";
        *LIST_ADD(words) = format_string("--device=%s", self->devices ? self->devices : usual);
    }
    if (self->cuda_folder) {
        *LIST_ADD(words) = format_string("--cuda-libs=%s", self->cuda_folder);
    }
    if (self->uses_ranks) {
        *LIST_ADD(words) = format_string("--ranks=%zu", self->cpu_count);
    }
    string_list_add(words, "--format=json");
    string_list_add(words, "--no-save");
}

static bool check_subject(const study_subject *self, const workload *work,
                          const string_list *operands, error *problem)
{
    return (!self->on_gpu || self->gpus->count > 0 ||
            FAIL(problem, ERROR_UNSUPPORTED,
                 "it needs a GPU under CUDA; `truepeak info` says why there is none")) &&
           (!self->ranks || (self->uses_ranks && self->ranks > 1) ||
            FAIL(problem, ERROR_INPUT,
                 "--ranks is for a collective on the CPU, and takes 2 or more")) &&
           (!(work->traits.measures_ports || work->traits.measures_storage) ||
            FAIL(problem, ERROR_INPUT,
                 "a study's factors do not apply to %s; measure it with `truepeak run %s`",
                 work->name, work->name)) &&
           (work->sharing != SHARING_EXCHANGE || self->is_collective ||
            FAIL(problem, ERROR_INPUT, "a study runs on one host, and %s needs several",
                 work->name)) &&
           (!(has_word(operands, "blocking=") || has_word(operands, "timing=")) ||
            FAIL(problem, ERROR_INPUT,
                 "the plan's settings give blocking and per_iteration; leave them out here"));
}

static bool choose_workload(study_subject *self, const study_plan *study, error *problem)
{
    string_list operands = words_of(study->subject);
    const workload *work = NULL;
    bool ok =
        (operands.count > 0 || FAIL(problem, ERROR_INPUT, "write it as WORKLOAD AXIS=VALUE...")) &&
        find_workload(operands.items[0], &work, problem);
    if (ok) {
        self->is_collective = work == workload_named("collective");
        self->on_gpu = self->devices
                           ? strcasecmp(self->devices, "cpu") != 0
                           : !work->forms[DEVICE_CPU] ||
                                 (self->is_collective && !self->ranks && self->gpus->count > 1);
        self->uses_ranks = self->is_collective && !self->on_gpu;
        self->cpu_count = self->uses_ranks ? (size_t)(self->ranks ? self->ranks : USUAL_RANKS) : 1;
        self->title = format_string(
            "%s%s", study->subject,
            self->is_collective ? self->on_gpu ? ", through NCCL" : ", through MPI" : "");
        add_usual_axes(self, study, &operands);
        ok = check_subject(self, work, &operands, problem) && try_case(self, &operands, problem);
        set_own_command(self, &operands);
    }
    string_list_free(&operands);
    return ok || FAIL_WITHIN(problem, "the subject");
}

/* The local slot is the first on the subject's NUMA node. The remote one is the first on another
 * node, or else the last core. */
static void choose_slots(study_subject *self)
{
    const cpu_slot *slots = self->machine->slots;
    const double numa = !self->on_gpu           ? (double)slots[0].numa
                        : self->gpus->count > 0 ? self->gpus->items[0].numa
                                                : NAN;
    for (size_t i = self->machine->slot_count; i-- > 0;) {
        self->local_slot = slots[i].numa == numa ? i : self->local_slot;
    }
    self->remote_slot = self->local_slot;
    for (size_t i = self->machine->slot_count; i-- > 0;) {
        const bool on_other_node = slots[i].numa != slots[self->local_slot].numa;
        const bool last_core = self->remote_slot == self->local_slot && slots[i].rank_in_core == 0;
        self->remote_slot = on_other_node || last_core ? i : self->remote_slot;
    }
}

bool study_subject_choose(study_subject *self, const study_plan *study, error *problem)
{
    self->is_external = self->is_collective = self->on_gpu = study->program != NULL;
    const bool ok = self->is_external ? choose_program(self, study, problem)
                                      : choose_workload(self, study, problem);
    choose_slots(self);
    return ok;
}

void study_subject_free(study_subject *self)
{
    string_list_free(&self->words);
    string_list_free(&self->inputs);
    free(self->title);
}

const char *why_setting_is_idle(const study_subject *self, const char *setting)
{
    if (!self->is_collective && strcmp(setting, "blocking") == 0) {
        return "only a collective has blocking modes";
    }
    if (!self->is_collective && strcmp(setting, "per_iteration") == 0) {
        return "only a collective can be timed call by call";
    }
    if (strcmp(setting, "cpu") == 0 && self->remote_slot == self->local_slot) {
        return "there is only one core";
    }
    return strcmp(setting, "cpu") == 0 && !self->uses_ranks &&
                   self->cpu_count >= self->machine->slot_count
               ? "the subject takes every CPU"
               : NULL;
}

char *describe_substitute_node(const study_subject *self)
{
    const cpu_slot *local = &self->machine->slots[self->local_slot];
    const cpu_slot *remote = &self->machine->slots[self->remote_slot];
    return local->numa != remote->numa
               ? NULL
               : format_string("There is one NUMA node, so another core, cpu %u, is used in place "
                               "of the other node.%s",
                               remote->cpu,
                               self->cpu_count >= self->machine->default_threads
                                   ? " The subject runs on that core too."
                                   : "");
}
