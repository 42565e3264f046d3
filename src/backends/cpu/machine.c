#include "backends/cpu/machine.h"

#include "util/alloc.h"

#include <errno.h>
#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* With OMP_PROC_BIND or OMP_PLACES set, OpenMP binds this thread to one place before main().
 * Undo that, or this process and every worker would see a machine of one core. */
static void undo_openmp_binding(hwloc_topology_t topology)
{
    hwloc_bitmap_t all = hwloc_bitmap_alloc();
    for (int place = 0; place < omp_get_num_places(); place++) {
        const int count = omp_get_place_num_procs(place);
        int *cpus = allocate((size_t)count, sizeof *cpus);
        omp_get_place_proc_ids(place, cpus);
        for (int i = 0; i < count; i++) {
            hwloc_bitmap_set(all, (unsigned)cpus[i]);
        }
        free(cpus);
    }
    if (!hwloc_bitmap_iszero(all)) {
        hwloc_set_cpubind(topology, all, HWLOC_CPUBIND_THREAD);
    }
    hwloc_bitmap_free(all);
}

hwloc_obj_t cpu_core_of(hwloc_topology_t topology, unsigned cpu)
{
    hwloc_obj_t thread = hwloc_get_pu_obj_by_os_index(topology, cpu);
    hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_CORE, thread);
    return core ? core : thread;
}

static const char *kind_info(hwloc_topology_t topology, int kind, const char *name)
{
    unsigned count = 0;
    struct hwloc_info_s *infos = NULL;
    hwloc_cpukinds_get_info(topology, (unsigned)kind, NULL, NULL, &count, &infos, 0);
    for (unsigned i = 0; i < count; i++) {
        if (strcmp(infos[i].name, name) == 0) {
            return infos[i].value;
        }
    }
    return "";
}

/* Cores of one design are one kind, although hwloc separates those that boost a little higher. */
static bool same_design(hwloc_topology_t topology, int slower, int faster)
{
    const double ratio = strtod(kind_info(topology, slower, "FrequencyMaxMHz"), NULL) /
                         strtod(kind_info(topology, faster, "FrequencyMaxMHz"), NULL);
    return ratio >= 0.9 && strcmp(kind_info(topology, slower, "CoreType"),
                                  kind_info(topology, faster, "CoreType")) == 0;
}

/* hwloc orders kinds from the slowest. */
static int kind_of(hwloc_topology_t topology, hwloc_obj_t thread)
{
    const int own = hwloc_cpukinds_get_by_cpuset(topology, thread->cpuset, 0);
    int kind = 0;
    for (int next = own + 1; own >= 0 && next < hwloc_cpukinds_get_nr(topology, 0); next++) {
        kind += !same_design(topology, next - 1, next);
    }
    return kind;
}

static int compare_slots(const void *left, const void *right, void *topology)
{
    const cpu_slot *a = left;
    const cpu_slot *b = right;
    if (a->rank_in_core != b->rank_in_core) {
        return a->rank_in_core - b->rank_in_core;
    }
    if (a->kind != b->kind) {
        return a->kind - b->kind;
    }
    return (int)hwloc_get_pu_obj_by_os_index(topology, a->cpu)->logical_index -
           (int)hwloc_get_pu_obj_by_os_index(topology, b->cpu)->logical_index;
}

static void list_slots(cpu_machine *machine)
{
    hwloc_topology_t topology = machine->topology;
    hwloc_bitmap_t allowed = hwloc_bitmap_alloc();
    if (hwloc_get_cpubind(topology, allowed, HWLOC_CPUBIND_THREAD) != 0) {
        hwloc_bitmap_fill(allowed);
    }
    hwloc_bitmap_and(allowed, allowed, hwloc_topology_get_allowed_cpuset(topology));
    hwloc_obj_t thread = NULL;
    hwloc_obj_t last_core = NULL;
    int rank = 0;
    while ((thread = hwloc_get_next_obj_inside_cpuset_by_type(topology, allowed, HWLOC_OBJ_PU,
                                                              thread))) {
        hwloc_obj_t core = cpu_core_of(topology, thread->os_index);
        rank = core == last_core ? rank + 1 : 0;
        last_core = core;
        machine->slots = grow(machine->slots, machine->slot_count, sizeof *machine->slots);
        machine->slots[machine->slot_count++] =
            (cpu_slot){.cpu = thread->os_index,
                       .numa = hwloc_bitmap_first(thread->nodeset),
                       .kind = kind_of(topology, thread),
                       .rank_in_core = rank};
    }
    hwloc_bitmap_free(allowed);
    if (machine->slots) {
        qsort_r(machine->slots, machine->slot_count, sizeof *machine->slots, compare_slots,
                topology);
    }
}

static void add_up_caches(hwloc_topology_t topology, cpu_slot *slots, size_t count)
{
    hwloc_bitmap_t counted = hwloc_bitmap_alloc();
    cache_sizes total = {0};
    for (cpu_slot *slot = slots; slot < slots + count; slot++) {
        for (hwloc_obj_t above = hwloc_get_pu_obj_by_os_index(topology, slot->cpu); above;
             above = above->parent) {
            if (hwloc_obj_type_is_dcache(above->type) && above->attr->cache.depth <= CACHE_LEVELS &&
                !hwloc_bitmap_intersects(above->cpuset, counted)) {
                total.bytes[above->attr->cache.depth - 1] += (double)above->attr->cache.size;
            }
        }
        hwloc_bitmap_set(counted, slot->cpu);
        slot->caches = total;
    }
    hwloc_bitmap_free(counted);
}

static void count_threads(cpu_machine *machine)
{
    /* The quota is rounded down, since a thread for a part of a core would be throttled. */
    const double most =
        isnan(machine->quota_cores) ? INFINITY : fmax(1, floor(machine->quota_cores));
    for (size_t i = 0; i < machine->slot_count && (double)i < most; i++) {
        const cpu_slot *slot = &machine->slots[i];
        machine->default_threads += slot->rank_in_core == 0;
        machine->performance_threads +=
            slot->rank_in_core == 0 && slot->kind == machine->slots[0].kind;
    }
}

static int compare_by_node(const void *left, const void *right, void *topology)
{
    const int apart = ((const cpu_slot *)left)->numa - ((const cpu_slot *)right)->numa;
    return apart ? apart : compare_slots(left, right, topology);
}

const cpu_slot *cpu_node_slots(const cpu_machine *machine, int numa, size_t *count)
{
    const cpu_slot *first = machine->node_slots;
    *count = 0;
    for (size_t i = 0; i < machine->slot_count; i++) {
        first += machine->node_slots[i].numa < numa;
        *count += machine->node_slots[i].numa == numa;
    }
    return first;
}

size_t cpu_count_nodes(const cpu_slot *slots, size_t count)
{
    hwloc_bitmap_t nodes = hwloc_bitmap_alloc();
    for (size_t i = 0; i < count; i++) {
        hwloc_bitmap_set(nodes, (unsigned)(slots[i].numa > 0 ? slots[i].numa : 0));
    }
    const size_t found = (size_t)hwloc_bitmap_weight(nodes);
    hwloc_bitmap_free(nodes);
    return found;
}

/* A node of high-bandwidth or GPU memory has the CPUs of another, and is not counted. */
static void count_whole_machine(cpu_machine *machine)
{
    const int sockets = hwloc_get_nbobjs_by_type(machine->topology, HWLOC_OBJ_PACKAGE);
    cpu_slot *all = NULL;
    size_t count = 0;
    for (hwloc_obj_t thread = NULL;
         (thread = hwloc_get_next_obj_by_type(machine->topology, HWLOC_OBJ_PU, thread));) {
        all = grow(all, count, sizeof *all);
        all[count++].numa = hwloc_bitmap_first(thread->nodeset);
    }
    machine->node_count = cpu_count_nodes(all, count);
    machine->socket_count = sockets > 0 ? (size_t)sockets : 1;
    free(all);
}

static void group_by_node(cpu_machine *machine)
{
    const size_t total = machine->slot_count;
    machine->node_slots = allocate(total, sizeof *machine->slots);
    for (size_t i = 0; i < total; i++) {
        machine->node_slots[i] = machine->slots[i];
    }
    qsort_r(machine->node_slots, total, sizeof *machine->slots, compare_by_node, machine->topology);
    for (size_t first = 0, count = 0; first < total; first += count) {
        cpu_node_slots(machine, machine->node_slots[first].numa, &count);
        add_up_caches(machine->topology, machine->node_slots + first, count);
    }
}

static void find_slots(cpu_machine *machine)
{
    list_slots(machine);
    add_up_caches(machine->topology, machine->slots, machine->slot_count);
    group_by_node(machine);
    count_threads(machine);
}

bool cpu_machine_discover(cpu_machine *machine, error *problem)
{
    *machine = (cpu_machine){.quota_cores = cgroup_quota_cores(""), .memory = find_free_memory("")};
    /* hwloc's plug-ins load GPU drivers, which only a worker may do. */
    setenv("HWLOC_PLUGINS_PATH", "", 0);
    if (hwloc_topology_init(&machine->topology) != 0 ||
        hwloc_topology_set_flags(machine->topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED) != 0 ||
        hwloc_topology_load(machine->topology) != 0) {
        return FAIL(problem, ERROR_SYSTEM, "hwloc cannot read this machine's topology: %s",
                    strerror(errno));
    }
    undo_openmp_binding(machine->topology);
    find_slots(machine);
    if (machine->slot_count == 0) {
        return FAIL(problem, ERROR_SYSTEM, "hwloc finds no CPU that this process may use");
    }
    count_whole_machine(machine);
    machine->identity = read_cpu_identity("", machine->slots[0].cpu);
    /* A virtual machine's modules are made up. */
    machine->modules = machine->identity.is_virtual ? (memory_modules){0} : read_memory_modules("");
    return true;
}

void cpu_machine_free(cpu_machine *machine)
{
    if (machine->topology) {
        hwloc_topology_destroy(machine->topology);
    }
    free(machine->slots);
    free(machine->node_slots);
}

void cpu_move_process(const cpu_machine *machine, pid_t process, const index_list *cpus)
{
    hwloc_bitmap_t wanted = hwloc_bitmap_alloc();
    FOR_EACH (cpu, cpus) {
        hwloc_bitmap_set(wanted, (unsigned)*cpu);
    }
    hwloc_set_proc_cpubind(machine->topology, process, wanted, HWLOC_CPUBIND_PROCESS);
    hwloc_bitmap_free(wanted);
}

void cpu_machine_move(cpu_machine *machine, const index_list *cpus)
{
    cpu_move_process(machine, getpid(), cpus);
    free(machine->slots);
    free(machine->node_slots);
    machine->slots = NULL;
    machine->slot_count = machine->default_threads = machine->performance_threads = 0;
    find_slots(machine);
}
