/* Shares a machine's CPUs among ranks and among a case's threads. */
#include "backends/cpu/machine.h"
#include "comm/rows.h"

index_list cpu_machine_share(const cpu_machine *machine, size_t part, size_t parts)
{
    size_t cores = 1;
    while (cores < machine->slot_count && machine->slots[cores].rank_in_core == 0) {
        cores++;
    }
    const size_t first = parts > cores ? part % cores : share_start(cores, parts, part);
    const size_t end = parts > cores ? first + 1 : share_start(cores, parts, part + 1);
    hwloc_bitmap_t taken = hwloc_bitmap_alloc();
    for (size_t i = first; i < end; i++) {
        hwloc_bitmap_or(taken, taken,
                        cpu_core_of(machine->topology, machine->slots[i].cpu)->cpuset);
    }
    index_list cpus = {0};
    for (size_t i = 0; i < machine->slot_count; i++) {
        if (hwloc_bitmap_isset(taken, machine->slots[i].cpu)) {
            *LIST_ADD(&cpus) = machine->slots[i].cpu;
        }
    }
    hwloc_bitmap_free(taken);
    return cpus;
}

cpu_placement cpu_place_threads(const cpu_machine *machine, const cpu_slot *slots, size_t threads)
{
    cpu_placement placement = {0};
    hwloc_bitmap_t others = hwloc_bitmap_alloc();
    for (size_t i = 0; i < threads; i++) {
        *LIST_ADD(&placement.cpus) = slots[i].cpu;
        hwloc_bitmap_or(others, others, cpu_core_of(machine->topology, slots[i].cpu)->cpuset);
    }
    for (size_t i = 0; i < threads; i++) {
        hwloc_bitmap_clr(others, slots[i].cpu);
    }
    for (int cpu = hwloc_bitmap_first(others); cpu >= 0; cpu = hwloc_bitmap_next(others, cpu)) {
        *LIST_ADD(&placement.shared) = (size_t)cpu;
    }
    hwloc_bitmap_free(others);
    return placement;
}
