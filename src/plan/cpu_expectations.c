/* The peak and floor of a case on the CPU, from its cores and its memory. docs/method.md gives the
 * reason for each floor. */
#include "plan/expectations.h"
#include "workloads/memory.h"

#include <math.h>

static size_t kernels_for(const properties *params, isa cap, const peak_kernel **kernels)
{
    return peak_usable_kernels((dtype)param_choice(params, "dtype", dtype_names), cap, kernels);
}

static size_t count_cores(const plan *self, const planned_case *each)
{
    const cpu_slot *slots = case_slots(self->machine, each);
    size_t cores = 0;
    for (size_t i = 0; i < each->site.threads; i++) {
        cores += slots[i].rank_in_core == 0;
    }
    return cores;
}

/* The share of the machine's NUMA nodes with CPUs that the case runs on. */
static double share_of_nodes(const plan *self, const planned_case *each)
{
    return (double)cpu_count_nodes(case_slots(self->machine, each), each->site.threads) /
           (double)self->machine->node_count;
}

static void set_floor_share(const planned_case *each, double share, case_description *description)
{
    description->floor_share = each->rules.usual_floor ? share : each->rules.floor_share;
}

/* The floor is lower on a virtual machine, which may have only half of each core, and where the
 * table's rate is uncertain. */
static double peak_floor_share(bool is_virtual, bool is_sure)
{
    if (is_virtual) {
        return is_sure ? 0.3 : 0.2;
    }
    return is_sure ? 0.7 : 0.45;
}

static void expect_peak(const plan *self, const planned_case *each, case_description *description)
{
    const peak_kernel *kernels[MOST_PEAK_KERNELS];
    const size_t kernel_count = kernels_for(&each->params, self->cap, kernels);
    const core_rate rates[] = {processor_core_rate(&self->cpu, false, kernels, kernel_count),
                               processor_core_rate(&self->cpu, true, kernels, kernel_count)};
    const cpu_slot *slots = case_slots(self->machine, each);
    double operations = 0;
    for (size_t i = 0; i < each->site.threads; i++) {
        operations += slots[i].rank_in_core == 0 ? rates[slots[i].kind > 0].operations : 0;
    }
    const char *core_name = rates[slots[0].kind > 0].core_name;
    const bool is_virtual = self->machine->identity.is_virtual;
    description->operations_a_cycle = operations;
    description->is_virtual = is_virtual;
    description->peak_source = core_name ? PEAK_ARCHITECTURE : PEAK_ESTIMATE;
    description->peak_reference =
        format_string("the measured clock times the operations a cycle of %s",
                      core_name ? core_name : "the slowest core with these instructions");
    set_floor_share(each,
                    peak_floor_share(is_virtual, core_name && dtype_bytes(kernels[0]->type) >= 4),
                    description);
}

static void expect_clock(const processor *cpu, case_description *description)
{
    /* No processor that is sold for this work runs below this clock. */
    const double least_mhz = 1000;
    description->nominal_mhz = cpu->nominal_mhz;
    description->clock_floor_mhz =
        isnan(cpu->nominal_mhz) ? least_mhz : cpu->clock_floor * cpu->nominal_mhz;
}

static double gemm_floor_share(const plan *self, const planned_case *each)
{
    const peak_kernel *kernels[MOST_PEAK_KERNELS];
    kernels_for(&self->cases[each->ceiling].params, self->cap, kernels);
    const bool spans_nodes =
        cpu_count_nodes(case_slots(self->machine, each), each->site.threads) > 1;
    if (peak_uses_matrix_unit(kernels[0])) {
        return 0.1;
    }
    const bool is_narrow = !property_is(&each->params, "dtype", "fp32") &&
                           !property_is(&each->params, "dtype", "fp64");
    if (each->read_ceiling != NO_INDEX && is_narrow) {
        return 0.15;
    }
    if (each->read_ceiling != NO_INDEX || is_narrow) {
        return spans_nodes ? 0.25 : 0.4;
    }
    return spans_nodes ? 0.4 : 0.6;
}

/* A continuous load outlasts the turbo clock at which its ceiling was measured. Beside GPUs, it
 * also shares its caches, memory and power with their workers. */
static double share_under_load(const plan *self)
{
    if (!(self->duration_seconds > 0)) {
        return 1;
    }
    return self->gpus && self->gpus->count > 0 ? 0.7 : 0.8;
}

/* Two modules on one channel are no faster than one. NAN where the peak is unknown. */
static double memory_peak(const plan *self, const planned_case *each)
{
    const memory_modules *modules = &self->machine->modules;
    const double channel_bits = 64 * self->cpu.channels * (double)self->machine->socket_count;
    /* Where the table has no channels, ignore a single module: a virtual machine may invent one. */
    if (modules->count < (isnan(channel_bits) ? 2 : 1) ||
        !memory_is_past_caches(&each->params, &each->site)) {
        return NAN;
    }
    return share_of_nodes(self, each) * fmin(modules->width_bits, channel_bits) / 8 *
           modules->megatransfers / 1000;
}

/* Healthy servers read at 65 to 90% of the peak, so half of that is under the floor. Stores cost
 * more on some processors, so a write and a copy have a lower one. */
static double memory_floor(const plan *self, const planned_case *each, double cores, double peak)
{
    /* Without the table, two modules on each channel would make the peak twice too high. */
    if (isnan(self->cpu.channels)) {
        return fmin(2 * cores, 0.2 * peak);
    }
    const bool mostly_reads =
        property_is(&each->params, "op", "read") || property_is(&each->params, "op", "triad");
    return mostly_reads ? fmin(2.5 * cores, 0.45 * peak) : fmin(2 * cores, 0.35 * peak);
}

static void expect_memory(const plan *self, const planned_case *each, case_description *description)
{
    const memory_modules *modules = &self->machine->modules;
    const double cores = (double)count_cores(self, each);
    const double peak = memory_peak(self, each);
    double floor = 1.5 * fmin(cores, 4) + 0.5 * fmax(cores - 4, 0);
    if (!isnan(peak)) {
        floor = memory_floor(self, each, cores, peak);
        description->peak = peak;
        description->peak_source = isnan(self->cpu.channels) ? PEAK_ESTIMATE : PEAK_ARCHITECTURE;
        description->peak_reference =
            format_string("the channels of %zu memory modules at %.0f MT/s", modules->count,
                          modules->megatransfers);
    }
    if (!isnan(each->rules.floor_share)) {
        description->floor = each->rules.floor_share * peak;
    } else if (each->rules.usual_floor && memory_is_past_caches(&each->params, &each->site)) {
        description->floor = floor;
        description->floor_source =
            copy_string(isnan(peak) ? "the least that healthy cores reach" : "the memory modules");
    }
}

bool has_cpu_peak(const plan *self, const planned_case *each)
{
    const roofline_role role = each->workload->traits.roofline;
    return !each->site.gpu && !case_is_distributed(each) && !each->skipped &&
           (role == ROOFLINE_ARITHMETIC ||
            (role == ROOFLINE_BANDWIDTH && !isnan(memory_peak(self, each))));
}

void add_cpu_expectations(const plan *self, const planned_case *each, case_description *description)
{
    const case_rules *rules = &each->rules;
    const workload_form *form = form_at(each->workload, &each->site);
    const roofline_role role = each->workload->traits.roofline;
    if (role == ROOFLINE_ARITHMETIC && rules->usual_floor) {
        expect_clock(&self->cpu, description);
    }
    if (!isnan(rules->peak)) {
        if (role == ROOFLINE_PRODUCT && rules->usual_floor) {
            description->floor = 0.6 * rules->peak;
        }
    } else if (role == ROOFLINE_ARITHMETIC) {
        expect_peak(self, each, description);
    } else if (role == ROOFLINE_BANDWIDTH) {
        expect_memory(self, each, description);
    } else if (role == ROOFLINE_PRODUCT && each->ceiling != NO_INDEX) {
        set_floor_share(each, share_under_load(self) * gemm_floor_share(self, each), description);
    } else if (each->ceiling != NO_INDEX && form->floor_share) {
        /* Threads that wait for each other across NUMA nodes lose more than a plain read does. */
        const size_t nodes = cpu_count_nodes(case_slots(self->machine, each), each->site.threads);
        set_floor_share(each,
                        (nodes > 1 ? 0.5 : 1) * form->floor_share(&each->params, &each->site, NAN),
                        description);
        /* The figure depends on how truepeak's own engine scales, and not only on the hardware. */
        description->advisory = description->advisory || rules->usual_floor;
    }
}
