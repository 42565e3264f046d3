/* The errors of the host's memory, and the sizes of its NUMA nodes. */
#include "backends/cpu/procfs.h"
#include "backends/linux/edac.h"
#include "backends/linux/host_source.h"
#include "backends/linux/sysfs.h"
#include "backends/linux/system_root.h"
#include "model/facts.h"
#include "model/part_verdict.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>

static void read_errors(properties *facts)
{
    edac_counts counts = edac_read();
    set_fact_number(facts, FACT_MEMORY_UNCORRECTED, counts.uncorrected);
    set_fact_number(facts, FACT_MEMORY_CORRECTED, counts.corrected);
    set_fact_text(facts, FACT_WORST_MODULE, edac_worst_module(&counts));
    edac_free(&counts);
}

/* A node with no CPU holds a GPU's memory, or that of an expansion device. */
static void read_nodes(const char *sysfs, properties *facts)
{
    string_list nodes = sysfs_glob("%s/devices/system/node/node[0-9]*", sysfs);
    size_t count = 0;
    double smallest = NAN;
    double smallest_bytes = INFINITY;
    double largest_bytes = 0;
    FOR_EACH (node, &nodes) {
        const double number = strtod(basename(*node) + strlen("node"), NULL);
        char *key = format_string("Node %.0f MemTotal:", number);
        const double bytes = 1024 * procfs_number(key, "%s/meminfo", *node);
        if (bytes >= 0 && procfs_number("", "%s/cpulist", *node) >= 0) {
            smallest = bytes < smallest_bytes ? number : smallest;
            smallest_bytes = fmin(smallest_bytes, bytes);
            largest_bytes = fmax(largest_bytes, bytes);
            count++;
        }
        free(key);
    }
    if (count > 1) {
        set_fact_number(facts, FACT_SMALLEST_NODE, smallest);
        set_fact_number(facts, FACT_SMALLEST_NODE_BYTES, smallest_bytes);
        set_fact_number(facts, FACT_LARGEST_NODE_BYTES, largest_bytes);
    }
    string_list_free(&nodes);
}

static void read_memory(const source_request *request, snapshot *into)
{
    (void)request;
    char *root = system_root();
    char *sysfs = sysfs_folder();
    properties *facts = &snapshot_part(into, PART_MEMORY, MEMORY_PART)->facts;
    read_errors(facts);
    set_fact_number(facts, FACT_CORRUPTED_BYTES,
                    1024 * procfs_number("HardwareCorrupted:", "%s/proc/meminfo", root));
    read_nodes(sysfs, facts);
    if (!has_fact(facts, FACT_MEMORY_UNCORRECTED)) {
        snapshot_add_unread(into, "the memory's error counts",
                            host_is_virtual() ? HIDDEN_FROM_GUESTS : "no EDAC driver is loaded");
    }
    free(sysfs);
    free(root);
}

const fact_source memory_source = {
    .name = "memory", .title = "the memory's state", .read = read_memory};
