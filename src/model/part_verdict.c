#include "model/part_verdict.h"

#include "model/folder.h"
#include "model/run.h"
#include "util/text.h"

char *part_name_of(const result *measured)
{
    if (disk_of_device(measured->device)) {
        return copy_string(disk_of_device(measured->device));
    }
    if (measured->traits.topology == TOPOLOGY_PAIR) {
        return format_string("%s>%s", property_text(&measured->params, "from"),
                             property_text(&measured->params, "to"));
    }
    if (measured->traits.topology == TOPOLOGY_ALL_RANKS || text_is(measured->host, ALL_HOSTS)) {
        return copy_string(INTERCONNECT_PART);
    }
    if (result_on_cpu(measured)) {
        const workload_traits *traits = &measured->traits;
        const bool of_memory = traits->roofline == ROOFLINE_BANDWIDTH || traits->tests_memory;
        return copy_string(of_memory ? MEMORY_PART : CPU_PART);
    }
    return copy_string(measured->device);
}

verdict finding_verdict(const finding *found)
{
    if (found->ignored) {
        return VERDICT_NONE;
    }
    if (found->severity == SEVERITY_FAIL || found->fails) {
        return VERDICT_FAIL;
    }
    return found->severity == SEVERITY_NO_VERDICT ? VERDICT_INCONCLUSIVE : VERDICT_NONE;
}
