/* A planned case as data, so that judging a saved run needs neither the plan nor the machine. */
#include "plan/cpu_expectations.h"
#include "plan/distributed.h"
#include "plan/expectations.h"
#include "util/json.h"

#include <math.h>
#include <string.h>

/* A part is a core or a NUMA node: the lanes that ran on it, and a group of parts like it. */
static json_t *list_cores(const cpu_slot *slots, size_t threads)
{
    json_t *parts = json_array();
    for (size_t lane = 0; lane < threads; lane++) {
        const cpu_slot *slot = &slots[lane];
        json_array_append_new(parts,
                              json_pack("{so si s[I]}", "name", json_sprintf("cpu %u", slot->cpu),
                                        "group", slot->kind, "lanes", (json_int_t)lane));
    }
    return parts;
}

static json_t *list_numa_nodes(const cpu_slot *slots, size_t threads)
{
    int last = 0;
    for (size_t lane = 0; lane < threads; lane++) {
        last = slots[lane].numa > last ? slots[lane].numa : last;
    }
    json_t *parts = json_array();
    for (int node = 0; node <= last; node++) {
        json_t *lanes = json_array();
        for (size_t lane = 0; lane < threads; lane++) {
            if (slots[lane].numa == node) {
                json_array_append_new(lanes, json_integer((json_int_t)lane));
            }
        }
        if (json_array_size(lanes) > 0) {
            json_array_append_new(
                parts, json_pack("{so sI sO}", "name", json_sprintf("NUMA node %d", node), "group",
                                 (json_int_t)json_array_size(lanes), "lanes", lanes));
        }
        json_decref(lanes);
    }
    return parts;
}

static void describe_parts(const cpu_machine *machine, const planned_case *each,
                           json_t *description)
{
    const size_t threads = each->site.threads;
    const cpu_slot *slots = case_slots(machine, each);
    const char *kind = each->workload->siblings && !each->site.card && !each->skipped
                           ? each->workload->siblings(each->params, &each->site)
                           : NULL;
    /* A thread that shares its core says little about the core. */
    if (!kind || slots[threads - 1].rank_in_core > 0) {
        return;
    }
    json_t *parts =
        strcmp(kind, "core") == 0 ? list_cores(slots, threads) : list_numa_nodes(slots, threads);
    if (json_array_size(parts) > 1) {
        json_object_set_new(description, "part_kind", json_string(kind));
        json_object_set(description, "parts", parts);
    }
    json_decref(parts);
}

json_t *plan_describe_case(const plan *self, size_t index)
{
    const planned_case *each = &self->cases[index];
    const case_rules *rules = &each->rules;
    const bool bounded = each->ceiling != NO_CASE;
    const double floor = isnan(rules->floor) ? rules->floor_share * rules->peak : rules->floor;
    json_t *description =
        json_pack("{ss ss sO ss sf so so so sb sb sb}", "workload", each->workload->name, "device",
                  case_device(each), "params", each->params, "unit", each->cost.unit, "work",
                  each->cost.work, "floor", json_figure(floor), "floor_share",
                  json_figure(bounded ? rules->floor_share : NAN), "peak", json_figure(rules->peak),
                  "required", rules->required, "advisory", rules->advisory, "helper", each->helper);
    if (bounded) {
        json_object_set_new(description, "ceiling", json_integer((json_int_t)each->ceiling));
    }
    if (each->read_ceiling != NO_CASE) {
        json_object_update_new(
            description,
            json_pack(
                "{sI sf ss}", "read_ceiling", (json_int_t)each->read_ceiling, "operations_a_byte",
                each->cost.work / each->cost.moved_bytes, "peak_reference",
                "the roofline: the lower of `peak`, and the rate at which a plain read brings "
                "the operands, both measured in the same passes"));
    }
    if (bounded && each->workload->bound_by_reading) {
        json_object_set_new(
            description, "peak_reference",
            json_string("a plain read of as many bytes, measured in the same passes"));
    }
    if (rules->most_rounds > 0) {
        json_object_set_new(description, "most_rounds", json_integer(rules->most_rounds));
    }
    if (each->cost.operations > 0) {
        json_object_set_new(description, "operations", json_real(each->cost.operations));
    }
    if (each->workload->is_latency) {
        json_object_set_new(description, "better", json_string("lower"));
    }
    if (json_is_true(json_object_get(each->entrant, "favoured"))) {
        json_object_set_new(description, "favoured", json_true());
    }
    if (each->entrant) {
        json_object_set_new(description, "heat", json_integer((json_int_t)each->heat));
    }
    if (each->site.seats) {
        describe_joint(each, description);
        return description;
    }
    if (each->site.peer) {
        json_object_set(description, "peer", json_object_get(each->site.peer, "device"));
    }
    if (!each->skipped && !each->other_device) {
        (each->site.card ? add_expectations : add_cpu_expectations)(self, each, description);
    }
    describe_parts(self->machine, each, description);
    return description;
}
