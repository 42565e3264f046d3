#include "model/gpu.h"

#include "util/alloc.h"
#include "util/file.h"
#include "util/json.h"
#include "util/text.h"

#include <hwloc.h>
#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

bool card_computes_in(const json_t *card, dtype type, error *problem)
{
    const json_t *types = json_object_get(card, "dtypes");
    for (size_t i = 0; i < json_array_size(types); i++) {
        if (strcmp(json_string_value(json_array_get(types, i)), dtype_names[type]) == 0) {
            return true;
        }
    }
    return FAIL(problem, ERROR_UNSUPPORTED, "%s has no %s arithmetic",
                member_text(card, "architecture"), dtype_names[type]);
}

bool card_has_part(const json_t *card, const char *part, error *problem)
{
    const json_t *gaps = json_object_get(card, "gaps");
    for (size_t i = 0; i < json_array_size(gaps); i++) {
        if (member_is(json_array_get(gaps, i), "part", part)) {
            return FAIL(problem, ERROR_UNSUPPORTED, "%s",
                        member_text(json_array_get(gaps, i), "reason"));
        }
    }
    return true;
}

bool card_holds(const json_t *card, double total_bytes, double buffer_bytes)
{
    /* The rest is for the driver and the libraries. */
    return total_bytes <= 0.95 * member_figure(card, "memory_bytes") &&
           !(buffer_bytes > member_figure(card, "largest_buffer_bytes"));
}

double card_default_bytes(const json_t *card, double wanted)
{
    double room =
        fmin(member_figure(card, "memory_bytes") / 3, member_figure(card, "largest_buffer_bytes"));
    /* A CPU would take minutes over a GPU's sizes. */
    if (json_is_true(json_object_get(card, "is_cpu"))) {
        room = fmin(room, 0x1p25);
    }
    return fmin(wanted, exp2(floor(log2(room))));
}

void card_add_locality(json_t *card)
{
    char *node = file_read_system("/sys/bus/pci/devices/%s/numa_node", member_text(card, "pci"));
    char *cpus =
        file_read_system("/sys/bus/pci/devices/%s/local_cpulist", member_text(card, "pci"));
    const double numa = system_number(node, "");
    json_object_set_new(card, "numa", numa >= 0 ? json_integer((json_int_t)numa) : json_null());
    json_object_set_new(card, "local_cpus", json_text(cpus ? text_trim(cpus) : NULL));
    free(cpus);
    free(node);
}

void card_bind_process(const json_t *card)
{
    hwloc_bitmap_t local = hwloc_bitmap_alloc();
    cpu_set_t allowed;
    if (hwloc_bitmap_list_sscanf(local, member_text(card, "local_cpus")) == 0 &&
        sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
        for (unsigned cpu = 0; cpu < CPU_SETSIZE; cpu++) {
            if (!hwloc_bitmap_isset(local, cpu)) {
                CPU_CLR(cpu, &allowed);
            }
        }
        /* This fails where none of those CPUs is ours, and the process then stays where it is. */
        sched_setaffinity(0, sizeof allowed, &allowed);
    }
    hwloc_bitmap_free(local);
}

char *card_label(const json_t *card)
{
    const double managed = member_figure(card, "nvml_index");
    char *details = NULL;
    if (!isnan(managed) && managed != member_figure(card, "index")) {
        append_string(&details, "GPU %.0f in nvidia-smi", managed);
    }
    if (member_string(card, "pci")) {
        append_item(&details, ", ", "PCI ");
        append_string(&details, "%s", member_text(card, "pci"));
    }
    if (member_string(card, "serial")) {
        append_item(&details, ", ", "serial ");
        append_string(&details, "%s", member_text(card, "serial"));
    }
    char *label = format_string("%s (%s)", member_text(card, "device"),
                                details ? details : member_text(card, "name"));
    free(details);
    return label;
}

const char *card_library(const json_t *card, const char *name)
{
    return member_string(json_object_get(json_object_get(card, "libraries"), name), "path");
}
