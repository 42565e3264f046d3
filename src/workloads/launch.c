/* The host's time to launch a kernel, and to wait for one. A device's own timer sees neither. */
#include "backends/gpu/gpu.h"
#include "workloads/workload.h"

#include <stdlib.h>

static const char *const wait_names[] = {"each", "once", NULL};

static const axis axes[] = {
    {.name = "wait",
     .kind = AXIS_CHOICE,
     .choices = wait_names,
     .fallback = "each,once",
     .help = "wait after each launch, or once after many"},
    {0},
};

typedef struct {
    gpu_device *on;
    bool waits_for_each;
    gpu_buffer counter;
    uint32_t launched;
} launch_state;

static case_cost cost(const properties *params, const case_site *site)
{
    (void)params;
    (void)site;
    return (case_cost){.work = 1};
}

static case_bound bound(const properties *params, const case_site *site)
{
    (void)params;
    (void)site;
    return (case_bound){.unjudged = true};
}

static void poison(void *state)
{
    launch_state *self = state;
    self->launched = 0;
    gpu_send(self->on, self->counter, &self->launched, sizeof self->launched);
}

static size_t setup(void *state, const workload_job *job, error *problem)
{
    launch_state *self = state;
    self->on = (gpu_device *)job->on;
    self->waits_for_each = property_is(job->params, "wait", "each");
    self->counter = self->on->ops->allocate(self->on, sizeof self->launched);
    poison(self);
    gpu_prepare(self->on, "memory.cl", "count_launch");
    return gpu_finish(self->on, problem) ? 1 : 0;
}

static double run(void *state, size_t variant, size_t calls)
{
    (void)variant;
    launch_state *self = state;
    for (size_t call = 0; call < calls; call++) {
        GPU_LAUNCH(self->on, "memory.cl", "count_launch", 1, self->counter);
        if (self->waits_for_each || call + 1 == calls) {
            self->on->ops->wait(self->on);
        }
    }
    self->launched += (uint32_t)calls;
    return self->on->failed ? 0 : (double)calls;
}

static bool verify(void *state, size_t variant, error *problem)
{
    (void)variant;
    const launch_state *self = state;
    uint32_t *counted = gpu_fetch(self->on, self->counter, sizeof *counted);
    const bool right = gpu_finish(self->on, problem) &&
                       (*counted == self->launched ||
                        FAIL(problem, ERROR_WRONG, "%u kernels were launched, and %u ran",
                             self->launched, *counted));
    free(counted);
    return right;
}

static void describe(const void *state, size_t variant, properties *metrics)
{
    (void)variant;
    const char *driver = ((const launch_state *)state)->on->info.driver;
    if (driver) {
        property_set(metrics, "driver", scalar_text(driver));
    }
}

static void teardown(void *state)
{
    const launch_state *self = state;
    gpu_release(self->on, self->counter);
}

static const workload_form on_gpu = {
    .cost = cost,
    .bound = bound,
    .host_timed = true,
    .state_bytes = sizeof(launch_state),
    .setup = setup,
    .poison = poison,
    .run = run,
    .verify = verify,
    .describe = describe,
    .teardown = teardown,
};

const workload launch_workload = {
    .name = "launch",
    .summary = "the time to launch a kernel on a GPU, by the host's clock",
    .unit = "µs",
    .is_latency = true,
    .axes = axes,
    .forms = {[DEVICE_GPU] = &on_gpu},
};
