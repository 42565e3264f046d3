#include "commands/soak/soak.h"

#include "backends/backend_table.h"
#include "plan/operands.h"
#include "util/units.h"
#include "util/yaml_reader.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Of a device's memory. The rest is for libraries, verification and other processes. */
static const double most_share = 0.95;

typedef struct {
    const char *const *axes;
    size_t count;
    const char *memory;
    double share, bytes; /* one of them is 0 */
} soak_request;

static bool names_axis(const soak_request *asked, const char *start)
{
    for (size_t i = 0; i < asked->count; i++) {
        if (strncasecmp(asked->axes[i], start, strlen(start)) == 0) {
            return true;
        }
    }
    return false;
}

static bool has_matrix_units(const gpu_info *gpu)
{
    return gpu && back_end_of(gpu)->gemm_reaches_peak;
}

/* Matrix units draw the most power. */
static const char *usual_type(const gpu_info *gpu)
{
    error ignored;
    if (!has_matrix_units(gpu)) {
        return "dtype=fp32";
    }
    return gpu_computes_in(gpu, DTYPE_BF16, &ignored) ? "dtype=bf16" : "dtype=fp16";
}

static bool set_fill(const plan *self, planned_case *added, const soak_request *asked,
                     error *problem)
{
    const gpu_info *gpu = added->site.gpu;
    const double room = gpu ? gpu->memory_bytes : self->machine->memory.bytes;
    const bool shares_host = gpu && gpu->is_cpu;
    added->fill_bytes =
        asked->bytes > 0 ? asked->bytes : asked->share * room / (shares_host ? 8 : 1);
    property_set(&added->params, "memory", scalar_text(asked->memory));
    return added->fill_bytes <= most_share * room ||
           FAIL(problem, ERROR_INPUT,
                "--memory: %s has %s; give a share up to 95%%, or a smaller size",
                case_device(added), bytes_label(room).text);
}

/* Adds the case of one GPU, or with NULL that of the CPU. The CPU's case leaves a core for the
 * worker of each of `gpu_count` GPUs. */
static bool add_device(plan *self, const soak_request *asked, gpu_info *gpu, size_t gpu_count,
                       error *problem)
{
    const char **operands = (const char **)allocate(asked->count + 3, sizeof *operands);
    char *threads = format_string(
        "threads=%.0f", fmax(1, (double)self->machine->performance_threads - (double)gpu_count));
    size_t count = 0;
    operands[count++] = "gemm";
    for (size_t i = 0; i < asked->count; i++) {
        operands[count++] = asked->axes[i];
    }
    if (!names_axis(asked, gpu ? "dtype=" : "threads=")) {
        operands[count++] = gpu ? usual_type(gpu) : threads;
    }
    /* A long product leaves the GPU little time to cool while it is checked. */
    if (has_matrix_units(gpu) && gpu->memory_bytes >= 0x1p33 && !names_axis(asked, "size=")) {
        operands[count++] = "size=8192";
    }
    const gpu_list only = {gpu, gpu != NULL};
    const gpu_list *all = self->gpus;
    const size_t before = self->count;
    self->gpus = &only;
    self->on_cpu = !gpu;
    const bool ok = plan_operands(operands, count, self, problem) &&
                    (self->count == before + 1 ||
                     FAIL(problem, ERROR_INPUT, "a soak takes one value for each axis")) &&
                    (!property_is(&self->cases[before].params, "size", "best") ||
                     FAIL(problem, ERROR_INPUT, "a soak needs a size, and not best")) &&
                    set_fill(self, &self->cases[before], asked, problem);
    self->gpus = all;
    free(threads);
    free((void *)operands);
    return ok;
}

bool plan_soak(plan *self, const char *const *axes, size_t count, const char *memory,
               error *problem)
{
    soak_request asked = {axes, count, memory};
    int64_t bytes = 0;
    if (!read_share(memory, &asked.share) && !parse_bytes(memory, &bytes, problem)) {
        return FAIL_WITHIN(problem, "--memory takes a share such as 80%%, or a size");
    }
    asked.bytes = (double)bytes;
    for (size_t i = 0; i < count; i++) {
        if (!strchr(axes[i], '=')) {
            return FAIL(problem, ERROR_INPUT,
                        "'%.60s' is not an axis of gemm; for the time, write --duration 10m",
                        axes[i]);
        }
    }
    if (self->mode == PLAN_EXCHANGES) {
        return plan_add_required(self, workload_named("collective"), NULL, problem);
    }
    const size_t gpu_count = self->gpus ? self->gpus->count : 0;
    const bool on_cpu = self->on_cpu;
    bool ok = !on_cpu || add_device(self, &asked, NULL, gpu_count, problem);
    for (size_t i = 0; ok && i < gpu_count; i++) {
        ok = add_device(self, &asked, &self->gpus->items[i], 0, problem);
    }
    self->on_cpu = on_cpu;
    return ok;
}
