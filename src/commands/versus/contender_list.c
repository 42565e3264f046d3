#include "commands/versus/contender_list.h"

#include "commands/versus/programs.h"
#include "util/alloc.h"
#include "util/file.h"
#include "util/json.h"
#include "util/names.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>

static const char *const mode_names[] = {
    "dynamic", "static", "static-xla", "static-autotune", "dynamic-wgpu", "dynamic-tch", NULL};

/* A bit for each of those. */
enum { DYNAMIC = 1, STATIC = 2, XLA = 4, AUTOTUNE = 8, WGPU = 16, TCH = 32 };

typedef struct {
    const char *name, *alias;
    const char *modules;  /* of its adapter, in the order of loading; NULL for a crate of hodu's */
    const char *packages; /* for pip */
    unsigned usual_modes, further_modes;
    bool runs_networks;
} framework;

static const framework frameworks[] = {
    {"truepeak", "truepeak", .usual_modes = STATIC, .runs_networks = true},
    {"pytorch", "torch", "with_pytorch", "torch numpy", DYNAMIC | STATIC, AUTOTUNE, true},
    {"jax", "jax", "with_jax", "jax", DYNAMIC | STATIC},
    {"tensorflow", "tf", "with_tensorflow", "tensorflow", DYNAMIC | STATIC | XLA},
    {"onnxruntime", "ort", "onnx_graph with_onnxruntime", "onnxruntime onnx", STATIC, 0, true},
    {"numpy", "numpy", "with_numpy", "numpy", DYNAMIC},
    {"burn", "burn", .usual_modes = DYNAMIC, .further_modes = WGPU | TCH},
    {"candle", "candle", .usual_modes = DYNAMIC},
    {"hodu", "hodu", .usual_modes = DYNAMIC | STATIC, .further_modes = XLA},
};

typedef struct {
    const race_flags *flags;
    bool for_network;
    unsigned modes;  /* 0 for the usual ones */
    json_t *pythons; /* by framework, and under "" for all */
    json_t *copies;  /* how often each name has been entered */
    json_t *entrants;
} entry_list;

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
    char *copy = format_string("%s", list);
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
    return ok || FAIL_WITHIN(problem, "--modes");
}

static bool read_python(const char *given, json_t *pythons, error *problem)
{
    const size_t length = strcspn(given, "=/");
    const bool for_one = given[length] == '=';
    char *name = format_string("%.*s", (int)length, given);
    const framework *which = NULL;
    char *path = NULL;
    const bool ok = (!for_one || find_framework(name, &which, problem)) &&
                    find_python(for_one ? given + length + 1 : given, &path, problem);
    if (ok) {
        json_object_set_new(pythons, which ? which->name : "", json_string_nocheck(path));
    }
    free(path);
    free(name);
    return ok || FAIL_WITHIN(problem, "--python");
}

/* Enters `entrant`, which it takes, once for each mode. A second copy of NAME is NAME#2. */
static void enter(entry_list *self, const char *name, unsigned modes, json_t *entrant)
{
    const json_int_t copy = member_integer(self->copies, name) + 1;
    json_object_set_new(self->copies, name, json_integer(copy));
    json_object_set_new(entrant, "name",
                        copy > 1 ? json_sprintf("%s#%lld", name, copy) : json_string(name));
    for (size_t i = 0; mode_names[i]; i++) {
        if (modes & 1U << i) {
            json_object_set_new(entrant, "mode", json_string(mode_names[i]));
            json_array_append_new(self->entrants, json_copy(entrant));
        }
    }
    json_decref(entrant);
}

static json_t *describe_adapter(const entry_list *self, const framework *which)
{
    json_t *entrant = json_pack("{ss ss ss}", "protocol", "adapter", "modules", which->modules,
                                "packages", which->packages);
    json_t *python = json_object_get(self->pythons, which->name);
    python = python ? python : json_object_get(self->pythons, "");
    if (python) {
        json_object_set_new(entrant, "command", json_pack("[O]", python));
    } else {
        json_object_set_new(entrant, "missing",
                            json_sprintf("there is no python3 on PATH; install it, and then run "
                                         "`python3 -m pip install %s`",
                                         which->packages));
    }
    return entrant;
}

static bool enter_framework(entry_list *self, const framework *which, bool named, error *problem)
{
    const bool is_own = which == frameworks;
    const unsigned offered = which->usual_modes | which->further_modes;
    const unsigned modes = self->modes && !is_own ? self->modes & offered : which->usual_modes;
    const bool unable = self->for_network && !which->runs_networks;
    const bool lacks_checkout = !is_own && !which->modules && !self->flags->hodu;
    if (!named && (unable || lacks_checkout)) {
        return true;
    }
    if (lacks_checkout) {
        return FAIL(problem, ERROR_INPUT, "%s runs from a checkout of hodu; give --hodu DIR",
                    which->name);
    }
    if (named && !modes) {
        return FAIL(problem, ERROR_INPUT, "%s has none of the modes that --modes names",
                    which->name);
    }
    json_t *entrant = which->modules ? describe_adapter(self, which)
                      : is_own       ? json_pack("{ss}", "protocol", "own")
                                     : describe_crate(self->flags->hodu, which->name);
    json_object_set_new(entrant, "required", json_boolean(named || !which->modules));
    if (unable) {
        json_object_set_new(entrant, "missing", json_string("it runs only matmul and mlp here"));
    }
    enter(self, which->name, modes, entrant);
    return true;
}

static bool enter_frameworks(entry_list *self, error *problem)
{
    const race_flags *flags = self->flags;
    bool ok = enter_framework(self, frameworks, true, problem);
    for (size_t i = 1; ok && !flags->frameworks && i < COUNT_OF(frameworks); i++) {
        ok = enter_framework(self, &frameworks[i], false, problem);
    }
    char *copy = flags->frameworks ? format_string("%s", flags->frameworks) : NULL;
    bool own_named = false;
    for (char *rest = copy; ok && rest;) {
        const char *name = text_trim(strsep(&rest, ","));
        const framework *which = frameworks;
        ok = strcmp(name, "none") == 0 || find_framework(name, &which, problem);
        ok = ok &&
             ((which == frameworks && !own_named) || enter_framework(self, which, true, problem));
        own_named = own_named || which == frameworks;
    }
    free(copy);
    return ok || FAIL_WITHIN(problem, "--frameworks");
}

static bool enter_programs(entry_list *self, const json_t *given, const char *protocol,
                           const char *flag, error *problem)
{
    for (size_t i = 0; i < json_array_size(given); i++) {
        json_t *entrant = json_pack("{ss sb}", "protocol", protocol, "required", true);
        char *name = NULL;
        if (!read_named_command(json_string_value(json_array_get(given, i)), &name, entrant,
                                problem)) {
            json_decref(entrant);
            return FAIL_WITHIN(problem, "%s", flag);
        }
        if (self->for_network && strcmp(protocol, "hodu") == 0) {
            json_object_set_new(entrant, "missing",
                                json_string("hodu's protocol has only matmul and mlp"));
        }
        enter(self, name, self->modes ? self->modes : DYNAMIC, entrant);
        free(name);
    }
    return true;
}

/* `wanted` is NAME or NAME:MODE. */
static bool favour(json_t *entrants, const char *wanted, error *problem)
{
    char *choices = NULL;
    bool found = false;
    for (size_t i = 0; !found && i < json_array_size(entrants); i++) {
        json_t *each = json_array_get(entrants, i);
        char *full = format_string("%s:%s", member_text(each, "name"), member_text(each, "mode"));
        found = strcasecmp(wanted, full) == 0 || strcasecmp(wanted, member_text(each, "name")) == 0;
        json_object_set_new(each, "favoured", json_boolean(found));
        append_item(&choices, ", ", full);
        free(full);
    }
    const bool ok =
        found || FAIL(problem, ERROR_INPUT,
                      "--relative-to: '%.60s' is not in the race; it has %.800s", wanted, choices);
    free(choices);
    return ok;
}

bool list_entrants(const race_flags *flags, bool for_network, json_t *entrants, error *problem)
{
    entry_list self = {flags, for_network, 0, json_object(), json_object(), entrants};
    char *usual = usual_python();
    json_object_set_new(self.pythons, "", usual ? json_string_nocheck(usual) : NULL);
    free(usual);
    bool ok = (!flags->modes || read_modes(flags->modes, &self.modes, problem)) &&
              (!flags->hodu || check_checkout(flags->hodu, problem));
    for (size_t i = 0; ok && i < json_array_size(flags->pythons); i++) {
        ok = read_python(json_string_value(json_array_get(flags->pythons, i)), self.pythons,
                         problem);
    }
    ok = ok && enter_frameworks(&self, problem) &&
         enter_programs(&self, flags->adapters, "adapter", "--adapter", problem) &&
         enter_programs(&self, flags->contenders, "hodu", "--contender", problem);
    json_decref(self.copies);
    json_decref(self.pythons);
    return ok && (favour(entrants, flags->relative_to ? flags->relative_to : "pytorch:dynamic",
                         problem) ||
                  !flags->relative_to);
}
