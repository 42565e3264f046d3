#include "commands/soak/soak.h"

#include "backends/backend_table.h"
#include "plan/operands.h"
#include "util/units.h"
#include "util/yaml_reader.h"
#include "workloads/gemm_gpu_sizes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define PULSE_KEY "soak_pulses"

static const double usual_seconds = 600;
/* Of a device's memory. The rest is for libraries, verification and other processes. */
static const double most_share = 0.95;
/* Left free on a GPU in any case: for a worker's context and libraries, and for an all-reduce's. */
static const double context_bytes = 0x1p30;
static const double all_reduce_bytes = 5 * 0x1p30;
/* A GPU whose fp64 has under this share of its fp32 has it only so that programs run. */
static const double least_fp64_share = 0.1;
/* With this much to fill, a set of each type fits at the large size. */
static const double large_fill_bytes = 0x1.8p32;

/* `memtest` has this share of what is filled, up to a size whose pass takes a few hundredths of a
 * second on a GPU, and about a tenth on the CPU. */
static const double tested_share = 0.125;
static const double most_tested_gpu_bytes = 0x1p33;
static const double most_tested_bytes_a_thread = 0x1p27;
static const double most_tested_host_bytes = 0x1p32;

/* In the order of their turns. The first that a GPU has draws the most power. */
static const dtype matrix_types[] = {DTYPE_BF16, DTYPE_FP16, DTYPE_FP32, DTYPE_FP8,
                                     DTYPE_FP64, DTYPE_INT8, DTYPE_TF32};

typedef struct {
    const char *const *axes;
    size_t count;
    const char *memory;
    double share, bytes; /* one of them is 0 */
} soak_request;

/* The user's operand that starts so, or NULL. */
static const char *names_axis(const soak_request *asked, const char *start)
{
    for (size_t i = 0; i < asked->count; i++) {
        if (strncasecmp(asked->axes[i], start, strlen(start)) == 0) {
            return asked->axes[i];
        }
    }
    return NULL;
}

/* `gpu` is NULL for the CPU. */
static bool find_fill(const plan *self, const soak_request *asked, const gpu_info *gpu,
                      double *fill_bytes, error *problem)
{
    const double room = gpu ? gpu->memory_bytes : self->machine->memory.bytes;
    const bool shares_host = gpu && (gpu->is_cpu || gpu->is_integrated);
    *fill_bytes = asked->bytes > 0 ? asked->bytes : asked->share * room / (shares_host ? 8 : 1);
    return *fill_bytes <= most_share * room ||
           FAIL(problem, ERROR_INPUT,
                "--memory: %s has %s; give a share up to 95%%, or a smaller size",
                gpu ? gpu->device : "cpu", bytes_label(room).text);
}

/* Adds one product, with the user's axes and those of `own` that are not NULL. */
static bool add_product(plan *self, const soak_request *asked, const char *const own[2],
                        error *problem)
{
    const char **operands = (const char **)allocate(asked->count + 3, sizeof *operands);
    size_t count = 0;
    operands[count++] = "gemm";
    for (size_t i = 0; i < asked->count + 2; i++) {
        operands[count] = i < asked->count ? asked->axes[i] : own[i - asked->count];
        count += operands[count] != NULL;
    }
    const size_t before = self->count;
    const bool ok = plan_operands(operands, count, self, problem) &&
                    (self->count == before + 1 ||
                     FAIL(problem, ERROR_INPUT, "a soak takes one value for each axis")) &&
                    (!property_is(&self->cases[before].params, "size", "best") ||
                     FAIL(problem, ERROR_INPUT, "a soak needs a size, and not best"));
    free((void *)operands);
    return ok;
}

static double tested_bytes(double fill_bytes, double most_bytes)
{
    return exp2(floor(log2(fmax(0x1p12, fmin(tested_share * fill_bytes, most_bytes)))));
}

/* Adds `integrity` and `memtest`, with short passes. `threads` is the user's operand, or NULL. */
static bool add_tests(plan *self, const char *threads, double memory_bytes, error *problem)
{
    const size_t count = threads ? 1 : 0;
    const size_t first = self->count;
    char *size = format_string("size=%.0f", memory_bytes);
    /* Where too little is free for that size, a share takes whatever can be spared. */
    const bool ok =
        plan_operands((const char *[]){"integrity", "sets=1", threads}, 2 + count, self, problem) &&
        (plan_operands((const char *[]){"memtest", "pattern=random", size, threads}, 3 + count,
                       self, problem) ||
         plan_operands((const char *[]){"memtest", "pattern=random", "size=10%", threads},
                       3 + count, self, problem));
    for (size_t i = first; i < self->count; i++) {
        self->cases[i].rules.required = false;
    }
    if (ok) {
        self->cases[self->count - 1].fill_bytes = memory_bytes;
    }
    free(size);
    return ok;
}

/* One type, library or NUMA node asks for the product alone. */
static bool add_cpu_tests(plan *self, const soak_request *asked, size_t product, error *problem)
{
    if (names_axis(asked, "dtype=") || names_axis(asked, "library=") ||
        names_axis(asked, "numa=")) {
        return true;
    }
    planned_case *load = &self->cases[product];
    const double bytes = tested_bytes(
        load->fill_bytes,
        fmin(most_tested_host_bytes, most_tested_bytes_a_thread * (double)load->site.threads));
    load->fill_bytes = fmax(0, load->fill_bytes - bytes);
    return add_tests(self, names_axis(asked, "threads="), bytes, problem);
}

/* The ceiling has the floors of the CPU's clock and of its arithmetic. */
static bool add_ceiling(plan *self, size_t index, error *problem)
{
    const planned_case *product = &self->cases[index];
    properties params = product->skipped
                            ? (properties){0}
                            : product->workload->ceiling(&product->params, &product->site);
    const bool ok =
        params.count == 0 ||
        plan_add_required(self, workload_in_role(ROOFLINE_ARITHMETIC), &params, problem);
    if (ok && params.count > 0) {
        planned_case *ceiling = &self->cases[self->count - 1];
        ceiling->helper = ceiling->rules.usual_floor = true;
        ceiling->rules.required = false;
        self->cases[index].ceiling = self->count - 1;
    }
    properties_free(&params);
    return ok;
}

/* Leaves a core for the worker of each GPU. A size or a library that the user chose has no floor.
 */
static bool add_cpu(plan *self, const soak_request *asked, size_t gpu_count, error *problem)
{
    char *threads = format_string(
        "threads=%.0f", fmax(1, (double)self->machine->performance_threads - (double)gpu_count));
    const size_t index = self->count;
    const bool ok =
        add_product(self, asked, (const char *[2]){names_axis(asked, "threads=") ? NULL : threads},
                    problem) &&
        find_fill(self, asked, NULL, &self->cases[index].fill_bytes, problem) &&
        add_ceiling(self, index, problem) && add_cpu_tests(self, asked, index, problem);
    if (ok) {
        property_set(&self->cases[index].params, "memory", scalar_text(asked->memory));
        self->cases[index].rules.usual_floor =
            !names_axis(asked, "size=") && !names_axis(asked, "library=");
    }
    free(threads);
    return ok;
}

static bool is_loaded_in(const gpu_info *gpu, dtype type)
{
    error ignored;
    if (!back_end_of(gpu)->gemm_reaches_peak) {
        return type == DTYPE_FP32;
    }
    const double fp64_share =
        expectation_of_figure(gpu, "fp64").peak / expectation_of_figure(gpu, "fp32").peak;
    return type == DTYPE_FP32 || (gpu_computes_in(gpu, type, &ignored) &&
                                  !(type == DTYPE_FP64 && fp64_share < least_fp64_share));
}

/* Adds a product in each of the GPU's types, and a copy within its memory. */
static bool add_all_units(plan *self, const soak_request *asked, const char *size, error *problem)
{
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(matrix_types); i++) {
        char *type = format_string("dtype=%s", dtype_names[matrix_types[i]]);
        ok = !is_loaded_in(self->gpus->items, matrix_types[i]) ||
             add_product(self, asked, (const char *[]){type, size}, problem);
        free(type);
    }
    return ok && plan_operands((const char *[]){"memory", "op=copy"}, 2, self, problem);
}

/* The copy takes what it needs, and the products share the rest. Each has whole sets, and at least
 * one. The first comes last, and takes what the others left. */
static void share_fill(planned_case *cases, size_t count, double fill_bytes)
{
    for (size_t i = count; i-- > 0;) {
        planned_case *each = &cases[i];
        if (is_product(each)) {
            const double set_bytes = gemm_gpu_set_bytes(&each->params);
            const double portion = fill_bytes / (double)(i + 1);
            each->fill_bytes =
                fmax(set_bytes, i == 0 ? portion : portion - fmod(portion, set_bytes));
        } else {
            each->fill_bytes = each->cost.gpu_bytes;
        }
        fill_bytes -= each->skipped ? 0 : each->fill_bytes;
    }
}

static double most_fill_bytes(const gpu_info *gpu, bool exchanges)
{
    const double room = gpu->memory_bytes;
    return room - fmin(context_bytes, room / 8) -
           (exchanges && gpu->is_shareable ? fmin(all_reduce_bytes, 3 * room / 8) : 0);
}

/* The plan has only this GPU. With `exchanges`, it takes part in an all-reduce. */
static bool add_gpu(plan *self, const soak_request *asked, const gpu_info *gpu, bool exchanges,
                    error *problem)
{
    double fill_bytes = 0;
    if (!find_fill(self, asked, gpu, &fill_bytes, problem)) {
        return false;
    }
    fill_bytes = fmin(fill_bytes, most_fill_bytes(gpu, exchanges));
    /* Checking draws less power than multiplying, and takes less of a large product's time. */
    const bool large = back_end_of(gpu)->gemm_reaches_peak && fill_bytes >= large_fill_bytes;
    const char *size = large && !names_axis(asked, "size=") ? "size=8192" : NULL;
    const size_t first = self->count;
    if (!(names_axis(asked, "dtype=") ? add_product(self, asked, (const char *[2]){size}, problem)
                                      : add_all_units(self, asked, size, problem))) {
        return false;
    }
    for (size_t i = first; i < self->count; i++) {
        planned_case *each = &self->cases[i];
        each->rules.usual_floor = true;
        each->rules.required = i == first || !is_product(each);
        if (is_product(each)) {
            property_set(&each->params, "memory", scalar_text(asked->memory));
        }
    }
    const double bytes =
        names_axis(asked, "dtype=") ? 0 : tested_bytes(fill_bytes, most_tested_gpu_bytes);
    share_fill(self->cases + first, self->count - first, fill_bytes - bytes);
    return bytes == 0 || add_tests(self, NULL, bytes, problem);
}

static bool add_devices(plan *self, const soak_request *asked, error *problem)
{
    const gpu_list *all = self->gpus;
    const size_t gpu_count = all ? all->count : 0;
    const bool on_cpu = self->on_cpu;
    self->gpus = NULL;
    bool ok = !on_cpu || add_cpu(self, asked, gpu_count, problem);
    self->on_cpu = false;
    for (size_t i = 0; ok && i < gpu_count; i++) {
        const gpu_list only = {&all->items[i], 1};
        self->gpus = &only;
        ok = add_gpu(self, asked, only.items, gpu_count > 1 || self->mode == PLAN_NODE, problem);
        self->gpus = NULL;
    }
    self->gpus = all;
    self->on_cpu = on_cpu;
    return ok;
}

/* Among the ranks of a launch, or among the GPUs of a lone host. */
static bool add_all_reduce(plan *self, error *problem)
{
    property among = {"among", scalar_text("host")};
    const properties params = {&among, self->mode == PLAN_ALONE};
    const size_t first = self->count;
    const bool ok = plan_add_required(self, workload_named("collective"), &params, problem);
    for (size_t i = first; i < self->count; i++) {
        self->cases[i].rules.usual_floor = true;
    }
    return ok;
}

static bool read_request(const options *given, soak_request *asked, error *problem)
{
    *asked = (soak_request){given->operands, given->operand_count,
                            given->memory ? given->memory : "80%"};
    int64_t bytes = 0;
    if (!read_share(asked->memory, &asked->share) && !parse_bytes(asked->memory, &bytes, problem)) {
        return FAIL_WITHIN(problem, "--memory takes a share such as 80%%, or a size");
    }
    asked->bytes = (double)bytes;
    for (size_t i = 0; i < asked->count; i++) {
        if (!strchr(asked->axes[i], '=')) {
            return FAIL(problem, ERROR_INPUT,
                        "'%.60s' is not an axis of gemm; for the time, write --duration 10m",
                        asked->axes[i]);
        }
    }
    return true;
}

/* The participants are unknown until the GPUs have been looked for. */
static bool plan_pulses(const options *given, plan *self, error *problem)
{
    if (given->no_save) {
        return FAIL(problem, ERROR_INPUT,
                    "--pulse can switch the host off, and only a saved run would show that; leave "
                    "out --no-save");
    }
    property_set(&self->manifest_sections, PULSE_KEY, scalar_flag(true));
    return !self->participants || self->participants->gpus.count > 0 ||
           FAIL(problem, ERROR_INPUT,
                "--pulse steps the load of GPUs, and this soak has none; `truepeak info` lists "
                "them");
}

bool plan_soak(const options *given, plan *self, error *problem)
{
    soak_request asked;
    self->duration_seconds = given->duration_seconds > 0 ? given->duration_seconds : usual_seconds;
    /* The choice of types needs the GPUs' products. */
    return read_request(given, &asked, problem) &&
           (!given->pulse || plan_pulses(given, self, problem)) &&
           products_identify(&self->catalogue, given->as, (gpu_list *)self->gpus, problem) &&
           (self->mode == PLAN_EXCHANGES || add_devices(self, &asked, problem)) &&
           (self->mode == PLAN_NODE || add_all_reduce(self, problem));
}

bool soak_has_pulses(const plan *self)
{
    return property_has(&self->manifest_sections, PULSE_KEY);
}
