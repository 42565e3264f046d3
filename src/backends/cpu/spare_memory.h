/* How much of the host's memory a test may take, without making the kernel swap or kill anything.
 *
 * `root` is "" or a folder that replaces "/". */
#pragma once

#include "util/list.h"

enum { ANY_NUMA_NODE = -1 };

typedef struct {
    double free_bytes;  /* with the page cache, which the kernel gives up */
    double total_bytes; /* for the host, within its cgroups' limits */
} memory_room;

/* What is left alone, for the kernel and for other processes. Part of it does not shrink with the
 * free memory, so that one test after another cannot take it all. */
double reserve_bytes(memory_room room);

/* Of one NUMA node, or with ANY_NUMA_NODE of the host and every cgroup above this process. */
memory_room find_memory_room(const char *root, int numa);

/* The largest new mapping that strict overcommit allows; infinite where that is off. */
double mappable_bytes(const char *root);

/* All of the host's memory, whatever the cgroups' limits; NAN where it is unknown. */
double host_memory_bytes(const char *root);

/* Sets the NUMA node whose memory each CPU is to use: its own, or where that has none that this
 * process may use, another's. All get ANY_NUMA_NODE on a machine of one node. */
void find_memory_nodes(const char *root, const index_list *cpus, int *nodes);

/* Makes this process the one that the kernel kills first if memory runs out after all. */
void volunteer_for_oom_killer(void);
