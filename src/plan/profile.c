#include "plan/profile.h"

#include "model/products.h"
#include "plan/axes.h"
#include "util/alloc.h"
#include "util/embedded.h"
#include "util/file.h"
#include "util/names.h"
#include "util/text.h"
#include "util/units.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

enum { MOST_KEYS = 32 };
enum {
    TOP_FORMAT,
    TOP_NAME,
    TOP_ROUNDS,
    TOP_BUDGET,
    TOP_GPU_BUDGET,
    TOP_CASES,
    TOP_PRODUCTS,
    TOP_INCLUDE
};
enum {
    CASE_WORKLOAD,
    CASE_FLOOR,
    CASE_PEAK,
    CASE_REQUIRED,
    CASE_ADVISORY,
    CASE_DEVICE,
    CASE_ROUNDS,
    CASE_SLOW,
    CASE_DURATION,
    CASE_FIRST_AXIS
};

/* The cases of storage have several units, so each is later held to the one that was written. */
static bool read_figure(const workload *work, const char *text, case_rules *rules, double *figure,
                        error *problem)
{
    static const char *const other_units[] = {"IOPS", "files/s", NULL};
    const char *written = "";
    if (work->traits.measures_storage && parse_quantity(text, figure, &written, problem) &&
        *written) {
        const int other = name_index(other_units, written);
        rules->unit = other >= 0 ? other_units[other] : work->unit;
    }
    return read_rate(work->name, rules->unit ? rules->unit : work->unit, text, figure, problem);
}

static bool read_floor(const workload *work, const char *text, case_rules *rules, error *problem)
{
    if (strcasecmp(text, NO_FLOOR) == 0) {
        rules->floor = 0;
        return true;
    }
    return read_share(text, &rules->floor_share) ||
           read_figure(work, text, rules, &rules->floor, problem);
}

static bool read_device(reader *self, const node *value, case_rules *rules, error *problem)
{
    static const char *const names[] = {"all", "cpu", "gpu", NULL};
    const char *text = names[0];
    int index = 0;
    if ((value && !read_scalar(self, value, "device", &text, problem)) ||
        !find_name("device", names, text, &index, problem)) {
        return false;
    }
    rules->scope = (case_scope)index;
    return true;
}

static bool read_rounds(reader *self, const node *value, int64_t *rounds, error *problem)
{
    const char *text = NULL;
    return !value || (read_scalar(self, value, "rounds", &text, problem) &&
                      parse_count(text, 1, MOST_ROUNDS, rounds, problem));
}

static bool read_time(reader *self, const node *value, const char *key, double *seconds,
                      error *problem)
{
    const char *text = NULL;
    return !value ||
           (read_scalar(self, value, key, &text, problem) && parse_seconds(text, seconds, problem));
}

static bool read_rules(reader *self, const workload *work, const node *const *found,
                       case_rules *rules, error *problem)
{
    const char *text = NULL;
    *rules = no_rules();
    rules->usual_floor = !found[CASE_FLOOR];
    return (!found[CASE_PEAK] || (read_scalar(self, found[CASE_PEAK], "peak", &text, problem) &&
                                  read_figure(work, text, rules, &rules->peak, problem))) &&
           (!found[CASE_FLOOR] || (read_scalar(self, found[CASE_FLOOR], "floor", &text, problem) &&
                                   read_floor(work, text, rules, problem))) &&
           read_device(self, found[CASE_DEVICE], rules, problem) &&
           read_rounds(self, found[CASE_ROUNDS], &rules->most_rounds, problem) &&
           read_time(self, found[CASE_DURATION], "duration", &rules->duration_seconds, problem) &&
           read_flag(self, found[CASE_SLOW], "slow", &rules->slow, problem) &&
           read_flag(self, found[CASE_REQUIRED], "required", &rules->required, problem) &&
           read_flag(self, found[CASE_ADVISORY], "advisory", &rules->advisory, problem);
}

static bool read_axis_value(reader *self, const plan *cases, const axis *which, const node *value,
                            scalar_list *list, error *problem)
{
    const char *text = NULL;
    if (!read_scalar(self, value, which->name, &text, problem)) {
        return false;
    }
    const char *comma = strchr(text, ',');
    if (comma && comma > text && isdigit((unsigned char)comma[-1]) &&
        isdigit((unsigned char)comma[1]) && !which->choices && which->kind != AXIS_FILE &&
        which->kind != AXIS_FOLDER && which->kind != AXIS_BLOCK) {
        return FAIL(problem, ERROR_INPUT,
                    "%s: '%.60s' could be one number or a list; write a number with no comma, or a "
                    "list as [A, B]",
                    which->name, text);
    }
    /* A relative path starts at the profile's folder, so that the files can be moved together. */
    const char *slash = strrchr(self->path, '/');
    const bool relative = slash && *text != '/' && axis_names_file(which, text);
    char *placed =
        format_string("%.*s%s", relative ? (int)(slash + 1 - self->path) : 0, self->path, text);
    const size_t earlier = list->count;
    const bool ok = axis_read(which, placed, cases->machine, list, problem);
    axis_list_paths(which, list, earlier, cases->inputs);
    free(placed);
    return ok &&
           (list->count <= MOST_CASES ||
            FAIL(problem, ERROR_INPUT, "'%s' alone makes more than 100,000 cases", which->name));
}

static bool read_axis(reader *self, const plan *cases, const axis *which, const node *value,
                      scalar_list *list, error *problem)
{
    if (value->kind != NODE_LIST || value->count == 0) {
        return read_axis_value(self, cases, which, value, list, problem);
    }
    for (size_t i = 0; i < value->count; i++) {
        if (!read_axis_value(self, cases, which, value->items[i], list, problem)) {
            return false;
        }
    }
    return true;
}

static bool read_case(reader *self, plan *cases, const node *entry, error *problem)
{
    const char *keys[MOST_KEYS] = {"workload", "floor",  "peak", "required", "advisory",
                                   "device",   "rounds", "slow", "duration"};
    const node *found[MOST_KEYS] = {0};
    const node *name = entry->kind == NODE_SCALAR ? entry : find_value(entry, "workload");
    const char *text = NULL;
    const workload *work = NULL;
    self->line = entry->line;
    if (!name) {
        return FAIL(problem, ERROR_INPUT, "a case needs 'workload: NAME'");
    }
    if (!read_scalar(self, name, "workload", &text, problem) ||
        !find_workload(text, &work, problem)) {
        return false;
    }
    for (size_t i = 0; work->axes[i].name; i++) {
        keys[CASE_FIRST_AXIS + i] = work->axes[i].name;
    }
    case_rules rules;
    axis_values values = {0};
    bool ok = sort_keys(self, entry, keys, found, problem) &&
              read_rules(self, work, found, &rules, problem);
    for (size_t i = 0; ok && work->axes[i].name; i++) {
        const node *value = found[CASE_FIRST_AXIS + i];
        ok = !value || read_axis(self, cases, &work->axes[i], value, &values.lists[i], problem);
    }

    if (ok && rules.duration_seconds > 0) {
        rules.timed_entry = ++cases->timed_entries;
    }
    self->line = ok ? entry->line : self->line;
    ok = ok && ((rules.slow && cases->quick) || plan_add(cases, work, &values, rules, problem));
    axis_values_free(&values);
    return ok;
}

static bool read_cases(reader *self, plan *cases, const node *list, error *problem)
{
    self->line = list ? list->line : self->line;
    if (!list || list->kind != NODE_LIST || list->count == 0) {
        return FAIL(problem, ERROR_INPUT,
                    "'cases' needs a list, with a '- workload: NAME' for each case");
    }
    if (list->count > MOST_CASES) {
        return FAIL(problem, ERROR_INPUT, "that makes %zu cases, and the most is 100,000",
                    list->count);
    }
    for (size_t i = 0; i < list->count; i++) {
        if (!read_case(self, cases, list->items[i], problem)) {
            return false;
        }
    }
    return true;
}

/* Only a built-in profile can be included, and none of those includes itself.
 * NOLINTBEGIN(misc-no-recursion) */
static bool read_included(reader *self, plan *cases, const node *value, profile_settings *settings,
                          error *problem)
{
    static const char *const names[] = {"quick", "default", "acceptance", NULL};
    const bool lenient = cases->lenient;
    const char *text = NULL;
    int index = 0;
    const bool ok = read_scalar(self, value, "include", &text, problem) &&
                    find_name("profile to include", names, text, &index, problem) &&
                    profile_load_built_in(names[index], cases, settings, problem);
    cases->lenient = lenient;
    return ok;
}

static bool read_document(reader *self, plan *cases, const node *root, profile_settings *settings,
                          error *problem)
{
    static const char *const keys[] = {"format", "name",     "rounds",  "budget", "gpu_budget",
                                       "cases",  "products", "include", NULL};
    const node *found[COUNT_OF(keys)] = {0};
    if (!root || root->kind != NODE_MAP) {
        return FAIL(problem, ERROR_INPUT, "a profile needs 'cases:', and under it a list");
    }
    if (!check_format(self, find_value(root, "format"), PROFILE_FORMAT, problem) ||
        !sort_keys(self, root, keys, found, problem) ||
        (found[TOP_INCLUDE] &&
         !read_included(self, cases, found[TOP_INCLUDE], settings, problem)) ||
        !read_rounds(self, found[TOP_ROUNDS], &settings->rounds, problem) ||
        !read_time(self, found[TOP_BUDGET], "budget", &settings->budget_seconds, problem) ||
        !read_time(self, found[TOP_GPU_BUDGET], "gpu_budget", &settings->gpu_budget_seconds,
                   problem) ||
        (found[TOP_PRODUCTS] &&
         !products_read(self, found[TOP_PRODUCTS], &cases->catalogue, problem))) {
        return false;
    }
    /* A budget replaces both of an included profile's. */
    if (found[TOP_INCLUDE] && found[TOP_BUDGET] && !found[TOP_GPU_BUDGET]) {
        settings->gpu_budget_seconds = 0;
    }
    settings->only_products = found[TOP_PRODUCTS] && !found[TOP_CASES] && !found[TOP_INCLUDE];
    self->line = root->line;
    return settings->only_products || (found[TOP_INCLUDE] && !found[TOP_CASES]) ||
           read_cases(self, cases, found[TOP_CASES], problem);
}

static bool read_profile(const char *path, const char *text, plan *cases,
                         profile_settings *settings, error *problem)
{
    reader self = {.path = path, .line = 1};
    node_tree tree;
    const bool ok = node_tree_parse(text, &tree, problem) &&
                    (read_document(&self, cases, tree.root, settings, problem) ||
                     FAIL_WITHIN(problem, "line %zu", self.line));
    node_tree_free(&tree);
    return ok || FAIL_WITHIN(problem, "%s", path);
}

static const char *built_in_text(const char *name)
{
    char *file = format_string("profiles/%s.yaml", name);
    const char *text = embedded_file(file);
    free(file);
    return text;
}

bool profile_load_built_in(const char *name, plan *cases, profile_settings *settings,
                           error *problem)
{
    cases->lenient = true;
    char *path = format_string("the built-in %s profile", name);
    const bool ok = read_profile(path, built_in_text(name), cases, settings, problem);
    free(path);
    return ok;
}
/* NOLINTEND(misc-no-recursion) */

bool profile_load(const char *name, plan *cases, profile_settings *settings, error *problem)
{
    struct stat status;
    if (built_in_text(name) && (stat(name, &status) != 0 || S_ISDIR(status.st_mode))) {
        return profile_load_built_in(name, cases, settings, problem);
    }
    char *text = NULL;
    if (!file_read_text(name, &text, problem)) {
        return false;
    }
    text_plain_spaces(text);
    const bool ok = read_profile(name, text, cases, settings, problem);
    free(text);
    return ok;
}
