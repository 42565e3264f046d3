#include "backends/cpu/cpu.h"

#include "backends/cpu/procfs.h"
#include "backends/cpu/watch.h"
#include "kernels/clock_probe.h"
#include "util/alloc.h"
#include "util/clock.h"
#include "util/json.h"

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
    pid_t thread;
    int pin_error;
    double steps;
    double seconds;
    double clock_sum_mhz; /* of the readings since the watch began */
    double clock_readings;
} lane_state;

typedef struct {
    device base;
    const json_t *placement;
    hwloc_topology_t topology;
    hwloc_bitmap_t all_cpus;
    lane_state *lanes;
    size_t lane_count;
    double timer_start;
    cpu_counters watch_start;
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

size_t cpu_lanes(const device *self)
{
    return ((const cpu_device *)self)->lane_count;
}

unsigned cpu_of_lane(const device *self, size_t lane)
{
    return ((const cpu_device *)self)->lanes[lane].cpu;
}

size_t cpu_share(const device *self, size_t count, size_t lane)
{
    const size_t lanes = cpu_lanes(self);
    return count / lanes * lane + (lane < count % lanes ? lane : count % lanes);
}

void cpu_launch(device *self, cpu_step *step, void *argument)
{
#pragma omp parallel num_threads((int)cpu_lanes(self))
    step(argument, (size_t)omp_get_thread_num());
}

double cpu_repeat(device *self, cpu_step *step, void *argument, size_t steps)
{
    cpu_device *cpu = (cpu_device *)self;
    /* On cache lines of its own, since every lane reads it at every step. */
    struct {
        _Alignas(128) atomic_bool raised;
    } stop = {false};
    double total = 0;
#pragma omp parallel num_threads((int)cpu->lane_count) reduction(+ : total)
    {
        const size_t lane = (size_t)omp_get_thread_num();
        const double start = clock_seconds();
        size_t done = 0;
        do {
            step(argument, lane);
        } while (++done < steps && !atomic_load_explicit(&stop.raised, memory_order_relaxed));
        if (done >= steps) {
            atomic_store_explicit(&stop.raised, true, memory_order_relaxed);
        }
        cpu->lanes[lane].seconds += clock_seconds() - start;
        cpu->lanes[lane].steps += (double)done;
        total += (double)done;
    }
    return total;
}

static int pin_thread(const cpu_device *cpu, pid_t thread, size_t lane)
{
    hwloc_bitmap_t only = hwloc_bitmap_alloc();
    hwloc_bitmap_only(only, cpu->lanes[lane].cpu);
    const int cause =
        hwloc_set_proc_cpubind(cpu->topology, thread, only, HWLOC_CPUBIND_THREAD) ? errno : 0;
    hwloc_bitmap_free(only);
    return cause;
}

static void pin_lane(void *argument, size_t lane)
{
    cpu_device *cpu = argument;
    cpu->lanes[lane].thread = (pid_t)syscall(SYS_gettid); /* glibc 2.28 has no gettid() */
    cpu->lanes[lane].pin_error = pin_thread(cpu, cpu->lanes[lane].thread, lane);
}

void cpu_make_room_for_library(device *self)
{
    const cpu_device *cpu = (cpu_device *)self;
    hwloc_set_cpubind(cpu->topology, cpu->all_cpus, HWLOC_CPUBIND_THREAD);
}

void cpu_pin_library_threads(device *self)
{
    const cpu_device *cpu = (cpu_device *)self;
    size_t count = 0;
    size_t next = 0;
    long *threads = procfs_list_ids("/proc/self/task", &count);
    for (size_t i = 0; i < count; i++) {
        bool ours = false;
        for (size_t lane = 0; lane < cpu->lane_count; lane++) {
            ours = ours || cpu->lanes[lane].thread == threads[i];
        }
        if (!ours) {
            /* The calling thread does the first share, so these start at the second CPU. */
            next = next + 1 < cpu->lane_count ? next + 1 : 0;
            pin_thread(cpu, (pid_t)threads[i], next);
        }
    }
    free(threads);
}

/* The supervisor has chosen the CPUs. Binding needs only their numbers, and finding the whole
 * topology again would cost every round tenths of a second on a large machine. */
static bool load_flat_topology(cpu_device *cpu)
{
    char description[32];
    snprintf(description, sizeof description, "pu:%d", hwloc_bitmap_last(cpu->all_cpus) + 1);
    return hwloc_topology_init(&cpu->topology) == 0 &&
           hwloc_topology_set_synthetic(cpu->topology, description) == 0 &&
           hwloc_topology_set_flags(cpu->topology, HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM) == 0 &&
           hwloc_topology_load(cpu->topology) == 0;
}

static bool start_team(cpu_device *cpu, error *problem)
{
    if (!load_flat_topology(cpu)) {
        return FAIL(problem, ERROR_SYSTEM, "hwloc cannot bind threads: %s", strerror(errno));
    }
    omp_set_num_threads((int)cpu->lane_count);
    cpu_launch(&cpu->base, pin_lane, cpu);
    for (size_t i = 0; i < cpu->lane_count; i++) {
        const lane_state *lane = &cpu->lanes[i];
        if (!lane->thread || lane->pin_error) {
            return FAIL(problem, ERROR_SYSTEM, "cannot pin a thread to cpu %u: %s", lane->cpu,
                        lane->thread ? strerror(lane->pin_error) : "OpenMP did not start it");
        }
    }
    return true;
}

static void close_cpu(device *self)
{
    cpu_device *cpu = (cpu_device *)self;
    if (cpu->topology) {
        hwloc_topology_destroy(cpu->topology);
    }
    cpu_counters_free(&cpu->watch_start);
    hwloc_bitmap_free(cpu->all_cpus);
    free(cpu->lanes);
    free(cpu);
}

static bool open_cpu(const json_t *placement, device **opened, error *problem)
{
    const json_t *cpus = json_object_get(placement, "cpus");
    cpu_device *cpu = allocate(1, sizeof *cpu);
    *cpu = (cpu_device){.base = {&cpu_device_ops},
                        .placement = placement,
                        .all_cpus = hwloc_bitmap_alloc(),
                        .lanes = allocate(json_array_size(cpus), sizeof *cpu->lanes),
                        .lane_count = json_array_size(cpus)};
    for (size_t i = 0; i < cpu->lane_count; i++) {
        cpu->lanes[i].cpu = (unsigned)json_integer_value(json_array_get(cpus, i));
        hwloc_bitmap_set(cpu->all_cpus, cpu->lanes[i].cpu);
    }
    if (!start_team(cpu, problem)) {
        close_cpu(&cpu->base);
        return false;
    }
    *opened = &cpu->base;
    return true;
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
    for (size_t i = 0; i < cpu->lane_count; i++) {
        cpu->lanes[i].steps = 0;
        cpu->lanes[i].seconds = 0;
        cpu->lanes[i].clock_sum_mhz = 0;
        cpu->lanes[i].clock_readings = 0;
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

/* The middle one of three readings, since an interrupt spoils one. */
static void read_lane_clock(void *argument, size_t lane)
{
    lane_state *own = &((cpu_device *)argument)->lanes[lane];
    const double a = probe_clock_mhz();
    const double b = probe_clock_mhz();
    const double c = probe_clock_mhz();
    own->clock_sum_mhz += fmax(fmin(a, b), fmin(fmax(a, b), c));
    own->clock_readings++;
}

/* A core keeps the clock of its load for a millisecond, so this reads the clock of the sample.
 * Where a library did the work, waking our other threads could disturb its own. */
static void read_between(device *self)
{
    const cpu_device *cpu = (cpu_device *)self;
    if (cpu->lanes[0].steps > 0) {
        cpu_launch(self, read_lane_clock, self);
    } else {
        read_lane_clock(self, 0);
    }
}

static double mean_clock_mhz(const cpu_device *cpu)
{
    double sum_mhz = 0;
    double readings = 0;
    for (size_t i = 0; i < cpu->lane_count; i++) {
        sum_mhz += cpu->lanes[i].clock_sum_mhz;
        readings += cpu->lanes[i].clock_readings;
    }
    return round(sum_mhz / readings);
}

static void stop_watch(device *self, double work, json_t *round)
{
    const cpu_device *cpu = (cpu_device *)self;
    cpu_counters end = cpu_counters_read("", cpu->placement);
    json_t *telemetry = cpu_counters_compare("", cpu->placement, &cpu->watch_start, &end);
    json_object_set_new(telemetry, "clock", json_figure(mean_clock_mhz(cpu)));
    json_object_set_new(round, "telemetry", telemetry);
    cpu_counters_free(&end);
    double steps = 0;
    for (size_t i = 0; i < cpu->lane_count; i++) {
        steps += cpu->lanes[i].steps;
    }
    if (steps > 0) {
        json_t *rates = json_array();
        for (size_t i = 0; i < cpu->lane_count; i++) {
            json_array_append_new(
                rates, json_figure(work * cpu->lanes[i].steps / steps / cpu->lanes[i].seconds));
        }
        json_object_set_new(round, "lanes", rates);
    }
}

const device_ops cpu_device_ops = {
    .kind = DEVICE_CPU,
    .name = "cpu",
    /* A sample is a little over the 1 ms that it must last. */
    .pace = {.sample_seconds = 0.00125, .trial_seconds = 0.005, .warm_up_seconds = 0.02},
    .open = open_cpu,
    .close = close_cpu,
    .start_timer = start_timer,
    .stop_timer = stop_timer,
    .start_watch = start_watch,
    .read_between = read_between,
    .stop_watch = stop_watch,
};
