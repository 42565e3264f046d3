#include "commands/versus/contender_list.h"

#include "commands/versus/programs.h"
#include "util/names.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>

/* For copying and freeing; a contender is never stored. */
SCHEMA(contender, FIELD(contender, name, NULL, 0), FIELD(contender, mode, NULL, 0),
       FIELD(contender, command, NULL, 0), FIELD(contender, missing, NULL, 0),
       FIELD(contender, modules, NULL, 0), FIELD(contender, packages, NULL, 0),
       FIELD(contender, crates, NULL, 0), FIELD(contender, bin, NULL, 0));

static const char *const mode_names[] = {
    "dynamic", "static", "static-xla", "static-autotune", "dynamic-wgpu", "dynamic-tch", NULL};

/* One bit for each of mode_names. */
enum { DYNAMIC = 1, STATIC = 2, XLA = 4, AUTOTUNE = 8, WGPU = 16, TCH = 32 };

const char *const raced_names[] = {"matmul",  "mlp",       "resnet50", "bert",
                                   "decoder", "attention", NULL};

/* One bit for each raced_workload. */
enum {
    PRODUCTS = 1 << RACE_MATMUL | 1 << RACE_MLP,
    NETWORKS = 1 << RACE_RESNET50 | 1 << RACE_BERT,
    DECODER = 1 << RACE_DECODER,
    EVERYTHING = PRODUCTS | NETWORKS | DECODER | 1 << RACE_ATTENTION,
};

typedef struct {
    const char *name, *alias;
    const char *modules;  /* of its adapter; NULL for truepeak and for hodu's crates */
    const char *packages; /* for pip */
    unsigned workloads, usual_modes, further_modes;
    bool caches_in_fp16;
} framework;

static const framework frameworks[] = {
    {"truepeak", "truepeak", .workloads = EVERYTHING, STATIC},
    {"pytorch", "torch", "llama_shape torch_decoder with_pytorch", "torch numpy", EVERYTHING,
     DYNAMIC | STATIC, AUTOTUNE},
    {"jax", "jax", "with_jax", "jax", PRODUCTS, DYNAMIC | STATIC},
    {"tensorflow", "tf", "with_tensorflow", "tensorflow", PRODUCTS, DYNAMIC | STATIC | XLA},
    {"onnxruntime", "ort", "onnx_graph with_onnxruntime", "onnxruntime onnx", PRODUCTS | NETWORKS,
     STATIC},
    {"numpy", "numpy", "with_numpy", "numpy", PRODUCTS, DYNAMIC},
    {"llama.cpp", "llamacpp", "llama_shape gguf_model llama_build with_llama_cpp",
     "llama-cpp-python gguf", DECODER, STATIC, .caches_in_fp16 = true},
    {"burn", "burn", .workloads = PRODUCTS, DYNAMIC, WGPU | TCH},
    {"candle", "candle", .workloads = PRODUCTS, DYNAMIC},
    {"hodu", "hodu", .workloads = PRODUCTS, DYNAMIC | STATIC, XLA},
};

typedef struct {
    const versus_flags *flags;
    contender_list *contenders;
    char *pythons[COUNT_OF(frameworks)]; /* from --python NAME=PATH */
    char *python;                        /* for the other frameworks, or NULL */
    index_groups copies;                 /* by name: a member for each time that it was added */
    unsigned modes;                      /* 0 for the usual ones */
    unsigned workload;                   /* its bit */
} selection;

static bool find_framework(const char *name, const framework **found, error *problem)
{
    const char *names[COUNT_OF(frameworks) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(frameworks); i++) {
        names[i] = frameworks[i].name;
        name = strcasecmp(name, frameworks[i].alias) == 0 ? names[i] : name;
    }
    int index = 0;
    if (!find_name("framework", names, name, &index, problem)) {
        return false;
    }
    *found = &frameworks[index];
    return true;
}

static bool read_modes(const char *list, unsigned *modes, error *problem)
{
    char *copy = copy_string(list);
    bool ok = true;
    for (char *rest = copy; ok && rest;) {
        const char *name = text_trim(strsep(&rest, ","));
        int index = -1;
        for (int i = 0; mode_names[i]; i++) {
            const char *dash = strchr(mode_names[i], '-');
            index = dash && strcasecmp(dash + 1, name) == 0 ? i : index;
        }
        ok = index >= 0 || find_name("mode", mode_names, name, &index, problem);
        *modes |= ok ? 1U << index : 0;
    }
    free(copy);
    return ok;
}

static bool read_python(const char *given, selection *self, error *problem)
{
    const size_t length = strcspn(given, "=/");
    const bool for_one = given[length] == '=';
    char *name = format_string("%.*s", (int)length, given);
    const framework *which = NULL;
    char *path = NULL;
    const bool ok = (!for_one || find_framework(name, &which, problem)) &&
                    find_python(for_one ? given + length + 1 : given, &path, problem);
    if (ok) {
        char **place = which ? &self->pythons[which - frameworks] : &self->python;
        free(*place);
        *place = path;
    }
    free(name);
    return ok || FAIL_WITHIN(problem, "--python");
}

/* Adds a copy of `model` for each mode, and frees it. The second NAME is called NAME#2. */
static void add_modes(selection *self, unsigned modes, contender *model)
{
    groups_add(&self->copies, model->name, 0);
    const size_t copy = groups_find(&self->copies, model->name)->members.count;
    char *name = copy > 1 ? format_string("%s#%zu", model->name, copy) : copy_string(model->name);
    replace_string(&model->name, name);
    for (size_t i = 0; mode_names[i]; i++) {
        if (modes & 1U << i) {
            replace_string(&model->mode, mode_names[i]);
            schema_copy(&contender_schema, LIST_ADD(self->contenders), model);
        }
    }
    free(name);
    SCHEMA_FREE(contender, model);
}

static void describe_adapter(const selection *self, const framework *which, contender *into)
{
    const char *named = self->pythons[which - frameworks];
    into->protocol = PROTOCOL_ADAPTER;
    into->caches_in_fp16 = which->caches_in_fp16;
    into->modules = copy_string(which->modules);
    into->packages = copy_string(which->packages);
    if (named || self->python) {
        string_list_add(&into->command, named ? named : self->python);
    } else {
        into->missing = format_string("there is no python3 on PATH; install it, and then run "
                                      "`python3 -m pip install %s`",
                                      which->packages);
    }
}

/* The caller frees it. */
static char *say_what_it_runs(const framework *which)
{
    string_list names = {0};
    for (size_t i = 0; raced_names[i]; i++) {
        if (which->workloads & 1U << i) {
            string_list_add(&names, raced_names[i]);
        }
    }
    char *listed = string_list_join(&names, ", ");
    char *sentence = format_string("it runs only these here: %s", listed);
    free(listed);
    string_list_free(&names);
    return sentence;
}

/* `own_mode` is the bit of the mode in NAME:MODE, or 0. */
static bool add_framework(selection *self, const framework *which, bool named, unsigned own_mode,
                          error *problem)
{
    const bool is_own = which == frameworks;
    const unsigned offered = which->usual_modes | which->further_modes;
    const unsigned wanted = own_mode ? own_mode : self->modes;
    const unsigned modes = wanted && !is_own ? wanted & offered : which->usual_modes;
    const bool unable = !(which->workloads & self->workload);
    const bool lacks_checkout = !is_own && !which->modules && !self->flags->hodu;
    if (!named && (unable || lacks_checkout)) {
        return true;
    }
    if (lacks_checkout) {
        return FAIL(problem, ERROR_INPUT, "%s runs from a checkout of hodu; give --hodu DIR",
                    which->name);
    }
    if (named && !modes) {
        return FAIL(problem, ERROR_INPUT, "%s has none of the modes that %s names", which->name,
                    own_mode ? "its entry" : "--modes");
    }
    contender model = {.name = copy_string(which->name), .required = named || !which->modules};
    if (which->modules) {
        describe_adapter(self, which, &model);
    } else if (!is_own) {
        describe_crate(self->flags->hodu, which->name, &model);
    }
    if (unable) {
        free((void *)model.missing);
        model.missing = say_what_it_runs(which);
    }
    add_modes(self, modes, &model);
    return true;
}

static bool add_frameworks(selection *self, error *problem)
{
    const versus_flags *flags = self->flags;
    bool ok = add_framework(self, frameworks, true, 0, problem);
    for (size_t i = 1; ok && !flags->frameworks && i < COUNT_OF(frameworks); i++) {
        ok = add_framework(self, &frameworks[i], false, 0, problem);
    }
    char *copy = copy_string(flags->frameworks);
    bool own_named = false;
    for (char *rest = copy; ok && rest;) {
        char *mode_name = strsep(&rest, ",");
        const char *name = text_trim(strsep(&mode_name, ":"));
        const framework *which = frameworks;
        unsigned mode = 0;
        ok = (strcmp(name, "none") == 0 || find_framework(name, &which, problem)) &&
             (!mode_name || read_modes(mode_name, &mode, problem));
        ok = ok && ((which == frameworks && !own_named) ||
                    add_framework(self, which, true, mode, problem));
        own_named = own_named || which == frameworks;
    }
    free(copy);
    return ok || FAIL_WITHIN(problem, "--frameworks");
}

static bool add_programs(selection *self, const string_list *given, contender_protocol protocol,
                         const char *flag, error *problem)
{
    FOR_EACH (text, given) {
        contender model = {.protocol = protocol, .required = true};
        if (!read_named_command(*text, &model, problem)) {
            SCHEMA_FREE(contender, &model);
            return FAIL_WITHIN(problem, "%s", flag);
        }
        if (!(self->workload & PRODUCTS) && protocol == PROTOCOL_HODU) {
            model.missing = copy_string("hodu's protocol has only matmul and mlp");
        }
        add_modes(self, self->modes ? self->modes : DYNAMIC, &model);
    }
    return true;
}

/* Marks the first contender that matches `wanted`, which is NAME or NAME:MODE. */
static bool choose_baseline(contender_list *contenders, const char *wanted, error *problem)
{
    string_list labels = {0};
    bool found = false;
    for (size_t i = 0; !found && i < contenders->count; i++) {
        contender *each = &contenders->items[i];
        char *label = format_string("%s:%s", each->name, each->mode);
        found = strcasecmp(wanted, label) == 0 || strcasecmp(wanted, each->name) == 0;
        each->favoured = found;
        *LIST_ADD(&labels) = label;
    }
    char *choices = string_list_join(&labels, ", ");
    const bool ok =
        found || FAIL(problem, ERROR_INPUT,
                      "--relative-to: '%.60s' is not a contender; the contenders are %.800s",
                      wanted, choices);
    free(choices);
    string_list_free(&labels);
    return ok;
}

bool list_contenders(const versus_flags *flags, raced_workload work, contender_list *contenders,
                     error *problem)
{
    selection self = {flags, contenders, .python = usual_python(), .workload = 1U << work};
    bool ok = (!flags->modes || read_modes(flags->modes, &self.modes, problem) ||
               FAIL_WITHIN(problem, "--modes")) &&
              (!flags->hodu || check_checkout(flags->hodu, problem));
    FOR_EACH (given, &flags->pythons) {
        ok = ok && read_python(*given, &self, problem);
    }
    ok = ok && add_frameworks(&self, problem) &&
         add_programs(&self, &flags->adapters, PROTOCOL_ADAPTER, "--adapter", problem) &&
         add_programs(&self, &flags->contenders, PROTOCOL_HODU, "--contender", problem);
    groups_free(&self.copies);
    free(self.python);
    for (size_t i = 0; i < COUNT_OF(self.pythons); i++) {
        free(self.pythons[i]);
    }
    const char *baseline = flags->relative_to ? flags->relative_to : "pytorch:dynamic";
    return ok && (choose_baseline(contenders, baseline, problem) || !flags->relative_to);
}
