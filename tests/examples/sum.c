/* An example of a workload: one thread adds up an array of integers. */
#include "workloads/workload.h"

#include <stdlib.h>

static const axis axes[] = {
    {.name = "size", .kind = AXIS_BYTES, .fallback = "1MiB", .help = "of the array"},
    {0},
};

typedef struct {
    uint64_t *numbers;
    size_t count;
    uint64_t total;
} sum_state;

static size_t count_of(const properties *params)
{
    return ((size_t)property_integer(params, "size") + sizeof(uint64_t) - 1) / sizeof(uint64_t);
}

static case_cost cost(const properties *params, const case_site *site)
{
    (void)site;
    const double bytes = (double)(count_of(params) * sizeof(uint64_t));
    return (case_cost){.work = bytes, .memory_bytes = bytes};
}

static size_t setup(void *state, const workload_job *job, error *problem)
{
    sum_state *self = state;
    self->count = count_of(job->params);
    self->numbers = calloc(self->count, sizeof *self->numbers);
    for (size_t i = 0; self->numbers && i < self->count; i++) {
        self->numbers[i] = 2 * i + 1;
    }
    return self->numbers || FAIL(problem, ERROR_UNSUPPORTED, "the array does not fit in memory");
}

static void poison(void *state)
{
    ((sum_state *)state)->total = 0;
}

static double run(void *state, size_t variant, size_t calls)
{
    (void)variant;
    sum_state *self = state;
    for (size_t call = 0; call < calls; call++) {
        /* `volatile` keeps the compiler from doing the calls' work only once. */
        const volatile uint64_t *numbers = self->numbers;
        uint64_t total = 0;
        for (size_t i = 0; i < self->count; i++) {
            total += numbers[i];
        }
        self->total = total;
    }
    return (double)(calls * self->count * sizeof(uint64_t));
}

/* The first n odd numbers add up to n squared. */
static bool verify(void *state, size_t variant, error *problem)
{
    (void)variant;
    const sum_state *self = state;
    return self->total == self->count * self->count ||
           FAIL(problem, ERROR_WRONG, "the sum is wrong");
}

static void describe(const void *state, size_t variant, properties *metrics)
{
    (void)variant;
    property_set(metrics, "numbers", scalar_count((double)((const sum_state *)state)->count));
}

static void teardown(void *state)
{
    free(((sum_state *)state)->numbers);
}

static const workload_form on_cpu = {
    .cost = cost,
    .state_bytes = sizeof(sum_state),
    .setup = setup,
    .poison = poison,
    .run = run,
    .verify = verify,
    .describe = describe,
    .teardown = teardown,
};

const workload sum_workload = {
    .name = "sum",
    .summary = "adding up an array on one thread",
    .unit = "GB/s",
    .axes = axes,
    .forms = {[DEVICE_CPU] = &on_cpu},
};
