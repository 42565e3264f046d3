#include "backends/cpu/spare_memory.h"

#include "backends/cpu/cgroup.h"
#include "backends/cpu/procfs.h"
#include "util/file.h"

#include <fcntl.h>
#include <hwloc.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NODE_FOLDER "%s/sys/devices/system/node"

static const double reserved_share_of_free = 0.05;
static const double reserved_share_of_total = 0.01;
static const double reserved_bytes = 0x1p29;

double reserve_bytes(memory_room room)
{
    const double fixed_bytes =
        reserved_share_of_total * room.total_bytes + fmin(reserved_bytes, room.total_bytes / 4);
    return fmax(reserved_share_of_free * room.free_bytes, fixed_bytes);
}

double host_memory_bytes(const char *root)
{
    return 1024 * procfs_number("MemTotal:", "%s/proc/meminfo", root);
}

static double node_bytes(const char *meminfo, int numa, const char *name)
{
    char *key = format_string("Node %d %s:", numa, name);
    const double bytes = 1024 * fmax(0, system_number(meminfo, key));
    free(key);
    return bytes;
}

/* A node has no MemAvailable. The kernel keeps up to twice its part of min_free_kbytes free. */
static memory_room room_on_node(const char *root, int numa)
{
    char *text = file_read_system(NODE_FOLDER "/node%d/meminfo", root, numa);
    const double total_bytes = node_bytes(text, numa, "MemTotal");
    const double kept_bytes = 2 * 1024 * procfs_number("", "%s/proc/sys/vm/min_free_kbytes", root) *
                              total_bytes / host_memory_bytes(root);
    const double free_bytes = node_bytes(text, numa, "MemFree") +
                              node_bytes(text, numa, "Active(file)") +
                              node_bytes(text, numa, "Inactive(file)") - fmax(0, kept_bytes);
    free(text);
    return (memory_room){fmax(0, free_bytes), total_bytes};
}

double mappable_bytes(const char *root)
{
    enum { STRICT = 2 };
    if (procfs_number("", "%s/proc/sys/vm/overcommit_memory", root) != STRICT) {
        return INFINITY;
    }
    return 1024 * (procfs_number("CommitLimit:", "%s/proc/meminfo", root) -
                   procfs_number("Committed_AS:", "%s/proc/meminfo", root));
}

memory_room find_memory_room(const char *root, int numa)
{
    if (numa != ANY_NUMA_NODE) {
        return room_on_node(root, numa);
    }
    const double free_bytes = find_free_memory(root).bytes;
    return (memory_room){
        isfinite(free_bytes) ? free_bytes : 0,
        fmax(0, fmin(host_memory_bytes(root), find_cgroup_limits(root).memory_bytes))};
}

/* Frees `text`, in which a list such as "0-3,8" follows `key`. It is full where there is none. */
static hwloc_bitmap_t take_list(char *text, const char *key)
{
    hwloc_bitmap_t set = hwloc_bitmap_alloc_full();
    char *list = text ? strstr(text, key) : NULL;
    if (list) {
        list += strlen(key);
        list += strspn(list, " \t");
        list[strcspn(list, "\n")] = '\0';
        hwloc_bitmap_list_sscanf(set, list);
    }
    free(text);
    return set;
}

static void assign_node(const char *root, int numa, const index_list *cpus, int *nodes)
{
    hwloc_bitmap_t own = take_list(file_read_system(NODE_FOLDER "/node%d/cpulist", root, numa), "");
    for (size_t i = 0; !hwloc_bitmap_isfull(own) && i < cpus->count; i++) {
        nodes[i] = hwloc_bitmap_isset(own, (unsigned)cpus->items[i]) ? numa : nodes[i];
    }
    hwloc_bitmap_free(own);
}

void find_memory_nodes(const char *root, const index_list *cpus, int *nodes)
{
    hwloc_bitmap_t usable = take_list(file_read_system(NODE_FOLDER "/has_memory", root), "");
    hwloc_bitmap_t allowed =
        take_list(file_read_system("%s/proc/self/status", root), "Mems_allowed_list:");
    const bool has_several = hwloc_bitmap_weight(usable) > 1;
    hwloc_bitmap_and(usable, usable, allowed);
    const int first = has_several ? hwloc_bitmap_first(usable) : ANY_NUMA_NODE;
    for (size_t i = 0; i < cpus->count; i++) {
        nodes[i] = first;
    }
    for (int numa = first; numa >= 0; numa = hwloc_bitmap_next(usable, numa)) {
        assign_node(root, numa, cpus, nodes);
    }
    hwloc_bitmap_free(allowed);
    hwloc_bitmap_free(usable);
}

void volunteer_for_oom_killer(void)
{
    static const char highest[] = "1000";
    const int descriptor = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (descriptor >= 0) {
        write_all(descriptor, highest, strlen(highest));
        close(descriptor);
    }
}
