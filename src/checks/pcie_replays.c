/* Warns of a GPU whose PCIe link had to send many packets again during the run. */
#include "checks/check.h"
#include "checks/gpu_facts.h"

#include <math.h>

/* PCIe allows one bit error in 10^12. At 1 GT/s on one lane, that is 0.06 errors a minute. */
static const double errors_a_gigatransfer_minute = 0.06;

static double gigatransfers_of(double generation)
{
    return generation < 3 ? 2.5 * generation : exp2(generation);
}

/* A healthy link has some replays too, so only their rise counts. A run under a minute is allowed
 * a whole minute's. */
static void check_replays(const evidence *known, const part *gpu, check_output *out)
{
    const double replays =
        health_after(gpu->history)->pcie_replays - health_before(gpu->history)->pcie_replays;
    const double allowed = errors_a_gigatransfer_minute *
                           gigatransfers_of(gpu->gpu->pcie_generation) * gpu->gpu->pcie_width *
                           fmax(1, known->whole->seconds / 60);
    if (replays > allowed) {
        add_gpu_finding(
            out, FINDING_PCIE_REPLAYS, SEVERITY_WARN, gpu,
            "had %.0f PCIe replays during the run, where a healthy link has at most %.0f. "
            "Reseat the GPU and its riser.",
            replays, floor(allowed));
    }
}

const check pcie_replay_check = {.of_part = check_replays, .kind = PART_GPU, .needs = NEEDS_FACTS};
