#include "commands/study/plan.h"

#include "plan/profile.h"
#include "util/embedded.h"
#include "util/file.h"
#include "util/groups.h"
#include "util/names.h"
#include "util/text.h"
#include "util/units.h"
#include "util/yaml_reader.h"

#include <stdlib.h>
#include <string.h>

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

enum { MOST_CALLS = 1000000000, MOST_REPLICATES = 100, LONGEST_NAME = 40 };

PRIVATE_SCHEMA(study_variant, FIELD(study_variant, name, NULL, 0),
               STRUCT_FIELD(study_variant, settings, NULL, 0, study_settings));

PRIVATE_SCHEMA(study_factor, FIELD(study_factor, name, NULL, 0),
               LIST_FIELD(study_factor, variants, NULL, 0, study_variant));

SCHEMA(study_plan, FIELD(study_plan, subject, NULL, 0), FIELD(study_plan, program, NULL, 0),
       FIELD(study_plan, sizes, NULL, 0),
       STRUCT_FIELD(study_plan, defaults, NULL, 0, study_settings),
       LIST_FIELD(study_plan, factors, NULL, 0, study_factor));

/* These three leave their result as it is where `value` is NULL. */

static bool read_count(reader *self, const node *value, const char *key, int64_t least,
                       int64_t most, int64_t *count, error *problem)
{
    const char *text = NULL;
    return !value ||
           (read_scalar(self, value, key, &text, problem) &&
            (parse_count(text, least, most, count, problem) || FAIL_WITHIN(problem, "%s", key)));
}

static bool read_choice(reader *self, const node *value, const char *key,
                        const char *const *choices, int *index, error *problem)
{
    const char *text = NULL;
    return !value || (read_scalar(self, value, key, &text, problem) &&
                      find_name(key, choices, text, index, problem));
}

static bool read_text(reader *self, const node *value, const char *key, const char **owned,
                      error *problem)
{
    const char *text = NULL;
    const bool ok = !value || read_scalar(self, value, key, &text, problem);
    if (ok && value) {
        replace_string(owned, text);
    }
    return ok;
}

static bool need_map(reader *self, const node *value, const char *what, error *problem)
{
    self->line = value ? value->line : self->line;
    return (value && value->kind == NODE_MAP) || FAIL(problem, ERROR_INPUT, "%s", what);
}

static bool read_variables(reader *self, const node *map, properties *variables, error *problem)
{
    bool ok = !map || need_map(self, map, "write 'env' as {NAME: value}", problem);
    for (size_t i = 0; ok && map && i + 1 < map->count; i += 2) {
        const char *name = map->items[i]->text;
        const char *value = NULL;
        ok = ((*name && !name[strspn(name, ALPHANUMERIC "_")]) ||
              FAIL(problem, ERROR_INPUT, "'%.60s' is not a valid variable name", name)) &&
             read_scalar(self, map->items[i + 1], name, &value, problem);
        if (ok) {
            property_set(variables, name, scalar_text(value));
        }
    }
    return ok;
}

/* An empty value changes nothing. */
static bool read_settings(reader *self, const node *map, study_settings *settings, error *problem)
{
    enum { WARMUP, ITERATIONS, BLOCKING, PER_ITERATION, CPU, NOISE, VARIABLES };
    static const char *const keys[] = {"warmup", "iterations", "blocking", "per_iteration",
                                       "cpu",    "noise",      "env",      NULL};
    const node *found[COUNT_OF(keys)] = {0};
    if (!map || (map->kind == NODE_SCALAR && !*map->text)) {
        return true;
    }
    int cpu = (int)settings->cpu;
    int noise = (int)settings->noise;
    const bool ok =
        need_map(self, map, "write settings as {warmup: 5}", problem) &&
        sort_keys(self, map, keys, found, problem) &&
        read_count(self, found[WARMUP], keys[WARMUP], 0, MOST_CALLS, &settings->warmup, problem) &&
        read_count(self, found[ITERATIONS], keys[ITERATIONS], 1, MOST_CALLS, &settings->iterations,
                   problem) &&
        read_count(self, found[BLOCKING], keys[BLOCKING], 0, 3, &settings->blocking, problem) &&
        (!found[PER_ITERATION] || read_flag(self, found[PER_ITERATION], keys[PER_ITERATION],
                                            &settings->per_iteration, problem)) &&
        read_choice(self, found[CPU], keys[CPU], subject_place_names, &cpu, problem) &&
        read_choice(self, found[NOISE], keys[NOISE], noise_place_names, &noise, problem) &&
        read_variables(self, found[VARIABLES], &settings->variables, problem);
    settings->cpu = (subject_place)cpu;
    settings->noise = (noise_place)noise;
    return ok;
}

/* Adds the name to `taken`. Names become part of file names, in which _ separates them. `marks` are
 * the characters that are allowed besides letters and digits. */
static bool claim_name(const char *name, const char *marks, name_set *taken, error *problem)
{
    size_t length = 0;
    while (name[length] && (strchr(ALPHANUMERIC, name[length]) || strchr(marks, name[length]))) {
        length++;
    }
    const size_t earlier = taken->names.count;
    return ((length > 0 && length <= LONGEST_NAME && !name[length]) ||
            FAIL(problem, ERROR_INPUT,
                 "'%.60s' goes into a file's name: use up to %d letters, digits and '%s'", name,
                 LONGEST_NAME, marks)) &&
           (name_set_add(taken, name) == earlier ||
            FAIL(problem, ERROR_INPUT, "'%s' is given twice", name));
}

static bool read_variants(reader *self, const node *map, const study_settings *defaults,
                          study_factor *factor, error *problem)
{
    name_set names = {0};
    bool ok = need_map(self, map, "a factor needs 'variants:', and under it NAME: {SETTING: VALUE}",
                       problem);
    for (size_t i = 0; ok && i + 1 < map->count; i += 2) {
        study_variant *variant = LIST_ADD(&factor->variants);
        *variant = (study_variant){copy_string(map->items[i]->text),
                                   SCHEMA_COPY(study_settings, defaults)};
        self->line = map->items[i]->line;
        ok = claim_name(variant->name, "-._", &names, problem) &&
             read_settings(self, map->items[i + 1], &variant->settings, problem);
    }
    name_set_free(&names);
    return ok && (factor->variants.count >= 2 ||
                  FAIL(problem, ERROR_INPUT, "a factor needs two variants or more"));
}

static bool read_factor(reader *self, const node *map, study_plan *study, name_set *names,
                        error *problem)
{
    enum { NAME, ORDER, REPLICATES, VARIANTS };
    enum { MIRRORED, LATIN };
    static const char *const keys[] = {"name", "order", "replicates", "variants", NULL};
    static const char *const orders[] = {"mirrored", "latin", NULL};
    const node *found[COUNT_OF(keys)] = {0};
    study_factor *factor = LIST_ADD(&study->factors);
    int order = MIRRORED;
    factor->replicates = 2;
    const bool ok = need_map(self, map, "a factor needs 'name:' and 'variants:'", problem) &&
                    sort_keys(self, map, keys, found, problem) &&
                    (found[NAME] || FAIL(problem, ERROR_INPUT, "a factor needs a 'name:'")) &&
                    read_text(self, found[NAME], keys[NAME], &factor->name, problem) &&
                    claim_name(factor->name, "-.", names, problem) &&
                    read_choice(self, found[ORDER], keys[ORDER], orders, &order, problem) &&
                    read_count(self, found[REPLICATES], keys[REPLICATES], 1, MOST_REPLICATES,
                               &factor->replicates, problem) &&
                    read_variants(self, found[VARIANTS], &study->defaults, factor, problem);
    factor->latin = order == LATIN;
    return ok;
}

static bool read_factors(reader *self, const node *list, study_plan *study, error *problem)
{
    name_set names = {0};
    self->line = list->line;
    SCHEMA_FREE_LIST(study_factor, &study->factors);
    bool ok = (list->kind == NODE_LIST && list->count > 0) ||
              FAIL(problem, ERROR_INPUT, "'factors' needs a list, with a '-' before each");
    for (size_t i = 0; ok && i < list->count; i++) {
        ok = read_factor(self, list->items[i], study, &names, problem);
    }
    name_set_free(&names);
    return ok;
}

static bool read_sizes(reader *self, const node *list, index_list *sizes, error *problem)
{
    const bool is_list = list->kind == NODE_LIST && list->count > 0;
    int64_t previous = 0;
    sizes->count = 0;
    for (size_t i = 0; i < (is_list ? list->count : 1); i++) {
        const char *text = NULL;
        int64_t bytes = 0;
        if (!read_scalar(self, is_list ? list->items[i] : list, "sizes", &text, problem) ||
            !parse_bytes(text, &bytes, problem)) {
            return false;
        }
        if (bytes <= previous) {
            return FAIL(problem, ERROR_INPUT, "each size must be larger than the one before");
        }
        *LIST_ADD(sizes) = (size_t)bytes;
        previous = bytes;
    }
    return true;
}

/* `usual` is the built-in plan's root, for a plan that has no factors of its own. */
static bool read_document(reader *self, const node *root, const node *usual, study_plan *study,
                          error *problem)
{
    enum { FORMAT, SUBJECT, PROGRAM, SIZES, CYCLES, DEFAULT, FACTORS };
    static const char *const keys[] = {"format", "subject", "nccl_tests", "sizes",
                                       "cycles", "default", "factors",    NULL};
    const node *found[COUNT_OF(keys)] = {0};
    return need_map(self, root, "a plan needs keys such as 'subject:' and 'factors:'", problem) &&
           check_format(self, find_value(root, "format"), PLAN_FORMAT, problem) &&
           sort_keys(self, root, keys, found, problem) &&
           read_text(self, found[SUBJECT], keys[SUBJECT], &study->subject, problem) &&
           read_text(self, found[PROGRAM], keys[PROGRAM], &study->program, problem) &&
           (!found[SIZES] || read_sizes(self, found[SIZES], &study->sizes, problem)) &&
           read_count(self, found[CYCLES], keys[CYCLES], 1, MOST_ROUNDS, &study->cycles, problem) &&
           read_settings(self, found[DEFAULT], &study->defaults, problem) &&
           read_factors(self, found[FACTORS] ? found[FACTORS] : find_value(usual, "factors"), study,
                        problem);
}

bool study_plan_load(const char *path, study_plan *study, error *problem)
{
    reader self = {.path = path, .line = 1};
    node_tree usual;
    node_tree own = {0};
    char *text = NULL;
    bool ok = node_tree_parse(embedded_file("plans/default.yaml"), &usual, problem) &&
              read_document(&self, usual.root, usual.root, study, problem) &&
              (!path || file_read_text(path, &text, problem));
    if (ok && path) {
        text_plain_spaces(text);
        self.line = 1;
        ok = (node_tree_parse(text, &own, problem) &&
              (read_document(&self, own.root, usual.root, study, problem) ||
               FAIL_WITHIN(problem, "line %zu", self.line))) ||
             FAIL_WITHIN(problem, "%s", path);
    }
    free(text);
    node_tree_free(&own);
    node_tree_free(&usual);
    return ok;
}
