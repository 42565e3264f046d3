/* Makes requests from tasks, and sends them to workers. supervisor.h declares it all. */
#include "exec/asking.h"
#include "exec/soaking.h"
#include "exec/worker.h"
#include "util/environment.h"
#include "util/suspension.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>

worker_task round_task(const planned_case *which, const tuning *tuned, double seconds)
{
    return (worker_task){.kind = TASK_ROUND,
                         .of = which,
                         .params = tuned->params.items ? &tuned->params : &which->params,
                         .library = tuned->library,
                         .tuned = tuned,
                         .seconds = seconds,
                         .expected_rate = tuned->value};
}

/* The lowest rate that a healthy device could have, in GFLOP/s or GB/s. */
static double least_rate(const planned_case *which)
{
    const gpu_info *gpu = which->site.gpu;
    if (!gpu) {
        return 0.2 * (double)which->site.threads;
    }
    if (gpu->is_cpu) {
        return 0.2;
    }
    return text_is(which->workload->unit, "GB/s") ? 10 : 2000;
}

/* The deadline is generous, since a timeout fails the machine. It allows for start-up, slow first
 * touches of memory, and five times the calls that are expected. */
static double task_deadline_seconds(const supervisor_state *self, const worker_task *task)
{
    const measure_settings *settings = &self->settings;
    const case_site *site = &task->of->site;
    const case_cost cost = form_at(task->of->workload, site)->cost(task->params, site);
    const double rate = task->expected_rate > 0 ? task->expected_rate : least_rate(task->of);
    const double work =
        task->expected_rate > 0 || cost.operations == 0 ? cost.work : cost.operations;
    const double start_seconds = site->gpu ? 40 + back_end_of(site->gpu)->compile_seconds : 15;
    double calls = task->kind == TASK_PROBE ? 4 : 20;
    if (task->tuned) {
        calls = fmax(2, (double)settings->warmup) + fmax(2, (double)settings->iterations);
    }
    const double call_seconds = work / (1e9 * rate) + cost.wait_seconds;
    return supervisor_deadline(self, ceil(start_seconds + task->seconds + cost.memory_bytes / 5e7 +
                                          5 * calls * call_seconds));
}

/* The request borrows all but its placement, which the caller frees. */
static case_request case_request_of(const supervisor_state *self, const worker_task *task)
{
    const case_site *site = &task->of->site;
    const bool shares_operands = task->kind == TASK_EXPORT || task->kind == TASK_SHARE;
    const bool sees_own_gpu = site->gpu && (shares_operands || task->kind == TASK_SOAK);
    case_request request = {.workload = task->of->workload->name,
                            .params = *task->params,
                            .library = task->library,
                            .tuned = (tuning *)task->tuned,
                            .gpu = (gpu_info *)site->gpu,
                            .peer = (gpu_info *)site->peer,
                            .visible = sees_own_gpu ? site->gpu->uuid : task->visible,
                            .output_path = self->settings.output_path,
                            .seconds = task->seconds,
                            .fill_bytes =
                                task->kind == TASK_SOAK ? round(fmax(1, task->of->fill_bytes)) : 0,
                            .seed = self->settings.seed,
                            .warmup = self->settings.warmup,
                            .iterations = self->settings.iterations,
                            .isa_cap = self->settings.cap,
                            .image_cache = self->image_cache,
                            .operand_file = shares_operands ? self->operand_file : 0,
                            .participant = task->participant,
                            .participant_count = site->participant_count,
                            .held_rows = task->held_rows,
                            .by_layer = self->settings.by_layer,
                            .avoids_external = task->avoids_external};
    if (!site->gpu) {
        request.placement =
            cpu_place_threads(self->machine, case_slots(self->machine, task->of), site->threads);
        request.caches = site->caches;
    }
    return request;
}

/* The caller frees the line. */
static char *write_task(const supervisor_state *self, const worker_task *task,
                        double *deadline_seconds)
{
    *deadline_seconds =
        task->deadline_seconds > 0 ? task->deadline_seconds : task_deadline_seconds(self, task);
    case_request on_case = case_request_of(self, task);
    const worker_request request = {
        .kind = task->kind, .on_case = &on_case, .deadline_seconds = *deadline_seconds};
    char *line = SCHEMA_WRITE(worker_request, &request, ONE_LINE);
    SCHEMA_FREE(cpu_placement, &on_case.placement);
    return line;
}

static task_reply *read_worker_reply(void *context, child_outcome *outcome)
{
    (void)context;
    const bool exited = outcome->ending == CHILD_EXITED && outcome->code == 0;
    if (outcome->ending != CHILD_ANSWERED && !exited) {
        return NULL;
    }
    task_reply *reply = allocate(1, sizeof *reply);
    error ignored;
    if (!SCHEMA_READ(task_reply, outcome->output, reply, &ignored) || !reply->status) {
        reply_free(reply);
        return NULL;
    }
    if (exited && outcome->peak_memory_bytes > 0) {
        reply->measured.peak_memory_bytes = outcome->peak_memory_bytes;
    }
    return reply;
}

static reply_terms worker_terms(const supervisor_state *self, double deadline_seconds)
{
    return (reply_terms){self, "the worker", deadline_seconds, read_worker_reply};
}

task_reply *read_worker_outcome(const supervisor_state *self, child_outcome *outcome,
                                double deadline_seconds)
{
    const reply_terms terms = worker_terms(self, deadline_seconds);
    return read_outcome(outcome, &terms);
}

child_request worker_program(const supervisor_state *self)
{
    static char name[] = "truepeak";
    static char argument[] = WORKER_ARGUMENT;
    static char *const arguments[] = {name, argument, NULL};
    return (child_request){.path = "/proc/self/exe",
                           .arguments = arguments,
                           .environment = self->environment,
                           .bar = self->bar};
}

task_reply *supervisor_run(const supervisor_state *self, const worker_task *task)
{
    reply_terms terms = worker_terms(self, 0);
    char *line = write_task(self, task, &terms.deadline_seconds);
    child_request program = worker_program(self);
    program.input = line;
    task_reply *reply = NULL;
    for (size_t repeats = 0; !reply && repeats <= MOST_REPEATS; repeats++) {
        const size_t suspensions = count_suspensions();
        reply = run_child(program, &terms);
        if (reply_ok(reply) && count_suspensions() != suspensions &&
            !task->of->workload->traits.tests_answers) {
            reply_free(reply);
            reply = NULL;
        }
    }
    free(line);
    return reply ? reply : reply_to_suspensions();
}

/* Does nothing where `*worker` is running. With `passive`, idle OpenMP threads sleep at once. */
static bool start_worker(const supervisor_state *self, child **worker, bool passive, error *problem)
{
    if (*worker) {
        return true;
    }
    property policy = {"OMP_WAIT_POLICY", scalar_text("passive")};
    child_request program = worker_program(self);
    program.environment =
        environment_with(self->environment, passive ? &(properties){&policy, 1} : NULL);
    *worker = child_start(&program, problem);
    environment_free(program.environment);
    return *worker != NULL;
}

bool supervisor_send(const supervisor_state *self, child **worker, const worker_request *request,
                     error *problem)
{
    if (!start_worker(self, worker, false, problem)) {
        return false;
    }
    char *line = SCHEMA_WRITE(worker_request, request, ONE_LINE);
    child_ask(*worker, line, request->deadline_seconds);
    free(line);
    return true;
}

task_reply *supervisor_ask(const supervisor_state *self, child **worker,
                           const worker_request *request)
{
    error problem;
    if (!start_worker(self, worker, false, &problem)) {
        return reply_to_failed_start(self, &problem);
    }
    const reply_terms terms = worker_terms(self, request->deadline_seconds);
    char *line = SCHEMA_WRITE(worker_request, request, ONE_LINE);
    task_reply *reply = ask_child(*worker, line, &terms);
    if (!reply_ok(reply)) {
        child_stop(worker, 1);
    }
    free(line);
    return reply;
}

worker_set worker_set_open(const supervisor_state *supervisor, size_t count)
{
    const worker_set set = {supervisor, (child **)allocate(count, sizeof(child *)),
                            allocate(count, sizeof(double)), count};
    for (size_t i = 0; i < count; i++) {
        set.deadline_seconds[i] = NAN;
    }
    return set;
}

void worker_set_close(worker_set *self)
{
    child_stop(self->workers, self->count);
    free((void *)self->workers);
    free(self->deadline_seconds);
    *self = (worker_set){0};
}

/* A soak checks each product on OpenMP's threads, which then spin for milliseconds. That would slow
 * a CBLAS with threads of its own. oneDNN and the built-in kernels use the same threads. */
static bool checkers_must_sleep(const worker_task *task)
{
    return task->library && !text_is(task->library, "onednn") && !text_is(task->library, "builtin");
}

task_reply *worker_set_send_soak(worker_set *self, size_t at, const worker_task *tasks,
                                 size_t count)
{
    error problem;
    if (!start_worker(self->supervisor, &self->workers[at], checkers_must_sleep(tasks), &problem)) {
        return reply_to_failed_start(self->supervisor, &problem);
    }
    worker_request request = {.kind = TASK_SOAK, .deadline_seconds = tasks->deadline_seconds};
    for (size_t i = 0; i < count; i++) {
        *LIST_ADD(&request.soaked) = case_request_of(self->supervisor, &tasks[i]);
    }
    const bool sent = supervisor_send(self->supervisor, &self->workers[at], &request, &problem);
    self->deadline_seconds[at] = sent ? request.deadline_seconds : NAN;
    FOR_EACH_MUTABLE (each, &request.soaked) {
        SCHEMA_FREE(cpu_placement, &each->placement);
    }
    free(request.soaked.items);
    return sent ? NULL : reply_to_failed_start(self->supervisor, &problem);
}

task_reply *worker_set_send(worker_set *self, size_t at, const worker_task *task)
{
    error problem;
    if (!start_worker(self->supervisor, &self->workers[at], false, &problem)) {
        return reply_to_failed_start(self->supervisor, &problem);
    }
    char *line = write_task(self->supervisor, task, &self->deadline_seconds[at]);
    child_ask(self->workers[at], line, self->deadline_seconds[at]);
    free(line);
    return NULL;
}

void worker_set_continue(worker_set *self, size_t at, next_step step, double deadline_seconds)
{
    char *line = SCHEMA_WRITE(next_step, &step, ONE_LINE);
    child_ask(self->workers[at], line, deadline_seconds);
    self->deadline_seconds[at] = deadline_seconds;
    free(line);
}

bool worker_set_is_busy(const worker_set *self, size_t at)
{
    return !isnan(self->deadline_seconds[at]);
}

task_reply *worker_set_await(worker_set *self, size_t *at)
{
    bool any_busy = false;
    for (size_t i = 0; i < self->count; i++) {
        any_busy = any_busy || worker_set_is_busy(self, i);
    }
    if (!any_busy) {
        return NULL;
    }
    child_outcome outcome;
    *at = child_await(self->workers, self->count, self->supervisor->signals, &outcome);
    task_reply *reply =
        read_worker_outcome(self->supervisor, &outcome, self->deadline_seconds[*at]);
    self->deadline_seconds[*at] = NAN;
    if (!reply_ok(reply)) {
        child_stop(&self->workers[*at], 1);
    }
    return reply;
}
