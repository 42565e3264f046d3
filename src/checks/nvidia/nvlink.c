/* Reports a GPU that has fewer NVLinks up than before the run, than its siblings, or than its
 * product has. */
#include "checks/check.h"
#include "checks/gpu_facts.h"

#include <math.h>

/* A GPU with no link up may have no bridge, or be alone in a virtual machine. It is reported only
 * if its product has NVLinks and a sibling has some up. */
static void check_nvlinks(const evidence *known, const part *gpu, check_output *out)
{
    const string_list *at_end = &health_after(gpu->history)->direct_links;
    const double wired = gpu->gpu->product ? fmax(0, gpu->gpu->product->direct_links) : 0;
    const size_t at_start = direct_links_up(&gpu->gpu->direct_links);
    const size_t up = at_end->items ? direct_links_up(at_end) : at_start;
    const size_t siblings = direct_links_of_siblings(&gpu->host->host_facts->gpus, gpu->gpu);
    const bool certain = up < at_start || (up < siblings && (up > 0 || wired > 0));
    if (certain || (up > 0 && (double)up < wired)) {
        add_gpu_finding(
            out, FINDING_NVLINK_DOWN,
            certain ? speed_severity(known, FINDING_NVLINK_DOWN) : SEVERITY_WARN, gpu,
            "has %zu NVLinks up, and should have %.0f%s. `nvidia-smi nvlink -s` shows which. Reset "
            "the GPU, and look at its bridge or baseboard if that does not help.",
            up, certain ? (double)siblings : wired,
            up < at_start ? ", as it had before the run" : "");
    }
}

const check nvlink_check = {.of_part = check_nvlinks, .kind = PART_GPU, .needs = NEEDS_FACTS};
