/* `integrity` on a GPU. */
#include "backends/backend_table.h"
#include "backends/cpu/pages.h"
#include "model/metrics.h"
#include "util/text.h"
#include "workloads/integrity_gpu_tests.h"
#include "workloads/integrity_tallies.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_EXTRA_SETS = 8, TALLIES_BYTES = TALLY_SLOTS * sizeof(multiprocessor_tally) };

typedef struct {
    integrity_operands operands;
    uint64_t expected[WARP_LANES];
} test_input;

typedef struct {
    test_input inputs[GPU_TESTS];
    multiprocessor_tally tallies[GPU_TESTS][TALLY_SLOTS];
    multiprocessor_tally zeros[TALLY_SLOTS];
} host_copies;

typedef struct {
    const workload_job *job;
    gpu_device *on;
    host_copies *host;
    gpu_array input, cells, tallies;
    integrity_seeds seeds;
    bool seen[GPU_TESTS][TALLY_SLOTS]; /* in this pass */
    tally_verdict fault;
    size_t failed_test; /* with a fault, or with threads that filed nothing; otherwise GPU_TESTS */
} integrity_state;

static bool names_multiprocessors(const gpu_info *gpu)
{
    return gpu->capability > 0;
}

static bool complete(properties *params, const case_site *site, error *problem)
{
    return gpu_set_operations(params, site->gpu) > 0 ||
           FAIL(problem, ERROR_UNSUPPORTED, "this GPU has no %s unit that %s can reach",
                property_text(params, "unit"), back_end_of(site->gpu)->title);
}

static case_cost cost(const properties *params, const case_site *site)
{
    const double sets = (double)gpu_set_count(params, site->gpu);
    const double cell_bytes = (double)(gpu_test_threads(site->gpu) * sizeof(uint64_t));
    return (case_cost){.work = sets * gpu_set_operations(params, site->gpu),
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
    self->failed_test = GPU_TESTS;
    self->input = gpu_array_allocate(self->on, sizeof(test_input));
    self->cells = gpu_array_allocate(self->on, gpu_test_threads(job->site.gpu) * sizeof(uint64_t));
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
    for (size_t test = 0; test < GPU_TESTS; test++) {
        if (!gpu_runs_test(self->job->params, gpu, test)) {
            continue;
        }
        test_input *input = &host->inputs[test];
        integrity_fill(gpu_test_operation(test), seed, &input->operands);
        integrity_warp_reference(gpu_test_operation(test), &input->operands, input->expected);
        if (running) {
            on->ops->download(on, running, self->tallies.buffer, TALLIES_BYTES);
        }
        on->ops->upload(on, self->input.buffer, input, sizeof *input);
        on->ops->upload(on, self->tallies.buffer, host->zeros, TALLIES_BYTES);
        GPU_LAUNCH(on, "integrity.cl", "check_integrity", gpu_test_threads(gpu), self->input.buffer,
                   test, gpu_test_repeats(gpu, test), self->cells.buffer, self->tallies.buffer);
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
    for (size_t test = 0; test < GPU_TESTS && !self->on->failed; test++) {
        if (!gpu_runs_test(self->job->params, gpu, test)) {
            continue;
        }
        const multiprocessor_tally *tallies = self->host->tallies[test];
        for (size_t slot = 0; slot < MOVED_SLOT; slot++) {
            self->seen[test][slot] |= tallies[slot].threads > 0;
        }
        tally_verdict found =
            judge_tallies(tallies, gpu_test_repeats(gpu, test), self->host->inputs[test].expected);
        const bool failed =
            found.wrong_slots.count > 0 || found.threads != (double)gpu_test_threads(gpu);
        if (failed &&
            (self->failed_test == GPU_TESTS || (is_wrong(&found) && !is_wrong(&self->fault)))) {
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
    for (size_t test = 0; test < GPU_TESTS; test++) {
        size_t count = 0;
        for (size_t slot = 0; slot < MOVED_SLOT; slot++) {
            count += self->seen[test][slot];
        }
        if (gpu_runs_test(self->job->params, self->job->site.gpu, test) && count < fewest) {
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
    const size_t wanted = calls * gpu_set_count(job->params, job->site.gpu);
    size_t sets = 0;
    memset(self->seen, 0, sizeof self->seen);
    for (; (sets < wanted || (sets < wanted + MOST_EXTRA_SETS && missed_some(self))) &&
           self->failed_test == GPU_TESTS && !self->on->failed;
         sets++) {
        run_set(self, integrity_next_seed(&self->seeds));
        judge_set(self);
    }
    return (double)sets * gpu_set_operations(job->params, job->site.gpu);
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
    const operation_traits *traits = gpu_test_traits(self->failed_test);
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
                    fault->threads, unit, traits->name, gpu_test_threads(self->job->site.gpu));
    }
    char *name = name_wrong(self);
    error_set(problem, ERROR_WRONG,
              "%s computed wrongly in the %s unit (%s): %.0f of %.0f checks failed, over %.0f "
              "operations",
              name, unit, traits->name, fault->wrong_checks, fault->checks,
              fault->checks * gpu_check_operations(self->failed_test));
    free(name);
    return false;
}

static bool verify(void *state, size_t variant, error *problem)
{
    (void)variant;
    const integrity_state *self = state;
    return gpu_finish(self->on, problem) &&
           (self->failed_test == GPU_TESTS || explain_failed_test(self, problem)) &&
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
    if (self->failed_test == GPU_TESTS) {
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
    const operation_traits *traits = gpu_test_traits(self->failed_test);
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
    for (size_t test = 0; test < GPU_TESTS; test++) {
        ran[gpu_test_traits(test)->unit] |=
            gpu_runs_test(self->job->params, self->job->site.gpu, test);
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
