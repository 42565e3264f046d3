/* Reports a GPU that was slowed by thermal throttling, by its hardware or by a lowered power limit.
 */
#include "checks/check.h"
#include "checks/gpu_facts.h"

static void check_throttling(const evidence *known, const part *gpu, check_output *out)
{
    const bool by_hardware = throttled_share(gpu->history, THROTTLE_HARDWARE_THERMAL) > 0;
    const double thermal = throttled_share(gpu->history, THROTTLE_THERMAL);
    /* A thermal slowdown also raises the general flag. */
    const double slowdown = throttled_share(
        gpu->history, THROTTLE_POWER_BRAKE | (by_hardware ? 0 : THROTTLE_HARDWARE_SLOWDOWN));
    if (thermal > 0) {
        const bool serious = by_hardware || (known->is_soak && thermal >= LASTING_THROTTLE_SHARE);
        add_gpu_finding(out, FINDING_THERMAL_THROTTLE,
                        serious ? speed_severity(known, FINDING_THERMAL_THROTTLE) : SEVERITY_WARN,
                        gpu,
                        "was thermally throttled by its %s in %.0f%% of the samples, and reached "
                        "%.0f °C. Check the fans, the airflow or coolant, and the heat sink.",
                        by_hardware ? "hardware" : "driver", 100 * thermal,
                        highest_sample(gpu->history, GPU_TEMPERATURE));
    }
    if (slowdown > 0) {
        add_gpu_finding(out, FINDING_HARDWARE_SLOWDOWN,
                        speed_severity(known, FINDING_HARDWARE_SLOWDOWN), gpu,
                        "was slowed by its hardware or the server's power brake in %.0f%% of the "
                        "samples. Check the power supplies and the GPU's power cables.",
                        100 * slowdown);
    }
    if (gpu_power_is_limited(gpu->gpu)) {
        add_gpu_finding(out, FINDING_POWER_LIMITED, SEVERITY_WARN, gpu,
                        "is limited to %.0f W, where its default is %.0f W. Raise it with "
                        "`nvidia-smi -pl`, unless that is intended.",
                        gpu->gpu->power_limit_watts, gpu->gpu->default_power_limit_watts);
    }
}

const check throttling_check = {
    .of_part = check_throttling, .kind = PART_GPU, .needs = NEEDS_FACTS};
