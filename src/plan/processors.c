#include "plan/processors.h"

#include "util/alloc.h"
#include "util/embedded.h"
#include "util/yaml_reader.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double usual_clock_floor = 0.75;

static const char *text_at(const node *map, const char *key)
{
    const node *value = map ? find_value(map, key) : NULL;
    return value ? value->text : NULL;
}

static double number_at(const node *map, const char *key)
{
    const char *text = text_at(map, key);
    return text ? strtod(text, NULL) : NAN;
}

/* An item is a number, or a range such as 48-63. */
static bool lists_model(const node *models, long model)
{
    for (size_t i = 0; i < models->count; i++) {
        char *rest = NULL;
        const long first = strtol(models->items[i]->text, &rest, 0);
        if (model >= first && model <= (*rest == '-' ? strtol(rest + 1, NULL, 0) : first)) {
            return true;
        }
    }
    return false;
}

static bool fits(const node *row, const cpu_identity *identity)
{
    const node *named = find_value(row, "named");
    bool has_name = !named;
    for (size_t i = 0; named && i < named->count; i++) {
        has_name = has_name || strstr(identity->name, named->items[i]->text);
    }
    return has_name && strcmp(text_at(row, "vendor"), identity->vendor) == 0 &&
           number_at(row, "family") == (double)identity->family &&
           lists_model(find_value(row, "models"), identity->model);
}

/* Errors in the table are ignored here; a test reads every row. */
processor processor_find(const cpu_identity *identity)
{
    processor found = {allocate(1, sizeof(node_tree))};
    error ignored;
    node_tree_parse(embedded_file("processors.yaml"), found.table, &ignored);
    const node *rows = find_value(found.table->root, "processors");
    const node *row = NULL;
    for (size_t i = 0; !row && i < rows->count; i++) {
        row = fits(rows->items[i], identity) ? rows->items[i] : NULL;
    }
    const double floor_percent = number_at(row, "clock_floor");
    found.core_names[0] = text_at(row, "core");
    found.core_names[1] =
        text_at(row, text_at(row, "efficiency_core") ? "efficiency_core" : "core");
    found.channels = number_at(row, "channels");
    found.nominal_mhz =
        isnan(identity->nominal_mhz) ? number_at(row, "least_mhz") : identity->nominal_mhz;
    found.clock_floor = isnan(floor_percent) ? usual_clock_floor : floor_percent / 100;
    return found;
}

void processor_free(processor *self)
{
    if (self->table) {
        node_tree_free(self->table);
    }
    free(self->table);
}

static double operations_of(const node *core, const peak_kernel *kernel)
{
    const bool halved = kernel->type == DTYPE_FP64;
    const node *kernels =
        core ? find_value(core, dtype_names[halved ? DTYPE_FP32 : kernel->type]) : NULL;
    return number_at(kernels, kernel->name) / (halved ? 2 : 1);
}

core_rate processor_core_rate(const processor *self, bool efficiency_core,
                              const peak_kernel *const *kernels, size_t kernel_count)
{
    const char *name = self->core_names[efficiency_core];
    const node *core = name ? find_value(find_value(self->table->root, "cores"), name) : NULL;
    core_rate best = {0};
    for (size_t i = 0; i < kernel_count; i++) {
        const double listed = operations_of(core, kernels[i]);
        const core_rate each =
            isnan(listed)
                ? (core_rate){operations_of(find_value(self->table->root, "estimates"), kernels[i])}
                : (core_rate){listed, name};
        const bool better = each.operations > best.operations ||
                            (each.operations == best.operations && each.core_name);
        best = better ? each : best;
    }
    return best;
}
