#include "commands/study/subject.h"

#include "plan/operands.h"
#include "util/alloc.h"
#include "util/file.h"
#include "util/json.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>

enum { USUAL_RANKS = 2 };

static void add_word(json_t *words, json_t *word)
{
    json_array_append_new(words, word);
}

static bool has_word(const json_t *words, const char *start)
{
    for (size_t i = 1; i < json_array_size(words); i++) {
        if (strncasecmp(json_string_value(json_array_get(words, i)), start, strlen(start)) == 0) {
            return true;
        }
    }
    return false;
}

/* nccl-tests takes a first size, a last one and a factor. */
static bool choose_program(study_subject *self, const json_t *study, error *problem)
{
    const json_t *sizes = json_object_get(study, "sizes");
    const json_int_t first = json_integer_value(json_array_get(sizes, 0));
    const json_int_t factor =
        json_array_size(sizes) > 1 ? json_integer_value(json_array_get(sizes, 1)) / first : 2;
    json_int_t last = first;
    for (size_t i = 1; i < json_array_size(sizes); i++) {
        const json_int_t size = json_integer_value(json_array_get(sizes, i));
        if (size % last != 0 || size / last != factor) {
            return FAIL(problem, ERROR_INPUT,
                        "nccl-tests needs sizes that grow by one whole factor, such as [1MiB, "
                        "8MiB, 64MiB]");
        }
        last = size;
    }
    const char *given = member_text(study, "nccl_tests");
    char *path = find_program(given);
    self->words = path ? json_pack("[s]", given) : text_words(given);
    const char *name = json_string_value(json_array_get(self->words, 0));
    path = path || !name ? path : find_program(name);
    if (!path) {
        return FAIL(problem, ERROR_INPUT, "'%.300s' is not a program that can be run", given);
    }
    json_array_set_new(self->words, 0, json_text(path));
    json_array_extend(self->inputs, self->words);
    self->title = format_string("%s", given);
    /* A launcher in front of the program gives each rank one GPU, and needs a core for each. */
    const bool launched = strstr(basename(path), "mpi") || strcmp(basename(path), "srun") == 0;
    self->cpu_count = launched ? self->machine->slot_count : 1;
    if (!launched && json_array_size(self->cards) > 0 && !has_word(self->words, "-g") &&
        !has_word(self->words, "--ngpus")) {
        add_word(self->words, json_string("-g"));
        add_word(self->words, json_sprintf("%zu", json_array_size(self->cards)));
    }
    const json_int_t values[] = {first, last, factor};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        add_word(self->words, json_sprintf("-%c", "bef"[i]));
        add_word(self->words, json_sprintf("%lld", values[i]));
    }
    free(path);
    return true;
}

/* Plans the case as its runs will, so that a mistake shows before the first of them. */
static bool try_case(study_subject *self, const json_t *operands, error *problem)
{
    const size_t count = json_array_size(operands);
    const char **texts = (const char **)allocate(count, sizeof *texts);
    for (size_t i = 0; i < count; i++) {
        texts[i] = json_string_value(json_array_get(operands, i));
    }
    plan trial = plan_empty(self->machine);
    trial.inputs = self->inputs;
    trial.on_cpu = !self->on_gpu;
    trial.cards = self->on_gpu ? self->cards : NULL;
    const bool ok = plan_operands(texts, count, &trial, problem);
    for (size_t i = 0; i < trial.count; i++) {
        self->cpu_count = trial.cases[i].site.threads > self->cpu_count
                              ? trial.cases[i].site.threads
                              : self->cpu_count;
    }
    plan_free(&trial);
    free((void *)texts);
    return ok;
}

static void add_usual_axes(const study_subject *self, const json_t *study, json_t *operands)
{
    const json_t *sizes = json_object_get(study, "sizes");
    if (self->is_collective && !has_word(operands, "size=")) {
        char *list = NULL;
        for (size_t i = 0; i < json_array_size(sizes); i++) {
            append_string(&list, "%s%lld",
                          i ? "," : "size=", json_integer_value(json_array_get(sizes, i)));
        }
        add_word(operands, json_string(list));
        free(list);
    }
    if (self->is_collective && !has_word(operands, "placement=")) {
        /* NCCL cannot do these two in place. */
        const bool apart =
            has_word(operands, "op=all-to-all") || has_word(operands, "op=send-receive");
        add_word(operands,
                 json_string(apart ? "placement=out-of-place" : "placement=out-of-place,in-place"));
    } else if (!self->is_collective && !self->on_gpu && !has_word(operands, "threads=")) {
        add_word(operands, json_string("threads=1"));
    }
}

static void add_flags(study_subject *self, const json_t *operands)
{
    char *own = own_path();
    self->words = json_pack("[os]", json_string_nocheck(own), "run");
    json_array_extend(self->words, (json_t *)operands);
    if (self->on_gpu) {
        add_word(self->words, json_sprintf("--device=%s", self->devices         ? self->devices
                                                          : self->is_collective ? "cuda"
                                                                                : "cuda:0"));
    }
    if (self->cuda_folder) {
        add_word(self->words, json_sprintf("--cuda-libs=%s", self->cuda_folder));
    }
    if (self->uses_ranks) {
        add_word(self->words, json_sprintf("--ranks=%zu", self->cpu_count));
    }
    add_word(self->words, json_string("--format=json"));
    add_word(self->words, json_string("--no-save"));
    free(own);
}

static bool choose_workload(study_subject *self, const json_t *study, error *problem)
{
    json_t *operands = text_words(member_text(study, "subject"));
    const char *name = json_string_value(json_array_get(operands, 0));
    const workload *work = NULL;
    bool ok = (name || FAIL(problem, ERROR_INPUT, "write it as WORKLOAD AXIS=VALUE...")) &&
              find_workload(name, &work, problem);
    if (ok) {
        self->is_collective = work == &collective_workload;
        self->on_gpu = self->devices
                           ? strcasecmp(self->devices, "cpu") != 0
                           : !work->forms[DEVICE_CPU] || (self->is_collective && !self->ranks &&
                                                          json_array_size(self->cards) > 1);
        self->uses_ranks = self->is_collective && !self->on_gpu;
        self->cpu_count = self->uses_ranks ? (size_t)(self->ranks ? self->ranks : USUAL_RANKS) : 1;
        self->title = format_string(
            "%s%s", member_text(study, "subject"),
            self->is_collective ? self->on_gpu ? ", through NCCL" : ", through MPI" : "");
        add_usual_axes(self, study, operands);
        ok = (!self->on_gpu || json_array_size(self->cards) > 0 ||
              FAIL(problem, ERROR_UNSUPPORTED,
                   "it needs a GPU under CUDA; `truepeak info` says why there is none")) &&
             (!self->ranks || (self->uses_ranks && self->ranks > 1) ||
              FAIL(problem, ERROR_INPUT,
                   "--ranks is for a collective on the CPU, and takes 2 or more")) &&
             (work->sharing != SHARING_EXCHANGE || self->is_collective ||
              FAIL(problem, ERROR_INPUT, "a study runs on one host, and %s needs several",
                   work->name)) &&
             (!(has_word(operands, "blocking=") || has_word(operands, "timing=")) ||
              FAIL(problem, ERROR_INPUT,
                   "the plan's settings give blocking and per_iteration; leave them out here")) &&
             try_case(self, operands, problem);
        add_flags(self, operands);
    }
    json_decref(operands);
    return ok || FAIL_WITHIN(problem, "the subject");
}

static void choose_slots(study_subject *self)
{
    const cpu_slot *slots = self->machine->slots;
    const double numa =
        self->on_gpu ? member_figure(json_array_get(self->cards, 0), "numa") : slots[0].numa;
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

bool study_subject_choose(study_subject *self, const json_t *study, error *problem)
{
    self->inputs = json_array();
    self->is_outside = self->is_collective = self->on_gpu =
        member_string(study, "nccl_tests") != NULL;
    const bool ok = self->is_outside ? choose_program(self, study, problem)
                                     : choose_workload(self, study, problem);
    choose_slots(self);
    return ok;
}

void study_subject_free(study_subject *self)
{
    json_decref(self->words);
    json_decref(self->inputs);
    free(self->title);
}

const char *why_setting_is_idle(const study_subject *self, const char *setting)
{
    if (!self->is_collective && strcmp(setting, "blocking") == 0) {
        return "only a collective has ways of waiting";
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

char *describe_stand_in_node(const study_subject *self)
{
    const cpu_slot *local = &self->machine->slots[self->local_slot];
    const cpu_slot *remote = &self->machine->slots[self->remote_slot];
    return local->numa != remote->numa
               ? NULL
               : format_string("There is one NUMA node, so another core, cpu %u, stands in for the "
                               "other node.%s",
                               remote->cpu,
                               self->cpu_count >= self->machine->default_threads
                                   ? " The subject runs on that core too."
                                   : "");
}

/* The first slot, then the others of its node, then any. */
static json_t *cpus_from(const study_subject *self, size_t first)
{
    const cpu_slot *slots = self->machine->slots;
    json_t *cpus = json_pack("[I]", (json_int_t)slots[first].cpu);
    for (int near = 1; near >= 0; near--) {
        for (size_t i = 0; i < self->machine->slot_count && json_array_size(cpus) < self->cpu_count;
             i++) {
            if (i != first && (slots[i].numa == slots[first].numa) == near) {
                json_array_append_new(cpus, json_integer(slots[i].cpu));
            }
        }
    }
    return cpus;
}

static json_t *words_for(const study_subject *self, const json_t *study, const json_t *settings)
{
    const bool each = json_is_true(json_object_get(settings, "per_iteration"));
    const struct {
        const char *theirs, *ours;
        int64_t value;
    } flags[] = {
        {"-w", "--warmup", member_integer(settings, "warmup")},
        {"-n", "--iterations", member_integer(settings, "iterations")},
        {"-N", "--rounds", member_integer(study, "cycles")},
        {"-z", self->is_collective ? "blocking" : NULL, member_integer(settings, "blocking")},
        {each ? "-I" : NULL, NULL, 1}};
    json_t *words = json_copy(self->words);
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if (self->is_outside && flags[i].theirs) {
            add_word(words, json_string(flags[i].theirs));
            add_word(words, json_sprintf("%lld", (long long)flags[i].value));
        } else if (!self->is_outside && flags[i].ours) {
            add_word(words, json_sprintf("%s=%lld", flags[i].ours, (long long)flags[i].value));
        }
    }
    if (self->is_collective && !self->is_outside) {
        add_word(words, json_string(each ? "timing=each" : "timing=total"));
    }
    return words;
}

json_t *study_command(const study_subject *self, const json_t *study, const json_t *settings)
{
    const bool moved = member_is(settings, "cpu", "remote") && !why_setting_is_idle(self, "cpu");
    const size_t first = moved ? self->remote_slot : self->local_slot;
    const size_t other = moved ? self->local_slot : self->remote_slot;
    const size_t noisy = member_is(settings, "noise", "same-core") ? first : other;
    json_t *cpus = cpus_from(self, first);
    json_t *variables = json_object();
    size_t place = 0;
    for (size_t i = 1; i < json_array_size(cpus); i++) {
        place += json_integer_value(json_array_get(cpus, i)) < self->machine->slots[first].cpu;
    }
    json_object_update(variables, json_object_get(settings, "env"));
    if (self->uses_ranks && place > 0) {
        json_object_set_new(variables, FIRST_SHARE_VARIABLE, json_sprintf("%zu", place));
    }
    return json_pack("{so so so so}", "words", words_for(self, study, settings), "cpus", cpus,
                     "env", variables, "noise_cpu",
                     member_is(settings, "noise", "idle")
                         ? json_null()
                         : json_integer(self->machine->slots[noisy].cpu));
}
