#include "backends/cpu/cpu.h"

#include "backends/cpu/procfs.h"
#include "backends/cpu/watch.h"
#include "kernels/clock_probe.h"
#include "util/clock.h"

#include <errno.h>
#include <hwloc.h>
#include <math.h>
#include <omp.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef struct {
    unsigned cpu;
    pid_t id;
    int pin_error;
    double steps;
    double seconds;
    double clock_sum_mhz; /* of the readings since the watch began */
    double clock_readings;
} thread_state;

typedef struct {
    device base;
    const cpu_placement *placement;
    hwloc_topology_t topology;
    hwloc_bitmap_t all_cpus;
    thread_state *threads;
    size_t thread_count;
    double timer_start;
    cpu_counters watch_start;
    bool has_library;
} cpu_device;

bool cpu_lacks_type(dtype type, bool by_cap, error *problem)
{
    return FAIL(problem, ERROR_UNSUPPORTED, "%s %s instructions",
                by_cap ? "--isa leaves out this CPU's" : "this CPU has no", dtype_names[type]);
}

bool cpu_computes_in(dtype type, isa cap, error *problem)
{
    return isa_computes_in(type, cap) ||
           cpu_lacks_type(type, isa_computes_in(type, ISA_UNCAPPED), problem);
}

size_t cpu_threads(const device *self)
{
    return ((const cpu_device *)self)->thread_count;
}

unsigned cpu_of_thread(const device *self, size_t thread)
{
    return ((const cpu_device *)self)->threads[thread].cpu;
}

size_t cpu_share(const device *self, size_t count, size_t thread)
{
    const size_t threads = cpu_threads(self);
    return count / threads * thread + (thread < count % threads ? thread : count % threads);
}

void cpu_launch(device *self, cpu_step *step, void *argument)
{
#pragma omp parallel num_threads((int)cpu_threads(self))
    step(argument, (size_t)omp_get_thread_num());
}

double cpu_repeat(device *self, cpu_step *step, void *argument, size_t steps)
{
    cpu_device *cpu = (cpu_device *)self;
    /* The flag has cache lines of its own, since every thread reads it at every step. */
    struct {
        _Alignas(128) atomic_bool raised;
    } stop = {false};
    double total = 0;
#pragma omp parallel num_threads((int)cpu->thread_count) reduction(+ : total)
    {
        const size_t thread = (size_t)omp_get_thread_num();
        const double start = clock_seconds();
        size_t done = 0;
        do {
            step(argument, thread);
        } while (++done < steps && !atomic_load_explicit(&stop.raised, memory_order_relaxed));
        if (done >= steps) {
            atomic_store_explicit(&stop.raised, true, memory_order_relaxed);
        }
        cpu->threads[thread].seconds += clock_seconds() - start;
        cpu->threads[thread].steps += (double)done;
        total += (double)done;
    }
    return total;
}

static int pin_thread(const cpu_device *cpu, pid_t id, size_t thread)
{
    hwloc_bitmap_t only = hwloc_bitmap_alloc();
    hwloc_bitmap_only(only, cpu->threads[thread].cpu);
    const int cause =
        hwloc_set_proc_cpubind(cpu->topology, id, only, HWLOC_CPUBIND_THREAD) ? errno : 0;
    hwloc_bitmap_free(only);
    return cause;
}

static void pin_own_thread(void *argument, size_t thread)
{
    cpu_device *cpu = argument;
    cpu->threads[thread].id = (pid_t)syscall(SYS_gettid); /* glibc 2.28 has no gettid() */
    cpu->threads[thread].pin_error = pin_thread(cpu, cpu->threads[thread].id, thread);
}

/* A new thread inherits the binding of the one that starts it. */
static void unpin_caller(const cpu_device *cpu)
{
    hwloc_set_cpubind(cpu->topology, cpu->all_cpus, HWLOC_CPUBIND_THREAD);
}

void cpu_make_room_for_library(device *self)
{
    cpu_device *cpu = (cpu_device *)self;
    cpu->has_library = true;
    unpin_caller(cpu);
}

void cpu_pin_library_threads(device *self)
{
    const cpu_device *cpu = (cpu_device *)self;
    size_t next = 0;
    const index_list ids = procfs_list_ids("/proc/self/task");
    FOR_EACH (id, &ids) {
        bool ours = false;
        for (size_t thread = 0; thread < cpu->thread_count; thread++) {
            ours = ours || cpu->threads[thread].id == (pid_t)*id;
        }
        if (!ours) {
            /* The calling thread does the first share, so these start at the second CPU. */
            next = next + 1 < cpu->thread_count ? next + 1 : 0;
            pin_thread(cpu, (pid_t)*id, next);
        }
    }
    free(ids.items);
}

/* Binding needs only the CPUs' numbers, so the topology is synthetic. Reading the real one would
 * cost every round tenths of a second on a large machine. */
static bool load_flat_topology(cpu_device *cpu)
{
    char description[32];
    snprintf(description, sizeof description, "pu:%d", hwloc_bitmap_last(cpu->all_cpus) + 1);
    return hwloc_topology_init(&cpu->topology) == 0 &&
           hwloc_topology_set_synthetic(cpu->topology, description) == 0 &&
           hwloc_topology_set_flags(cpu->topology, HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM) == 0 &&
           hwloc_topology_load(cpu->topology) == 0;
}

bool cpu_resume(device *self, error *problem)
{
    cpu_device *cpu = (cpu_device *)self;
    omp_set_num_threads((int)cpu->thread_count);
    unpin_caller(cpu);
    cpu_launch(&cpu->base, pin_own_thread, cpu);
    if (cpu->has_library) {
        unpin_caller(cpu);
    }
    for (size_t i = 0; i < cpu->thread_count; i++) {
        const thread_state *thread = &cpu->threads[i];
        if (!thread->id || thread->pin_error) {
            return FAIL(problem, ERROR_SYSTEM, "cannot pin a thread to cpu %u: %s", thread->cpu,
                        thread->id ? strerror(thread->pin_error)
                                   : "OpenMP did not start the thread");
        }
    }
    return true;
}

static bool start_team(cpu_device *cpu, error *problem)
{
    return (load_flat_topology(cpu) ||
            FAIL(problem, ERROR_SYSTEM, "hwloc cannot bind threads: %s", strerror(errno))) &&
           cpu_resume(&cpu->base, problem);
}

static void close_cpu(device *self)
{
    cpu_device *cpu = (cpu_device *)self;
    if (cpu->topology) {
        hwloc_topology_destroy(cpu->topology);
    }
    cpu_counters_free(&cpu->watch_start);
    hwloc_bitmap_free(cpu->all_cpus);
    free(cpu->threads);
    free(cpu);
}

static void start_timer(device *self)
{
    ((cpu_device *)self)->timer_start = clock_seconds();
}

static double stop_timer(device *self)
{
    return clock_seconds() - ((cpu_device *)self)->timer_start;
}

static void start_watch(device *self)
{
    cpu_device *cpu = (cpu_device *)self;
    for (size_t i = 0; i < cpu->thread_count; i++) {
        cpu->threads[i] = (thread_state){.cpu = cpu->threads[i].cpu, .id = cpu->threads[i].id};
    }
    cpu_counters_free(&cpu->watch_start);
    cpu->watch_start = cpu_counters_read("", cpu->placement);
}

static double probe_clock_mhz(void)
{
    const double before = clock_seconds();
    const double start = clock_seconds();
    clock_probe();
    /* In a sandbox, asking for the time can take as long as the probe. */
    return 1e-6 * CLOCK_PROBE_CYCLES / fmax(1e-9, clock_seconds() - start - (start - before));
}

/* Takes the median of three readings, since an interrupt may spoil one. */
static void read_thread_clock(void *argument, size_t thread)
{
    thread_state *own = &((cpu_device *)argument)->threads[thread];
    const double a = probe_clock_mhz();
    const double b = probe_clock_mhz();
    const double c = probe_clock_mhz();
    own->clock_sum_mhz += fmax(fmin(a, b), fmin(fmax(a, b), c));
    own->clock_readings++;
}

/* A core keeps the clock of its load for a millisecond, so this reads the clock of the sample.
 * After a library's work only the first thread reads, since waking ours could disturb the
 * library's. */
static void read_between(device *self)
{
    const cpu_device *cpu = (cpu_device *)self;
    if (cpu->threads[0].steps > 0) {
        cpu_launch(self, read_thread_clock, self);
    } else {
        read_thread_clock(self, 0);
    }
}

static double mean_clock_mhz(const cpu_device *cpu)
{
    double sum_mhz = 0;
    double readings = 0;
    for (size_t i = 0; i < cpu->thread_count; i++) {
        sum_mhz += cpu->threads[i].clock_sum_mhz;
        readings += cpu->threads[i].clock_readings;
    }
    return round(sum_mhz / readings);
}

static void stop_watch(device *self, double work, measurement *round)
{
    const cpu_device *cpu = (cpu_device *)self;
    cpu_counters end = cpu_counters_read("", cpu->placement);
    round->telemetry = cpu_counters_compare("", cpu->placement, &cpu->watch_start, &end);
    round->telemetry.signals[CPU_CLOCK] = mean_clock_mhz(cpu);
    cpu_counters_free(&end);
    double steps = 0;
    for (size_t i = 0; i < cpu->thread_count; i++) {
        steps += cpu->threads[i].steps;
    }
    for (size_t i = 0; steps > 0 && i < cpu->thread_count; i++) {
        *LIST_ADD(&round->thread_rates) =
            work * cpu->threads[i].steps / steps / cpu->threads[i].seconds;
    }
}

static const device_ops cpu_device_ops = {
    .kind = DEVICE_CPU,
    /* A sample is a little over the 1 ms that it must last. */
    .pace = {.sample_seconds = 0.00125, .trial_seconds = 0.005, .warm_up_seconds = 0.02},
    .close = close_cpu,
    .start_timer = start_timer,
    .stop_timer = stop_timer,
    .start_watch = start_watch,
    .read_between = read_between,
    .stop_watch = stop_watch,
};

bool cpu_open(const cpu_placement *placement, device **opened, error *problem)
{
    const index_list *cpus = &placement->cpus;
    cpu_device *cpu = allocate(1, sizeof *cpu);
    *cpu = (cpu_device){.base = {&cpu_device_ops},
                        .placement = placement,
                        .all_cpus = hwloc_bitmap_alloc(),
                        .threads = allocate(cpus->count, sizeof *cpu->threads),
                        .thread_count = cpus->count};
    for (size_t i = 0; i < cpu->thread_count; i++) {
        cpu->threads[i].cpu = (unsigned)cpus->items[i];
        hwloc_bitmap_set(cpu->all_cpus, cpu->threads[i].cpu);
    }
    if (!start_team(cpu, problem)) {
        close_cpu(&cpu->base);
        return false;
    }
    *opened = &cpu->base;
    return true;
}
