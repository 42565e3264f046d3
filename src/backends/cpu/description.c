/* Describes the machine's CPUs for a manifest. */
#include "backends/cpu/machine.h"
#include "util/isa.h"

#include <math.h>

static double known_count(double count)
{
    return count > 0 ? count : NAN;
}

static double count_objects(const cpu_machine *machine, hwloc_obj_type_t type)
{
    return known_count(hwloc_get_nbobjs_by_type(machine->topology, type));
}

static char *list_allowed_cpus(const cpu_machine *machine)
{
    hwloc_bitmap_t allowed = hwloc_bitmap_alloc();
    for (size_t i = 0; i < machine->slot_count; i++) {
        hwloc_bitmap_set(allowed, machine->slots[i].cpu);
    }
    char *list = NULL;
    hwloc_bitmap_list_asprintf(&list, allowed);
    hwloc_bitmap_free(allowed);
    return list;
}

cpu_info *cpu_machine_describe(const cpu_machine *machine)
{
    hwloc_obj_t package = hwloc_get_obj_by_type(machine->topology, HWLOC_OBJ_PACKAGE, 0);
    cpu_info *cpu = SCHEMA_NEW(cpu_info);
    cpu->model = copy_string(package ? hwloc_obj_get_info_by_name(package, "CPUModel") : NULL);
    cpu->sockets = count_objects(machine, HWLOC_OBJ_PACKAGE);
    cpu->numa_nodes = count_objects(machine, HWLOC_OBJ_NUMANODE);
    cpu->cores = count_objects(machine, HWLOC_OBJ_CORE);
    cpu->hardware_threads = count_objects(machine, HWLOC_OBJ_PU);
    cpu->allowed_cpus = list_allowed_cpus(machine);
    cpu->quota_cores = machine->quota_cores;
    cpu->threads = known_count((double)machine->default_threads);
    cpu->performance_threads = known_count((double)machine->performance_threads);
    const cache_sizes *caches = &machine->slots[machine->default_threads - 1].caches;
    for (size_t i = 0; i < CACHE_LEVELS; i++) {
        cpu->cache_bytes[i] = known_count(caches->bytes[i]);
    }
    for (isa level = ISA_C; level < ISA_UNCAPPED; level++) {
        if (isa_usable(level, ISA_UNCAPPED)) {
            string_list_add(&cpu->instruction_sets, isa_name(level));
        }
    }
    cpu->nominal_mhz = machine->identity.nominal_mhz;
    cpu->is_virtual = machine->identity.is_virtual;
    return cpu;
}
