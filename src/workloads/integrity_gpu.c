/* `integrity` on a GPU. */
#include "backends/backend_table.h"
#include "backends/cpu/pages.h"
#include "model/metrics.h"
#include "util/text.h"
#include "workloads/integrity.h"
#include "workloads/integrity_tallies.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* In the order of integrity.cl. A launch has one repeat, and one more for each `mhz` of the clock,
 * which makes it last one or two milliseconds. */
static const struct {
    integrity_operation operation;
    unsigned mhz;
    unsigned least_capability; /* of the instruction, or 0 where every GPU has it */
} tests[] = {
    {OPERATION_MULTIPLY, 256},    {OPERATION_DIVIDE, 2048},     {OPERATION_ROTATE, 128},
    {OPERATION_MULTIPLY_32, 64},  {OPERATION_FP32_FMA, 64},     {OPERATION_FP64_FMA, 128},
    {OPERATION_WARP_BF16, 8, 80}, {OPERATION_WARP_INT8, 8, 75}, {OPERATION_SHA_LOGIC, 256},
    {OPERATION_STORE, 4096},      {OPERATION_ATOMIC_32, 4096},
};

enum { TESTS = COUNT_OF(tests), MHZ_A_SET = 64, CPU_AS_MHZ = 128, MOST_EXTRA_SETS = 8 };

enum { TALLIES_BYTES = TALLY_SLOTS * sizeof(multiprocessor_tally) };

typedef struct {
    integrity_operands operands;
    uint64_t expected[WARP_LANES];
} test_input;

typedef struct {
    test_input inputs[TESTS];
    multiprocessor_tally tallies[TESTS][TALLY_SLOTS];
    multiprocessor_tally zeros[TALLY_SLOTS];
} host_copies;

typedef struct {
    const workload_job *job;
    gpu_device *on;
    host_copies *host;
    gpu_array input, cells, tallies;
    integrity_seeds seeds;
    bool seen[TESTS][TALLY_SLOTS]; /* in this pass */
    tally_verdict fault;
    size_t failed_test; /* with a fault, or with threads that filed nothing; otherwise TESTS */
} integrity_state;

static const operation_traits *traits_of(size_t test)
{
    return &integrity_operations[tests[test].operation];
}

static bool names_multiprocessors(const gpu_info *gpu)
{
    return gpu->capability > 0;
}

static bool runs_test(const properties *params, const gpu_info *gpu, size_t test)
{
    const integrity_unit unit = traits_of(test)->unit;
    return (integrity_unit_of(params) == ALL_UNITS || integrity_unit_of(params) == unit) &&
           (tests[test].least_capability == 0 || gpu->capability >= tests[test].least_capability) &&
           (unit != UNIT_FP64 || gpu_computes_in(gpu, DTYPE_FP64, &(error){0}));
}

static size_t pace_mhz(const gpu_info *gpu)
{
    return gpu->is_cpu ? CPU_AS_MHZ : (size_t)fmax(0, gpu->clock_mhz);
}

static size_t repeat_count(const gpu_info *gpu, size_t test)
{
    return 1 + pace_mhz(gpu) / tests[test].mhz;
}

static size_t set_count(const properties *params, const gpu_info *gpu)
{
    return property_has(params, "sets") ? (size_t)property_integer(params, "sets")
                                        : 1 + pace_mhz(gpu) / MHZ_A_SET;
}

static size_t thread_count(const gpu_info *gpu)
{
    return gpu_whole_blocks((size_t)gpu->resident_threads);
}

/* Of one repeat in one thread. */
static double check_operations(size_t test)
{
    return (double)traits_of(test)->results /
           (traits_of(test)->unit == UNIT_MATRIX ? WARP_LANES : ROW_WORDS);
}

static double set_operations(const properties *params, const gpu_info *gpu)
{
    double operations = 0;
    for (size_t test = 0; test < TESTS; test++) {
        if (runs_test(params, gpu, test)) {
            operations += check_operations(test) * (double)repeat_count(gpu, test);
        }
    }
    return operations * (double)thread_count(gpu);
}

static bool complete(properties *params, const case_site *site, error *problem)
{
    return set_operations(params, site->gpu) > 0 ||
           FAIL(problem, ERROR_UNSUPPORTED, "this GPU has no %s unit that %s can reach",
                property_text(params, "unit"), back_end_of(site->gpu)->title);
}

static case_cost cost(const properties *params, const case_site *site)
{
    const double sets = (double)set_count(params, site->gpu);
    const double cell_bytes = (double)(thread_count(site->gpu) * sizeof(uint64_t));
    return (case_cost){.work = sets * set_operations(params, site->gpu),
                       .memory_bytes = sizeof(host_copies),
                       .gpu_bytes = cell_bytes + sizeof(test_input) + TALLIES_BYTES,
                       .buffer_bytes = cell_bytes,
                       .wait_seconds = 0.05 * sets};
}

static case_bound bound(const properties *params, const case_site *site)
{
    (void)params;
    (void)site;
    return (case_bound){.unjudged = true};
}

static size_t setup(void *state, const workload_job *job, error *problem)
{
    integrity_state *self = state;
    self->job = job;
    self->on = (gpu_device *)job->on;
    self->seeds = integrity_seeds_of(job);
    self->failed_test = TESTS;
    self->input = gpu_array_allocate(self->on, sizeof(test_input));
    self->cells = gpu_array_allocate(self->on, thread_count(job->site.gpu) * sizeof(uint64_t));
    self->tallies = gpu_array_allocate(self->on, TALLIES_BYTES);
    gpu_prepare(self->on, "integrity.cl", "check_integrity");
    self->host = cpu_allocate_pages(sizeof *self->host, problem);
    return self->host && gpu_finish(self->on, problem);
}

/* A download may wait for the queue, so the host computes a test's reference before it fetches the
 * tallies of the test that is running. */
static void run_set(integrity_state *self, uint64_t seed)
{
    gpu_device *on = self->on;
    const gpu_info *gpu = self->job->site.gpu;
    host_copies *host = self->host;
    multiprocessor_tally *running = NULL;
    memset(host->tallies, 0, sizeof host->tallies);
    for (size_t test = 0; test < TESTS; test++) {
        if (!runs_test(self->job->params, gpu, test)) {
            continue;
        }
        test_input *input = &host->inputs[test];
        integrity_fill(tests[test].operation, seed, &input->operands);
        integrity_warp_reference(tests[test].operation, &input->operands, input->expected);
        if (running) {
            on->ops->download(on, running, self->tallies.buffer, TALLIES_BYTES);
        }
        on->ops->upload(on, self->input.buffer, input, sizeof *input);
        on->ops->upload(on, self->tallies.buffer, host->zeros, TALLIES_BYTES);
        GPU_LAUNCH(on, "integrity.cl", "check_integrity", thread_count(gpu), self->input.buffer,
                   test, repeat_count(gpu, test), self->cells.buffer, self->tallies.buffer);
        running = host->tallies[test];
    }
    on->ops->download(on, running, self->tallies.buffer, TALLIES_BYTES);
    on->ops->wait(on);
}

static bool is_wrong(const tally_verdict *verdict)
{
    return verdict->wrong_slots.count > 0 && !verdict->outvotes_reference;
}

/* Keeps the first fault, and prefers a wrong multiprocessor to a doubt about the test. */
static void judge_set(integrity_state *self)
{
    const gpu_info *gpu = self->job->site.gpu;
    for (size_t test = 0; test < TESTS && !self->on->failed; test++) {
        if (!runs_test(self->job->params, gpu, test)) {
            continue;
        }
        const multiprocessor_tally *tallies = self->host->tallies[test];
        for (size_t slot = 0; slot < MOVED_SLOT; slot++) {
            self->seen[test][slot] |= tallies[slot].threads > 0;
        }
        tally_verdict found =
            judge_tallies(tallies, repeat_count(gpu, test), self->host->inputs[test].expected);
        const bool failed =
            found.wrong_slots.count > 0 || found.threads != (double)thread_count(gpu);
        if (failed &&
            (self->failed_test == TESTS || (is_wrong(&found) && !is_wrong(&self->fault)))) {
            const tally_verdict replaced = self->fault;
            self->fault = found;
            self->failed_test = test;
            found = replaced;
        }
        free(found.wrong_slots.items);
    }
}

/* In the test that saw the fewest. */
static size_t count_seen(const integrity_state *self)
{
    size_t fewest = TALLY_SLOTS;
    for (size_t test = 0; test < TESTS; test++) {
        size_t count = 0;
        for (size_t slot = 0; slot < MOVED_SLOT; slot++) {
            count += self->seen[test][slot];
        }
        if (runs_test(self->job->params, self->job->site.gpu, test) && count < fewest) {
            fewest = count;
        }
    }
    return fewest;
}

static bool missed_some(const integrity_state *self)
{
    const gpu_info *gpu = self->job->site.gpu;
    return names_multiprocessors(gpu) && (double)count_seen(self) < gpu->compute_units;
}

/* Nothing promises that a launch reaches every multiprocessor, so a pass may take more sets. */
static double run(void *state, size_t variant, size_t calls)
{
    (void)variant;
    integrity_state *self = state;
    const workload_job *job = self->job;
    const size_t wanted = calls * set_count(job->params, job->site.gpu);
    size_t sets = 0;
    memset(self->seen, 0, sizeof self->seen);
    for (; (sets < wanted || (sets < wanted + MOST_EXTRA_SETS && missed_some(self))) &&
           self->failed_test == TESTS && !self->on->failed;
         sets++) {
        run_set(self, integrity_next_seed(&self->seeds));
        judge_set(self);
    }
    return (double)sets * set_operations(job->params, job->site.gpu);
}

/* The wrong multiprocessors, as "17" or "16-17"; NULL where none can be named. The caller frees it.
 */
static char *list_wrong(const integrity_state *self)
{
    index_list named = self->fault.wrong_slots;
    named.count -= named.count > 0 && named.items[named.count - 1] == MOVED_SLOT;
    return named.count > 0 && names_multiprocessors(self->job->site.gpu) ? number_ranges(&named)
                                                                         : NULL;
}

/* The caller frees it. */
static char *name_wrong(const integrity_state *self)
{
    char *numbers = list_wrong(self);
    char *name =
        numbers ? format_string("multiprocessor%s %s", strpbrk(numbers, ",-") ? "s" : "", numbers)
                : copy_string("a compute unit that cannot be named");
    free(numbers);
    return name;
}

static bool explain_failed_test(const integrity_state *self, error *problem)
{
    const tally_verdict *fault = &self->fault;
    const operation_traits *traits = traits_of(self->failed_test);
    const char *unit = integrity_unit_names[traits->unit];
    if (fault->outvotes_reference) {
        return FAIL(problem, ERROR_UNSUPPORTED,
                    "all its threads agree in the %s unit (%s) and only the host's reference "
                    "differs, so it could not be judged",
                    unit, traits->name);
    }
    if (!is_wrong(fault)) {
        return FAIL(problem, fault->threads > 0 ? ERROR_WRONG : ERROR_UNSUPPORTED,
                    "%.0f threads reported on the %s unit (%s), and %zu were started",
                    fault->threads, unit, traits->name, thread_count(self->job->site.gpu));
    }
    char *name = name_wrong(self);
    error_set(problem, ERROR_WRONG,
              "%s computed wrongly in the %s unit (%s): %.0f of %.0f checks failed, over %.0f "
              "operations",
              name, unit, traits->name, fault->wrong_checks, fault->checks,
              fault->checks * check_operations(self->failed_test));
    free(name);
    return false;
}

static bool verify(void *state, size_t variant, error *problem)
{
    (void)variant;
    const integrity_state *self = state;
    return gpu_finish(self->on, problem) &&
           (self->failed_test == TESTS || explain_failed_test(self, problem)) &&
           (!missed_some(self) ||
            FAIL(problem, ERROR_UNSUPPORTED, "only %zu of its %.0f multiprocessors ran the test",
                 count_seen(self), self->job->site.gpu->compute_units));
}

static void describe_fault(const void *state, case_fault *described)
{
    const integrity_state *self = state;
    if (!self->host || self->on->failed) {
        return;
    }
    if (self->failed_test == TESTS) {
        integrity_leave_unjudged("Stop whatever shares or limits the GPU, and run again.",
                                 described);
        return;
    }
    if (self->fault.outvotes_reference || self->fault.threads == 0) {
        integrity_leave_unjudged("Suspect the GPU's compiler, the host's CPU or truepeak.",
                                 described);
        return;
    }
    char *numbers = list_wrong(self);
    if (numbers) {
        described->place = name_wrong(self);
        property_set(&described->figures, "multiprocessors", scalar_text(numbers));
    }
    const operation_traits *traits = traits_of(self->failed_test);
    integrity_add_replay(self->job, traits->unit, self->seeds.latest, described);
    property_set(&described->figures, "operation", scalar_text(traits->name));
    property_set(&described->figures, "wrong_checks", scalar_count(self->fault.wrong_checks));
    property_set(&described->figures, "checks", scalar_count(self->fault.checks));
    free(numbers);
}

static void describe(const void *state, size_t variant, properties *metrics)
{
    (void)variant;
    const integrity_state *self = state;
    bool ran[ALL_UNITS] = {0};
    for (size_t test = 0; test < TESTS; test++) {
        ran[traits_of(test)->unit] |= runs_test(self->job->params, self->job->site.gpu, test);
    }
    if (names_multiprocessors(self->job->site.gpu)) {
        property_set(metrics, metric_name(METRIC_MULTIPROCESSORS),
                     scalar_count((double)count_seen(self)));
    }
    integrity_describe_units(self->job->params, ran, metrics);
}

static void teardown(void *state)
{
    const integrity_state *self = state;
    gpu_array_release(&self->tallies);
    gpu_array_release(&self->cells);
    gpu_array_release(&self->input);
    cpu_release_pages(self->host, sizeof *self->host);
    free(self->fault.wrong_slots.items);
}

const workload_form integrity_on_gpu = {
    .complete = complete,
    .cost = cost,
    .bound = bound,
    .host_timed = true,
    .state_bytes = sizeof(integrity_state),
    .setup = setup,
    .run = run,
    .verify = verify,
    .describe_fault = describe_fault,
    .describe = describe,
    .teardown = teardown,
};
