#include "model/products.h"

#include "util/alloc.h"
#include "util/embedded.h"
#include "util/json.h"
#include "util/names.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char *const figure_keys[] = {"source", "fp64",   "fp64-vector", "fp32",
                                          "tf32",   "fp16",   "bf16",        "fp8",
                                          "int8",   "memory", "nvlink",      NULL};
enum { FIGURE_SOURCE, FIRST_FIGURE, FIRST_BANDWIDTH = 9 };

static const char *const product_keys[] = {"name",    "aliases", "memory", "pcie",     "lanes",
                                           "nvlinks", "peaks",   "floors", "warnings", NULL};
enum { NAME, ALIASES, MEMORY, PCIE, LANES, NVLINKS, PEAKS, FLOORS, WARNINGS };

enum { NEWEST_PCIE = 7, NEWEST_COMMON_PCIE = 5, USUAL_LANES = 16 };

static bool set_peak(const reader *self, json_t *product, size_t figure, const char *text,
                     const char *source, error *problem)
{
    double value = 0;
    return read_rate(figure_keys[figure], figure < FIRST_BANDWIDTH ? "GFLOP/s" : "GB/s", text,
                     &value, problem) &&
           json_object_set_new(json_object_get(product, "peaks"), figure_keys[figure],
                               json_pack("{sf so sb}", "value", value, "source", json_text(source),
                                         "built_in", !self->path)) == 0;
}

static bool set_floor(json_t *product, const char *key, const char *text, const char *source,
                      bool advisory, error *problem)
{
    json_t *floors = json_object_get(product, "floors");
    double share = 0;
    if (strcasecmp(text, "none") == 0) {
        json_object_del(floors, key);
        return true;
    }
    if (!read_share(text, &share)) {
        return FAIL(problem, ERROR_INPUT,
                    "%s: a product's floor is in %% of its peak, or none, not '%.60s'", key, text);
    }
    json_object_set_new(
        floors, key,
        json_pack("{sf so sb}", "share", share, "source", json_text(source), "advisory", advisory));
    return json_object_get(json_object_get(product, "peaks"), key) ||
           FAIL(problem, ERROR_INPUT, "the floor for %s needs a peak for it, under 'peaks'", key);
}

static bool read_figures(reader *self, const node *map, int section, json_t *product,
                         error *problem)
{
    const node *found[COUNT_OF(figure_keys)] = {0};
    const char *source = "the profile";
    if (!map) {
        return true;
    }
    self->line = map->line;
    bool ok = (map->kind == NODE_MAP ||
               FAIL(problem, ERROR_INPUT, "'%s' needs lines under it, such as 'bf16: ...'",
                    product_keys[section])) &&
              sort_keys(self, map, figure_keys, found, problem) &&
              (!found[FIGURE_SOURCE] ||
               read_scalar(self, found[FIGURE_SOURCE], "source", &source, problem));
    for (size_t i = FIRST_FIGURE; ok && figure_keys[i]; i++) {
        const char *text = NULL;
        ok = !found[i] || (read_scalar(self, found[i], figure_keys[i], &text, problem) &&
                           (section == PEAKS ? set_peak(self, product, i, text, source, problem)
                                             : set_floor(product, figure_keys[i], text, source,
                                                         section == WARNINGS, problem)));
    }
    return ok;
}

static bool read_integer(reader *self, const node *const *found, int which, int64_t most,
                         json_t *product, error *problem)
{
    const char *key = product_keys[which];
    const char *text = NULL;
    int64_t value = 0;
    if (!found[which]) {
        return true;
    }
    if (!read_scalar(self, found[which], key, &text, problem)) {
        return false;
    }
    const bool ok = which == MEMORY ? parse_bytes(text, &value, problem)
                                    : (which == PCIE && strcasecmp(text, "none") == 0) ||
                                          parse_count(text, 1, most, &value, problem);
    json_object_set_new(product, which == MEMORY ? "memory_bytes" : key, json_integer(value));
    return ok || FAIL_WITHIN(problem, "%s", key);
}

static bool read_aliases(reader *self, const node *value, json_t *product, error *problem)
{
    const size_t count = value && value->kind == NODE_LIST ? value->count : value != NULL;
    for (size_t i = 0; i < count; i++) {
        const char *text = NULL;
        if (!read_scalar(self, value->kind == NODE_LIST ? value->items[i] : value, "aliases", &text,
                         problem)) {
            return false;
        }
        json_array_append_new(json_object_get(product, "aliases"), json_text(text));
    }
    return true;
}

static json_t *find_by_name(const json_t *catalogue, const char *name)
{
    const json_t *products = json_object_get(catalogue, "products");
    for (size_t i = 0; i < json_array_size(products); i++) {
        if (strcasecmp(member_text(json_array_get(products, i), "name"), name) == 0) {
            return json_array_get(products, i);
        }
    }
    return NULL;
}

static bool read_product(reader *self, const node *entry, json_t *catalogue, error *problem)
{
    const node *found[COUNT_OF(product_keys)] = {0};
    const char *name = NULL;
    self->line = entry->line;
    if (!find_value(entry, "name")) {
        return FAIL(problem, ERROR_INPUT, "a product needs 'name:', as `truepeak info` shows it");
    }
    if (!sort_keys(self, entry, product_keys, found, problem) ||
        !read_scalar(self, found[NAME], "name", &name, problem)) {
        return false;
    }
    json_t *product = find_by_name(catalogue, name);
    if (!product) {
        product =
            json_pack("{so s[] s{} s{}}", "name", json_text(name), "aliases", "peaks", "floors");
        /* In front, so that a user's alias wins over a built-in one. */
        json_array_insert_new(json_object_get(catalogue, "products"), 0, product);
    }
    return read_aliases(self, found[ALIASES], product, problem) &&
           read_integer(self, found, MEMORY, 0, product, problem) &&
           read_integer(self, found, PCIE, NEWEST_PCIE, product, problem) &&
           read_integer(self, found, LANES, 32, product, problem) &&
           read_integer(self, found, NVLINKS, 64, product, problem) &&
           read_figures(self, found[PEAKS], PEAKS, product, problem) &&
           read_figures(self, found[FLOORS], FLOORS, product, problem) &&
           read_figures(self, found[WARNINGS], WARNINGS, product, problem);
}

bool products_read(reader *self, const node *list, json_t *catalogue, error *problem)
{
    enum { MOST_PRODUCTS = 1000 };
    self->line = list->line;
    bool ok = (list->kind == NODE_LIST && list->count <= MOST_PRODUCTS) ||
              FAIL(problem, ERROR_INPUT,
                   "'products' needs a list, with a '- name: NAME' for each of up to 1000");
    for (size_t i = 0; ok && i < list->count; i++) {
        ok = read_product(self, list->items[i], catalogue, problem);
    }
    return ok;
}

/* A test reads the file as a profile's products, where an error would show. */
json_t *products_built_in(void)
{
    json_t *catalogue = json_pack("{s[] s{}}", "products", "pcie");
    node_tree tree;
    error ignored;
    if (node_tree_parse(embedded_file("products.yaml"), &tree, &ignored)) {
        const node *pcie = find_value(tree.root, "pcie");
        products_read(&(reader){0}, find_value(tree.root, "products"), catalogue, &ignored);
        for (size_t i = 0; i < pcie->count; i += 2) {
            double share = 0;
            if (read_share(pcie->items[i + 1]->text, &share)) {
                json_object_set_new(json_object_get(catalogue, "pcie"), pcie->items[i]->text,
                                    json_pack("{sf ss}", "share", share, "source",
                                              find_value(pcie, "source")->text));
            }
        }
    }
    node_tree_free(&tree);
    return catalogue;
}

static bool find_named(const json_t *catalogue, const char *as, json_t **product, error *problem)
{
    const json_t *products = json_object_get(catalogue, "products");
    const char **names = NULL;
    size_t count = 0;
    *product = find_by_name(catalogue, as);
    for (size_t i = 0; !*product && i < json_array_size(products); i++) {
        json_t *each = json_array_get(products, i);
        const json_t *aliases = json_object_get(each, "aliases");
        for (size_t j = 0; j < json_array_size(aliases); j++) {
            const char *alias = json_string_value(json_array_get(aliases, j));
            *product = strcasecmp(alias, as) == 0 ? each : *product;
            names = (const char **)grow((void *)names, count, sizeof *names);
            names[count++] = alias;
        }
    }
    names = (const char **)grow((void *)names, count, sizeof *names);
    int index = 0;
    const bool found = *product || find_name("product", names, as, &index, problem);
    free((void *)names);
    return found || FAIL_WITHIN(problem, "--as");
}

/* ECC and the driver keep up to a tenth of the memory that a card is sold with. */
static json_t *match(const json_t *catalogue, const json_t *card)
{
    json_t *product = find_by_name(catalogue, member_text(card, "name"));
    const double share =
        member_figure(card, "memory_bytes") / member_figure(product, "memory_bytes");
    return share < 0.85 || share > 1.12 || json_is_true(json_object_get(card, "mig")) ? NULL
                                                                                      : product;
}

static json_t *expected_pcie(const json_t *card, const json_t *product)
{
    const bool listed = json_object_get(product, "pcie") != NULL;
    int64_t generation =
        member_integer(listed ? product : card, listed ? "pcie" : "pcie_generation");
    int64_t lanes = listed ? USUAL_LANES : member_integer(card, "pcie_width");
    lanes = json_object_get(product, "lanes") ? member_integer(product, "lanes") : lanes;
    /* Cards of a later generation are sold in hosts that do not have it yet. */
    if (generation > NEWEST_COMMON_PCIE && member_integer(card, "slot_generation") < generation) {
        generation = NEWEST_COMMON_PCIE;
    }
    /* A superchip's host link is not PCIe, though NVML shows one of a single lane. */
    if (generation < 1 || lanes < 4 || json_is_true(json_object_get(card, "mig"))) {
        return json_null();
    }
    return json_pack("{sI sI}", "generation", (json_int_t)generation, "lanes", (json_int_t)lanes);
}

bool products_identify(const json_t *catalogue, const char *as, json_t *cards, error *problem)
{
    json_t *named = NULL;
    if (as && !find_named(catalogue, as, &named, problem)) {
        return false;
    }
    for (size_t i = 0; i < json_array_size(cards); i++) {
        json_t *card = json_array_get(cards, i);
        json_t *product = named ? named : match(catalogue, card);
        json_object_set(card, "product", product ? product : json_null());
        json_object_set_new(card, "expected_pcie", expected_pcie(card, product));
    }
    return true;
}
