/* The memory test on the host, with the ECC counters around it. */
#include "backends/cpu/cpu.h"
#include "backends/linux/edac.h"
#include "model/part_verdict.h"
#include "util/text.h"
#include "workloads/memtest_host.h"

#include <math.h>
#include <stdlib.h>

/* Threads and bandwidth grow together, so the usual size takes about as long on any machine. */
static const double usual_bytes_a_thread = 0x1p27;
static const double least_usual_bytes = 0x1p28;
static const double most_usual_bytes = 0x1p33;

typedef struct {
    host_memory memory;
    memtest_passes passes;
    edac_counts before, rise;
} memtest_state;

/* The worker works this out again, from what is free by then. */
static double spare_bytes(const case_site *site)
{
    const memory_room room = {site->free_bytes, site->free_bytes};
    return isfinite(room.free_bytes) ? room.free_bytes - reserve_bytes(room) : INFINITY;
}

static bool complete(properties *params, const case_site *site, error *problem)
{
    const double by_threads = usual_bytes_a_thread * (double)site->threads;
    return memtest_complete(params, site,
                            fmin(most_usual_bytes, fmax(least_usual_bytes, by_threads)),
                            spare_bytes(site), problem);
}

static case_cost cost(const properties *params, const case_site *site)
{
    const memory_amount amount = memtest_amount(params);
    const double bytes =
        amount.share > 0 ? fmin(amount.share * site->free_bytes, spare_bytes(site)) : amount.bytes;
    case_cost found = memtest_cost(params, bytes);
    /* A share shrinks to fit, so it is never too large. */
    found.memory_bytes = amount.share > 0 ? bytes / 2 : bytes;
    return found;
}

static char *name_place(const memtest_state *self)
{
    const fault_site *site = &self->memory.fault;
    if (self->passes.fault.errors.kind == ERRORS_OF_CORE) {
        return format_string("CPU %u", cpu_of_thread(self->memory.on, site->thread));
    }
    return site->numa >= 0 ? format_string("NUMA node %d", site->numa) : NULL;
}

static bool check_for_faults(memtest_state *self, error *problem)
{
    edac_free(&self->rise);
    self->rise = edac_read_since(&self->before);
    if (memtest_failed(&self->passes)) {
        char *place = name_place(self);
        memtest_report_fault(&self->passes, place, self->memory.fault.physical_address, problem);
        free(place);
        return false;
    }
    const char *module = edac_worst_module(&self->rise);
    return !(self->rise.uncorrected > 0) ||
           FAIL(problem, ERROR_WRONG,
                "the memory had %.0f uncorrectable error%s during its test%s%s",
                self->rise.uncorrected, plural_ending(self->rise.uncorrected),
                module ? ", on " : "", or_empty(module));
}

static size_t setup(void *state, const workload_job *job, error *problem)
{
    memtest_state *self = state;
    self->before = edac_read();
    self->passes = memtest_start(job, &host_memory_access, &self->memory);
    if (!host_memory_open(&self->memory, job, problem)) {
        return 0;
    }
    while (!memtest_failed(&self->passes) && claim_step(&self->memory.claimed)) {
        memtest_fill(&self->passes);
    }
    return check_for_faults(self, problem) &&
           (claimed_bytes(&self->memory.claimed) > 0 ||
            FAIL(problem, ERROR_UNSUPPORTED, "other processes took the memory that was free"));
}

static double run(void *state, size_t variant, size_t calls)
{
    (void)variant;
    double bytes = 0;
    for (size_t call = 0; call < calls; call++) {
        bytes += memtest_begin_pass(&((memtest_state *)state)->passes);
    }
    return bytes;
}

static bool verify(void *state, size_t variant, error *problem)
{
    (void)variant;
    memtest_finish_pass(&((memtest_state *)state)->passes);
    return check_for_faults(state, problem);
}

static void add_readings(const void *state, measurement *round)
{
    const edac_counts *rise = &((const memtest_state *)state)->rise;
    round->corrected_errors = rise->corrected;
    round->uncorrected_errors = rise->uncorrected;
    round->worst_module = copy_string(edac_worst_module(rise));
}

static char *advise(const memtest_state *self, const char *module)
{
    if (module) {
        return format_string("Replace the module %s.", module);
    }
    const memory_fault *found = &self->passes.fault;
    if (found->errors.kind == ERRORS_OF_CORE) {
        return copy_string("Run `truepeak run integrity` to find the faulty unit.");
    }
    return copy_string(found->errors.kind == ERRORS_OF_DATA
                           ? "Drain the host, and find the module with the vendor's diagnostic."
                           : "Find the module in the BMC's event log, and replace it.");
}

static void describe_fault(const void *state, case_fault *fault)
{
    const memtest_state *self = state;
    const errors_kind kind = self->passes.fault.errors.kind;
    const char *module = edac_worst_module(&self->rise);
    if (kind == ERRORS_NONE && !(self->rise.uncorrected > 0)) {
        return;
    }
    const bool uncorrectable = kind == ERRORS_UNCORRECTABLE || self->rise.uncorrected > 0;
    fault->code = uncorrectable ? copy_string("memory-error") : NULL;
    fault->part = copy_string(kind == ERRORS_OF_CORE && !uncorrectable ? CPU_PART : MEMORY_PART);
    fault->action = advise(self, module);
    if (kind != ERRORS_NONE) {
        const fault_site *site = &self->memory.fault;
        fault->place = name_place(self);
        memtest_list_fault(&self->passes, site->physical_address, &fault->figures);
        property_set(&fault->figures, "cpu",
                     scalar_integer(cpu_of_thread(self->memory.on, site->thread)));
        if (site->numa >= 0) {
            property_set(&fault->figures, "numa", scalar_integer(site->numa));
        }
    }
    property_set(&fault->figures, "ecc_corrected", scalar_whole(self->rise.corrected));
    property_set(&fault->figures, "ecc_uncorrected", scalar_whole(self->rise.uncorrected));
    if (module) {
        property_set(&fault->figures, "module", scalar_text(module));
    }
}

static void describe(const void *state, size_t variant, properties *metrics)
{
    (void)variant;
    const host_memory *memory = &((const memtest_state *)state)->memory;
    const claimed_memory *claimed = &memory->claimed;
    const memory_coverage coverage = {(double)claimed_bytes(claimed), claimed->wanted_bytes,
                                      claimed->possible_bytes, host_memory_bytes(claimed->root)};
    memtest_describe_coverage(coverage, metrics);
    property_set(metrics, "numa_nodes", scalar_count((double)claimed->areas.count));
    property_set(metrics, "locked", scalar_flag(claimed->locked));
    property_set(metrics, "isa", scalar_text(memory->kernel->name));
}

static void teardown(void *state)
{
    memtest_state *self = state;
    host_memory_close(&self->memory);
    edac_free(&self->rise);
    edac_free(&self->before);
}

const workload_form memtest_on_cpu = {
    .complete = complete,
    .cost = cost,
    .state_bytes = sizeof(memtest_state),
    .setup = setup,
    .run = run,
    .add_readings = add_readings,
    .verify = verify,
    .describe_fault = describe_fault,
    .describe = describe,
    .teardown = teardown,
};
