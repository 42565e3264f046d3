/* `integrity` on the CPU. */
#include "backends/cpu/cpu.h"
#include "backends/cpu/procfs.h"
#include "model/metrics.h"
#include "model/part_verdict.h"
#include "util/text.h"
#include "workloads/integrity.h"
#include "workloads/integrity_team.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* What a thread does with a set depends on its instructions, so the cost of one is nominal. */
static const double set_operations = 1e8;

/* A huge page for its copies, and one for its exchange. */
static const double thread_bytes = 0x1p22;

typedef struct {
    const workload_job *job;
    integrity_team team;
    integrity_seeds seeds;
    integrity_fault fault;
} integrity_state;

static pass_size pass_of(const properties *params, double share)
{
    return integrity_pass_size((size_t)property_integer(params, "sets"), share);
}

static bool complete(properties *params, const case_site *site, error *problem)
{
    const integrity_kernel *found[MOST_INTEGRITY_KERNELS];
    const integrity_unit unit = integrity_unit_of(params);
    return integrity_usable_kernels(unit, site->cap, found) > 0 ||
           FAIL(problem, ERROR_UNSUPPORTED, "%s %s unit",
                integrity_usable_kernels(unit, ISA_UNCAPPED, found) > 0
                    ? "--isa leaves out this CPU's"
                    : "this CPU has no",
                integrity_unit_names[unit]);
}

static case_cost cost(const properties *params, const case_site *site)
{
    const double threads = (double)site->threads;
    return (case_cost){.work = set_operations * (double)pass_of(params, 1).sets * threads,
                       .memory_bytes = thread_bytes * threads};
}

/* Under a CPU quota every CPU is still tested, each for its share of the time. */
static size_t setup(void *state, const workload_job *job, error *problem)
{
    integrity_state *self = state;
    integrity_team *team = &self->team;
    const integrity_unit unit = integrity_unit_of(job->params);
    self->job = job;
    self->seeds = integrity_seeds_of(job);
    team->kernel_count = integrity_usable_kernels(unit, job->cap, team->kernels);
    team->pass = pass_of(job->params, fmin(1, cgroup_quota_cores("") / (double)job->site.threads));
    team->access = unit == ALL_UNITS || unit == UNIT_ATOMIC ? &atomic_access : NULL;
    return integrity_team_open(team, job->on, problem);
}

static double run(void *state, size_t variant, size_t calls)
{
    (void)variant;
    integrity_state *self = state;
    self->team.operations = 0;
    for (size_t set = 0; set < calls * self->team.pass.sets && self->fault.threads.count == 0;
         set++) {
        self->fault = integrity_team_run(&self->team, integrity_next_seed(&self->seeds));
    }
    return self->team.operations;
}

/* "0-3,8", of some threads, or of all where there is no list. The caller frees it. */
static char *cpu_ranges(const device *on, const index_list *threads)
{
    index_list cpus = {0};
    for (size_t i = 0; i < (threads ? threads->count : cpu_threads(on)); i++) {
        *LIST_ADD(&cpus) = cpu_of_thread(on, threads ? threads->items[i] : i);
    }
    char *text = number_ranges(&cpus);
    free(cpus.items);
    return text;
}

/* By the kernel's numbers. Both are NAN where they are unknown, or the CPUs have several cores. */
typedef struct {
    double core, socket;
} core_place;

static core_place find_core(const integrity_state *self)
{
    core_place place = {NAN, NAN};
    const index_list *threads = &self->fault.threads;
    FOR_EACH (thread, threads) {
        const unsigned cpu = cpu_of_thread(self->job->on, *thread);
        const core_place own = {
            procfs_number("", "/sys/devices/system/cpu/cpu%u/topology/core_id", cpu),
            procfs_number("", "/sys/devices/system/cpu/cpu%u/topology/physical_package_id", cpu)};
        if (thread > threads->items && !(own.core == place.core && own.socket == place.socket)) {
            return (core_place){NAN, NAN};
        }
        place = own;
    }
    return place;
}

/* The threads of one bad core fail alike, so they cannot outvote the reference. */
static integrity_blame blame_of(const integrity_state *self)
{
    return isnan(find_core(self).core) ? self->fault.blame : BLAMES_EACH;
}

/* "CPU 3", "CPUs 3,67" or "one of CPUs 2-3". The caller frees it. */
static char *name_cpus(const integrity_state *self)
{
    char *cpus = cpu_ranges(self->job->on, &self->fault.threads);
    char *name = format_string("%sCPU%s %s", blame_of(self) == BLAMES_ONE_OF ? "one of " : "",
                               plural_ending((double)self->fault.threads.count), cpus);
    free(cpus);
    return name;
}

static bool verify(void *state, size_t variant, error *problem)
{
    (void)variant;
    const integrity_state *self = state;
    const integrity_fault *fault = &self->fault;
    if (fault->threads.count == 0) {
        return true;
    }
    if (blame_of(self) == BLAMES_REFERENCE) {
        return FAIL(problem, ERROR_UNSUPPORTED,
                    "all %zu CPUs agree in the %s unit (%s %s) and only the reference differs, so "
                    "integrity could not judge them",
                    fault->threads.count, integrity_unit_names[fault->unit], fault->instructions,
                    fault->operation);
    }
    const core_place place = find_core(self);
    char *core = isnan(place.core + place.socket)
                     ? copy_string("")
                     : format_string(" (core %.0f, socket %.0f)", place.core, place.socket);
    char *name = name_cpus(self);
    error_set(problem, ERROR_WRONG,
              "%s%s computed wrongly in the %s unit (%s %s): %.0f of %.0f checks failed, over %.0f "
              "operations",
              name, core, integrity_unit_names[fault->unit], fault->instructions, fault->operation,
              fault->wrong_checks, fault->checks, fault->operations);
    free(name);
    free(core);
    return false;
}

static void describe_fault(const void *state, case_fault *described)
{
    const integrity_state *self = state;
    const integrity_fault *fault = &self->fault;
    if (fault->threads.count == 0) {
        return;
    }
    if (blame_of(self) == BLAMES_REFERENCE) {
        integrity_leave_unjudged("Suspect an emulator or truepeak; --isa leaves instructions out.",
                                 described);
        return;
    }
    const core_place place = find_core(self);
    char *cpus = cpu_ranges(self->job->on, &fault->threads);
    described->part = copy_string(CPU_PART);
    described->place = name_cpus(self);
    described->figures = PROPERTIES({"cpus", scalar_text(cpus)});
    if (!isnan(place.core + place.socket)) {
        property_set(&described->figures, "core", scalar_integer((int64_t)place.core));
        property_set(&described->figures, "socket", scalar_integer((int64_t)place.socket));
    }
    integrity_add_replay(self->job, fault->unit, self->seeds.latest, described);
    param_format(&described->figures, "operation", "%s %s", fault->instructions, fault->operation);
    param_format(&described->figures, "expected", "0x%016" PRIx64, fault->expected);
    param_format(&described->figures, "found", "0x%016" PRIx64, fault->found);
    property_set(&described->figures, "wrong_checks", scalar_count(fault->wrong_checks));
    property_set(&described->figures, "checks", scalar_count(fault->checks));
    free(cpus);
}

static void describe(const void *state, size_t variant, properties *metrics)
{
    (void)variant;
    const integrity_state *self = state;
    bool ran[ALL_UNITS] = {0};
    string_list sets = {0};
    for (size_t i = 0; i < self->team.kernel_count; i++) {
        ran[integrity_operations[self->team.kernels[i]->operation].unit] = true;
        string_list_add_once(&sets, self->team.kernels[i]->name);
    }
    char *cpus = cpu_ranges(self->job->on, NULL);
    char *instructions = string_list_join(&sets, ",");
    property_set(metrics, metric_name(METRIC_CPUS), scalar_text(cpus));
    property_set(metrics, metric_name(METRIC_CPU_COUNT),
                 scalar_count((double)cpu_threads(self->job->on)));
    integrity_describe_units(self->job->params, ran, metrics);
    property_set(metrics, "instructions", scalar_text(instructions));
    free(instructions);
    free(cpus);
    string_list_free(&sets);
}

static void teardown(void *state)
{
    const integrity_state *self = state;
    integrity_team_close(&self->team);
    free(self->fault.threads.items);
}

const workload_form integrity_on_cpu = {
    .complete = complete,
    .cost = cost,
    .state_bytes = sizeof(integrity_state),
    .setup = setup,
    .run = run,
    .verify = verify,
    .describe_fault = describe_fault,
    .describe = describe,
    .teardown = teardown,
};
