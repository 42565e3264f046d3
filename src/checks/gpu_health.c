/* The checks of a GPU's health that hold for any vendor: a lost GPU, a degraded PCIe link, and
 * other users. */
#include "checks/check.h"
#include "checks/contention.h"
#include "checks/gpu_facts.h"
#include "util/text.h"

#include <stdlib.h>

static void check_lost(const evidence *known, const part *gpu, check_output *out)
{
    (void)known;
    if (gpu->history->lost) {
        add_gpu_finding(out, FINDING_GPU_LOST, SEVERITY_FAIL, gpu,
                        "stopped answering during the run: it has fallen off the bus. Read the "
                        "kernel's log, check its power and seating, and restart the server.");
    }
}

static bool host_link_passed(const run *whole, const part *gpu)
{
    FOR_EACH (each, &whole->results) {
        const case_description *described = each->description;
        if (described && text_is(each->device, gpu->name) && described->wiring == WIRING_PCIE &&
            !described->peer && each->figure.low >= each->floor) {
            return true;
        }
    }
    return false;
}

/* It only warns if a transfer reached its floor: some virtual machines misreport the link. */
static void check_pcie(const evidence *known, const part *gpu, check_output *out)
{
    char *degraded = describe_degraded_pcie(gpu->gpu, gpu->history);
    if (!degraded) {
        return;
    }
    char *named = gpu_label(gpu->gpu);
    add_finding_as(
        out, FINDING_PCIE_DEGRADED,
        host_link_passed(known->whole, gpu) ? SEVERITY_WARN
                                            : speed_severity(known, FINDING_PCIE_DEGRADED),
        on_part(gpu), "The link of %s is %s. %s", named, degraded,
        gpu->gpu->slot_generation < gpu->gpu->expected_pcie->generation
            ? "Its slot is of an older generation. If that is intended, set `pcie` for the product "
              "in a profile."
            : "Reseat the GPU and its riser, and check the slot's settings in the firmware.");
    free(named);
    free(degraded);
}

static void check_sharing(const evidence *known, const part *gpu, check_output *out)
{
    if (!gpu_is_shared(known, gpu->gpu, gpu->history)) {
        return;
    }
    const number_list *ids = &health_before(gpu->history)->process_ids;
    text_stream text;
    FILE *stream = text_stream_open(&text);
    for (size_t i = 0; i < ids->count; i++) {
        fprintf(stream, "%s%.0f%s", i ? ", " : " (pid ", ids->items[i],
                i + 1 == ids->count ? ")" : "");
    }
    char *processes = text_stream_close(&text);
    char *named = gpu_label(gpu->gpu);
    add_finding_as(out, FINDING_GPU_SHARED, speed_severity(known, FINDING_GPU_SHARED), on_part(gpu),
                   "Another process was on %s%s, so its figures may understate the GPU. Stop that "
                   "work, and run again.",
                   named, processes);
    free(named);
    free(processes);
}

const check lost_gpu_check = {.of_part = check_lost, .kind = PART_GPU, .needs = NEEDS_FACTS};
const check pcie_check = {.of_part = check_pcie, .kind = PART_GPU, .needs = NEEDS_FACTS};
const check shared_gpu_check = {.of_part = check_sharing, .kind = PART_GPU, .needs = NEEDS_FACTS};
