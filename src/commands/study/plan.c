#include "commands/study/plan.h"

#include "plan/profile.h"
#include "util/alloc.h"
#include "util/embedded.h"
#include "util/file.h"
#include "util/json.h"
#include "util/names.h"
#include "util/text.h"
#include "util/units.h"
#include "util/yaml_reader.h"

#include <stdlib.h>
#include <string.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

enum { MOST_CALLS = 1000000000, MOST_REPLICATES = 100, LONGEST_NAME = 40 };

static bool read_count(reader *self, const node *value, const char *key, int64_t least,
                       int64_t most, json_t *into, error *problem)
{
    const char *text = NULL;
    int64_t count = 0;
    return !value ||
           (read_scalar(self, value, key, &text, problem) &&
            (parse_count(text, least, most, &count, problem) || FAIL_WITHIN(problem, "%s", key)) &&
            json_object_set_new(into, key, json_integer(count)) == 0);
}

/* Without `choices`, any text will do. */
static bool read_word(reader *self, const node *value, const char *key, const char *const *choices,
                      json_t *into, error *problem)
{
    const char *text = NULL;
    int index = 0;
    return !value ||
           (read_scalar(self, value, key, &text, problem) &&
            (!choices || find_name(key, choices, text, &index, problem)) &&
            json_object_set_new(into, key, json_text(choices ? choices[index] : text)) == 0);
}

static bool need_map(reader *self, const node *value, const char *what, error *problem)
{
    self->line = value ? value->line : self->line;
    return (value && value->kind == NODE_MAP) || FAIL(problem, ERROR_INPUT, "%s", what);
}

static bool read_variables(reader *self, const node *map, json_t *settings, error *problem)
{
    json_t *variables = json_object();
    json_object_update(variables, json_object_get(settings, "env"));
    json_object_set_new(settings, "env", variables);
    bool ok = !map || need_map(self, map, "write 'env' as {NAME: value}", problem);
    for (size_t i = 0; ok && map && i + 1 < map->count; i += 2) {
        const char *name = map->items[i]->text;
        ok = (*name && !name[strspn(name, LETTERS "_")]) ||
             FAIL(problem, ERROR_INPUT, "'%.60s' is no name for a variable", name);
        ok = ok && read_word(self, map->items[i + 1], name, NULL, variables, problem);
    }
    return ok;
}

/* An empty value changes nothing. */
static bool read_settings(reader *self, const node *map, json_t *settings, error *problem)
{
    enum { WARMUP, ITERATIONS, BLOCKING, PER_ITERATION, CPU, NOISE, VARIABLES };
    static const char *const keys[] = {"warmup", "iterations", "blocking", "per_iteration",
                                       "cpu",    "noise",      "env",      NULL};
    static const char *const cpus[] = {"local", "remote", NULL};
    static const char *const noises[] = {"idle", "same-core", "other-node", NULL};
    const node *found[COUNT_OF(keys)] = {0};
    bool timed = false;
    if (!map || (map->kind == NODE_SCALAR && !*map->text)) {
        return true;
    }
    return need_map(self, map, "write settings as {warmup: 5}", problem) &&
           sort_keys(self, map, keys, found, problem) &&
           read_count(self, found[WARMUP], keys[WARMUP], 0, MOST_CALLS, settings, problem) &&
           read_count(self, found[ITERATIONS], keys[ITERATIONS], 1, MOST_CALLS, settings,
                      problem) &&
           read_count(self, found[BLOCKING], keys[BLOCKING], 0, 3, settings, problem) &&
           read_flag(self, found[PER_ITERATION], keys[PER_ITERATION], &timed, problem) &&
           (!found[PER_ITERATION] ||
            json_object_set_new(settings, keys[PER_ITERATION], json_boolean(timed)) == 0) &&
           read_word(self, found[CPU], keys[CPU], cpus, settings, problem) &&
           read_word(self, found[NOISE], keys[NOISE], noises, settings, problem) &&
           read_variables(self, found[VARIABLES], settings, problem);
}

/* Names become those of files, in which _ divides them. */
static bool check_name(const char *name, const char *marks, const json_t *taken, error *problem)
{
    size_t length = 0;
    while (name[length] && (strchr(LETTERS, name[length]) || strchr(marks, name[length]))) {
        length++;
    }
    return ((length > 0 && length <= LONGEST_NAME && !name[length]) ||
            FAIL(problem, ERROR_INPUT,
                 "'%.60s' goes into a file's name: use up to %d letters, digits and '%s'", name,
                 LONGEST_NAME, marks)) &&
           (!json_object_get(taken, name) ||
            FAIL(problem, ERROR_INPUT, "'%s' is given twice", name));
}

static bool read_variants(reader *self, const node *map, const json_t *usual, json_t *variants,
                          error *problem)
{
    bool ok = need_map(self, map, "a factor needs 'variants:', and under it NAME: {SETTING: VALUE}",
                       problem);
    for (size_t i = 0; ok && i + 1 < map->count; i += 2) {
        json_t *settings = json_copy((json_t *)usual);
        self->line = map->items[i]->line;
        ok = check_name(map->items[i]->text, "-._", variants, problem) &&
             read_settings(self, map->items[i + 1], settings, problem);
        json_object_set_new(variants, map->items[i]->text, settings);
    }
    return ok && (json_object_size(variants) >= 2 ||
                  FAIL(problem, ERROR_INPUT, "a factor needs two variants or more"));
}

static bool read_factor(reader *self, const node *map, json_t *study, json_t *by_name,
                        error *problem)
{
    enum { NAME, ORDER, REPLICATES, VARIANTS };
    static const char *const keys[] = {"name", "order", "replicates", "variants", NULL};
    static const char *const orders[] = {"mirrored", "latin", NULL};
    const node *found[COUNT_OF(keys)] = {0};
    json_t *factor = json_pack("{ss si s{}}", "order", orders[0], "replicates", 2, "variants");
    const bool ok = need_map(self, map, "a factor needs 'name:' and 'variants:'", problem) &&
                    sort_keys(self, map, keys, found, problem) &&
                    (found[NAME] || FAIL(problem, ERROR_INPUT, "a factor needs a 'name:'")) &&
                    read_word(self, found[NAME], keys[NAME], NULL, factor, problem) &&
                    check_name(member_text(factor, "name"), "-.", by_name, problem) &&
                    read_word(self, found[ORDER], keys[ORDER], orders, factor, problem) &&
                    read_count(self, found[REPLICATES], keys[REPLICATES], 1, MOST_REPLICATES,
                               factor, problem) &&
                    read_variants(self, found[VARIANTS], json_object_get(study, "default"),
                                  json_object_get(factor, "variants"), problem);
    json_object_set_new(by_name, member_text(factor, "name"), factor);
    return ok;
}

static bool read_factors(reader *self, const node *list, json_t *study, error *problem)
{
    json_t *by_name = json_object();
    self->line = list->line;
    bool ok = (list->kind == NODE_LIST && list->count > 0) ||
              FAIL(problem, ERROR_INPUT, "'factors' needs a list, with a '-' before each");
    for (size_t i = 0; ok && i < list->count; i++) {
        ok = read_factor(self, list->items[i], study, by_name, problem);
    }
    json_object_set_new(study, "factors", json_values(by_name));
    json_decref(by_name);
    return ok;
}

static bool read_sizes(reader *self, const node *list, json_t *study, error *problem)
{
    json_t *sizes = json_array();
    json_object_set_new(study, "sizes", sizes);
    const size_t count = list->kind == NODE_LIST && list->count > 0 ? list->count : 1;
    for (size_t i = 0; i < count; i++) {
        const char *text = NULL;
        int64_t bytes = 0;
        if (!read_scalar(self, list->kind == NODE_LIST && list->count > 0 ? list->items[i] : list,
                         "sizes", &text, problem) ||
            !parse_bytes(text, &bytes, problem)) {
            return false;
        }
        if (bytes <= json_integer_value(json_array_get(sizes, i - 1))) {
            return FAIL(problem, ERROR_INPUT, "each size must be larger than the one before");
        }
        json_array_append_new(sizes, json_integer(bytes));
    }
    return true;
}

/* `usual` is the built-in plan's root, for a plan that has no factors of its own. */
static bool read_document(reader *self, const node *root, const node *usual, json_t *study,
                          error *problem)
{
    enum { FORMAT, SUBJECT, PROGRAM, SIZES, CYCLES, DEFAULT, FACTORS };
    static const char *const keys[] = {"format", "subject", "nccl_tests", "sizes",
                                       "cycles", "default", "factors",    NULL};
    const node *found[COUNT_OF(keys)] = {0};
    return need_map(self, root, "a plan needs keys such as 'subject:' and 'factors:'", problem) &&
           check_format(self, find_value(root, "format"), PLAN_FORMAT, problem) &&
           sort_keys(self, root, keys, found, problem) &&
           read_word(self, found[SUBJECT], keys[SUBJECT], NULL, study, problem) &&
           read_word(self, found[PROGRAM], keys[PROGRAM], NULL, study, problem) &&
           (!found[SIZES] || read_sizes(self, found[SIZES], study, problem)) &&
           read_count(self, found[CYCLES], keys[CYCLES], 1, MOST_ROUNDS, study, problem) &&
           read_settings(self, found[DEFAULT], json_object_get(study, "default"), problem) &&
           read_factors(self, found[FACTORS] ? found[FACTORS] : find_value(usual, "factors"), study,
                        problem);
}

bool study_plan_load(const char *path, json_t **study, error *problem)
{
    reader self = {.path = path, .line = 1};
    node_tree usual;
    node_tree own = {0};
    char *text = NULL;
    *study = json_pack("{s{}}", "default");
    bool ok = node_tree_parse(embedded_file("plans/default.yaml"), &usual, problem) &&
              read_document(&self, usual.root, usual.root, *study, problem) &&
              (!path || file_read_text(path, &text, problem));
    if (ok && path) {
        text_plain_spaces(text);
        self.line = 1;
        ok = (node_tree_parse(text, &own, problem) &&
              (read_document(&self, own.root, usual.root, *study, problem) ||
               FAIL_WITHIN(problem, "line %zu", self.line))) ||
             FAIL_WITHIN(problem, "%s", path);
    }
    free(text);
    node_tree_free(&own);
    node_tree_free(&usual);
    return ok;
}
