/* The CPUs and memory that this process may use, and which of them a case gets. */
#pragma once

#include "backends/cpu/cgroup.h"
#include "backends/cpu/identity.h"
#include "backends/cpu/modules.h"
#include "backends/cpu/placement.h"
#include "model/host.h"

#include <hwloc.h>

/* The total size of the data caches that a set of CPUs reaches, by level; 0 where there is none. */
typedef struct {
    double bytes[CACHE_LEVELS];
} cache_sizes;

typedef struct {
    unsigned cpu; /* the operating system's number */
    int numa;
    int kind;           /* 0 for the fastest kind of core */
    int rank_in_core;   /* 0 for the first allowed hardware thread of its core */
    cache_sizes caches; /* of this slot and all before it */
} cpu_slot;

typedef struct {
    hwloc_topology_t topology;
    /* In order of use: a thread on each core, fastest kind first, then the other threads. */
    cpu_slot *slots;
    cpu_slot *node_slots; /* the same by NUMA node, with the caches added up within each */
    size_t slot_count;
    size_t node_count, socket_count; /* with CPUs, whether or not this process may use them */
    size_t default_threads;          /* one a core, within the quota */
    size_t performance_threads;      /* those of them on the fastest kind of core */
    double quota_cores;              /* NAN if none */
    free_memory memory;
    cpu_identity identity;
    memory_modules modules;
} cpu_machine;

bool cpu_machine_discover(cpu_machine *machine, error *problem);
void cpu_machine_free(cpu_machine *machine);

/* The CPUs that this process may use; with `parts` over 1, those of one of that many even shares of
 * their cores. Where there are too few cores, parts share them. The caller frees the items. */
index_list cpu_machine_share(const cpu_machine *machine, size_t part, size_t parts);

/* Binds a process to some CPUs. Where the system forbids that, the process stays where it is. */
void cpu_move_process(const cpu_machine *machine, pid_t process, const index_list *cpus);

/* The same for this process. Afterwards `machine` has only those CPUs. */
void cpu_machine_move(cpu_machine *machine, const index_list *cpus);

/* The slots of one NUMA node, in order of use; `*count` is 0 where this process may use none. */
const cpu_slot *cpu_node_slots(const cpu_machine *machine, int numa, size_t *count);

/* The core that has a CPU, or the CPU itself where hwloc knows no cores. */
hwloc_obj_t cpu_core_of(hwloc_topology_t topology, unsigned cpu);

/* How many NUMA nodes some slots are on. */
size_t cpu_count_nodes(const cpu_slot *slots, size_t count);

/* Places a thread on each of the first `threads` of `slots`. The caller frees the placement. */
cpu_placement cpu_place_threads(const cpu_machine *machine, const cpu_slot *slots, size_t threads);

/* The model, counts, caches and instruction sets, for a manifest. The caller deletes it. */
cpu_info *cpu_machine_describe(const cpu_machine *machine);
