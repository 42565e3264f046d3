#include "plan/plan.h"

#include "util/random.h"

#include <math.h>
#include <stdlib.h>

plan plan_empty(const cpu_machine *machine)
{
    return (plan){.machine = machine,
                  .cpu = processor_find(&machine->identity),
                  .cap = ISA_UNCAPPED,
                  .on_cpu = true,
                  .catalogue = products_built_in()};
}

void planned_case_free(planned_case *each)
{
    properties_free(&each->params);
    free(each->skipped);
}

void plan_free(plan *self)
{
    for (size_t i = 0; i < self->count; i++) {
        planned_case_free(&self->cases[i]);
    }
    free(self->cases);
    FOR_EACH (ends, &self->link_ends) {
        free(*ends);
    }
    free((void *)self->link_ends.items);
    if (self->free_command_data) {
        self->free_command_data(self->command_data);
    }
    properties_free(&self->manifest_sections);
    processor_free(&self->cpu);
    products_free(&self->catalogue);
    adapters_free(&self->adapters);
    string_list_free(&self->wanted_folders);
    groups_free(&self->by_label);
}

case_rules no_rules(void)
{
    return (case_rules){.floor = NAN, .floor_share = NAN, .peak = NAN};
}

size_t plan_find_case(const plan *self, const char *label)
{
    const index_group *found = groups_find(&self->by_label, label);
    return found ? found->members.items[0] : NO_INDEX;
}

planned_case *plan_take_cases(plan *self, size_t *count)
{
    planned_case *taken = self->cases;
    *count = self->count;
    self->cases = NULL;
    self->count = 0;
    groups_free(&self->by_label);
    self->by_label = (index_groups){0};
    return taken;
}

planned_case *plan_append_case(plan *self, planned_case added)
{
    self->cases = grow(self->cases, self->count, sizeof added);
    self->cases[self->count] = added;
    return &self->cases[self->count++];
}

const char *case_device(const planned_case *each)
{
    if (each->other_device) {
        return each->other_device;
    }
    if (each->adapter) {
        return each->adapter->port.name;
    }
    if (each->workload->traits.measures_storage) {
        return each->folder ? each->folder->device : UNKNOWN_DISK;
    }
    if (!each->site.gpu) {
        return "cpu";
    }
    return case_is_distributed(each) ? each->site.gpu->back_end : each->site.gpu->device;
}

const cpu_slot *case_slots(const cpu_machine *machine, const planned_case *each)
{
    size_t count = 0;
    if (each->adapter) {
        const cpu_slot *near = cpu_node_slots(machine, each->adapter->numa, &count);
        return count > 0 ? near : machine->slots;
    }
    return property_has(&each->params, "numa")
               ? cpu_node_slots(machine, (int)property_integer(&each->params, "numa"), &count)
               : machine->slots;
}

properties in_axis_order(const workload *work, const properties *params)
{
    properties ordered = {0};
    for (const axis *each = work->axes; each->name; each++) {
        param_copy(&ordered, params, each->name);
    }
    properties_update(&ordered, params);
    return ordered;
}

/* A ceiling runs right after its case: noise lasts about a second, and a ratio cancels it only if
 * both rounds meet the same noise. It goes second so that no tuning comes between them in the first
 * pass. */
static size_t *put_ceilings_beside(const plan *self, const size_t *order)
{
    enum { ALONE, AWAITS_ITS_CASE, PLACED };
    size_t *paired = allocate(self->count, sizeof *paired);
    unsigned char *states = allocate(self->count, 1);
    for (const planned_case *each = self->cases; each < self->cases + self->count; each++) {
        if (each->ceiling != NO_INDEX) {
            states[each->ceiling] = AWAITS_ITS_CASE;
        }
        if (each->read_ceiling != NO_INDEX) {
            states[each->read_ceiling] = AWAITS_ITS_CASE;
        }
    }
    size_t count = 0;
    for (size_t i = 0; i < self->count; i++) {
        const size_t ceilings[] = {self->cases[order[i]].read_ceiling,
                                   self->cases[order[i]].ceiling};
        if (states[order[i]] == ALONE) {
            paired[count++] = order[i];
        }
        for (size_t j = 0; j < COUNT_OF(ceilings); j++) {
            if (ceilings[j] != NO_INDEX && states[ceilings[j]] == AWAITS_ITS_CASE) {
                paired[count++] = ceilings[j];
                states[ceilings[j]] = PLACED;
            }
        }
    }
    free(states);
    return paired;
}

size_t *plan_order(const plan *self, uint64_t seed, size_t pass)
{
    size_t *order = allocate(self->count, sizeof *order);
    for (size_t i = 0; i < self->count; i++) {
        order[i] = i;
    }
    random_source source = random_stream(seed, pass);
    random_shuffle(&source, order, self->count);
    size_t *paired = put_ceilings_beside(self, order);
    free(order);
    return paired;
}
