/* Reports ECC errors and remapped rows in a GPU's memory. */
#include "checks/check.h"
#include "checks/gpu_facts.h"

static void check_memory(const evidence *known, const part *gpu, check_output *out)
{
    (void)known;
    const gpu_health *before = health_before(gpu->history);
    const gpu_health *after = health_after(gpu->history);
    const double uncorrected = after->ecc_uncorrected - before->ecc_uncorrected;
    const double corrected = after->ecc_corrected - before->ecc_corrected;
    const double rows = (after->rows_corrected - before->rows_corrected) +
                        (after->rows_uncorrected - before->rows_uncorrected);
    if (uncorrected > 0) {
        add_gpu_finding(out, FINDING_ECC_ERROR, SEVERITY_FAIL, gpu,
                        "had %.0f uncorrectable ECC errors during the run, so its memory is losing "
                        "data. Reset it with `nvidia-smi -r`, and have it replaced if they come "
                        "back.",
                        uncorrected);
    } else if (before->ecc_uncorrected > 0) {
        add_gpu_finding(out, FINDING_ECC_HISTORY, SEVERITY_WARN, gpu,
                        "has had %.0f uncorrectable ECC errors since its driver was loaded, though "
                        "none in this run. Reset it with `nvidia-smi -r`, and watch it.",
                        before->ecc_uncorrected);
    }
    if (corrected > 0) {
        add_gpu_finding(out, FINDING_ECC_CORRECTED, SEVERITY_WARN, gpu,
                        "corrected %.0f ECC errors during the run. No data was lost, but a count "
                        "that keeps rising means that its memory is failing.",
                        corrected);
    }
    if (after->remap_failed > 0) {
        add_gpu_finding(
            out, FINDING_REMAP_FAILED, SEVERITY_FAIL, gpu,
            "could not put a spare row of memory in place of a bad one. Have it replaced.");
    } else if (after->remap_pending > 0 || rows > 0) {
        add_gpu_finding(out, FINDING_REMAP_PENDING, SEVERITY_WARN, gpu,
                        "has a bad row of memory that is waiting for a spare. Reset it with "
                        "`nvidia-smi -r` before you use it.");
    }
}

const check gpu_memory_check = {.of_part = check_memory, .kind = PART_GPU, .needs = NEEDS_FACTS};
