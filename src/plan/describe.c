/* Describes a planned case as data, so that judging needs neither the plan nor the machine. */
#include "plan/expectations.h"
#include "plan/host_collectives.h"
#include "plan/storage_expectations.h"

#include <math.h>

static void list_cores(const cpu_slot *slots, size_t threads, case_description *description)
{
    for (size_t thread = 0; thread < threads; thread++) {
        cpu_part *core = LIST_ADD(&description->cpu_parts);
        core->name = format_string("cpu %u", slots[thread].cpu);
        core->peer_group = slots[thread].kind;
        *LIST_ADD(&core->threads) = thread;
    }
}

/* Nodes are peers where they ran the same number of threads. */
static void list_numa_nodes(const cpu_slot *slots, size_t threads, case_description *description)
{
    int last = 0;
    for (size_t thread = 0; thread < threads; thread++) {
        last = slots[thread].numa > last ? slots[thread].numa : last;
    }
    for (int numa = 0; numa <= last; numa++) {
        index_list own = {0};
        for (size_t thread = 0; thread < threads; thread++) {
            if (slots[thread].numa == numa) {
                *LIST_ADD(&own) = thread;
            }
        }
        if (own.count > 0) {
            *LIST_ADD(&description->cpu_parts) =
                (cpu_part){format_string("NUMA node %d", numa), (int64_t)own.count, own};
        }
    }
}

static void describe_cpu_parts(const cpu_machine *machine, const planned_case *each,
                               case_description *description)
{
    const size_t threads = each->site.threads;
    const cpu_slot *slots = case_slots(machine, each);
    const cpu_siblings kind = each->workload->siblings && !each->site.gpu && !each->skipped
                                  ? each->workload->siblings(&each->params, &each->site)
                                  : SIBLINGS_NONE;
    /* Skip cases with two threads on a core, where one thread's rate says little about the core. */
    if (kind == SIBLINGS_NONE || slots[threads - 1].rank_in_core > 0) {
        return;
    }
    (kind == SIBLINGS_CORES ? list_cores : list_numa_nodes)(slots, threads, description);
    if (description->cpu_parts.count > 1) {
        description->siblings = kind;
    } else {
        SCHEMA_FREE_LIST(cpu_part, &description->cpu_parts);
    }
}

static void describe_ceilings(const planned_case *each, case_description *description)
{
    description->ceiling = each->ceiling;
    description->read_ceiling = each->read_ceiling;
    if (each->ceiling == NO_INDEX) {
        return;
    }
    description->floor_share = each->rules.floor_share;
    if (each->read_ceiling != NO_INDEX) {
        description->operations_a_byte = each->cost.work / each->cost.moved_bytes;
        replace_string(&description->peak_reference,
                       "the roofline: the lower of `peak`, and the rate at which a plain read "
                       "loads the operands, both measured in the same passes");
    }
    if (each->workload->bound_by_reading) {
        replace_string(&description->peak_reference,
                       "a plain read of as many bytes, measured in the same passes");
    }
}

case_description plan_describe_case(const plan *self, size_t index)
{
    const planned_case *each = &self->cases[index];
    const case_rules *rules = &each->rules;
    case_description description = SCHEMA_BLANK(case_description);
    description.workload = copy_string(each->workload->name);
    description.device = copy_string(case_device(each));
    description.peer = each->site.peer ? copy_string(each->site.peer->device) : NULL;
    description.params = properties_copy(&each->params);
    description.unit = copy_string(each->cost.unit);
    description.work = each->cost.work;
    description.operations = each->cost.operations > 0 ? each->cost.operations : NAN;
    description.better = each->workload->is_latency ? LOWER_IS_BETTER : HIGHER_IS_BETTER;
    description.floor = rules->floor > 0 ? rules->floor : rules->floor_share * rules->peak;
    description.floor_source = rules->floor == 0 ? copy_string(NO_FLOOR) : NULL;
    description.peak = rules->peak;
    description.most_rounds = rules->most_rounds > 0 ? (double)rules->most_rounds : NAN;
    description.required = rules->required;
    description.advisory = rules->advisory;
    description.helper = each->helper;
    description.matchup = each->matchup;
    description.favoured = each->favoured;
    describe_ceilings(each, &description);
    if (each->ceiling != NO_INDEX && self->duration_seconds > 0) {
        replace_string(&description.peak_reference, "the rate of `peak`, measured before the load");
    }
    if (each->workload->traits.measures_storage) {
        add_storage_expectations(self, each, &description);
        return description;
    }
    if (case_is_distributed(each)) {
        describe_distributed(each, &description);
        add_collective_expectations(self, each, &description);
        return description;
    }
    if (!each->skipped && each->adapter) {
        add_adapter_expectations(self, each, &description);
    } else if (!each->skipped && !each->other_device) {
        (each->site.gpu ? add_gpu_expectations : add_cpu_expectations)(self, each, &description);
    }
    describe_cpu_parts(self->machine, each, &description);
    return description;
}
