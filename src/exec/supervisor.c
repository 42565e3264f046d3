#include "exec/supervisor.h"

#include "exec/worker.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/secrets.h"
#include "util/text.h"

#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* truepeak places and counts its own threads, and these would undo that. The last would make one
 * number format run as another. */
static bool is_withheld(const char *entry)
{
    static const char *const prefixes[] = {"OMP_",
                                           "GOMP_",
                                           "KMP_",
                                           "HWLOC_SYNTHETIC=",
                                           "HWLOC_XMLFILE=",
                                           "HWLOC_THISSYSTEM=",
                                           "NVIDIA_TF32_OVERRIDE=",
                                           "CUBLAS_EMULATE_"};
    return text_starts_with_any(entry, prefixes, COUNT_OF(prefixes));
}

static char **worker_environment(void)
{
    char **entries = NULL;
    size_t count = 0;
    for (char **entry = environ; *entry; entry++) {
        if (!is_withheld(*entry)) {
            entries = (char **)grow((void *)entries, count, sizeof *entries);
            entries[count++] = *entry;
        }
    }
    return (char **)grow((void *)entries, count, sizeof *entries);
}

static int catch_stop_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    /* A blocked signal arrives even if it is ignored, and nohup must keep working. */
    struct sigaction on_hangup;
    if (sigaction(SIGHUP, NULL, &on_hangup) == 0 && on_hangup.sa_handler != SIG_IGN) {
        sigaddset(&signals, SIGHUP);
    }
    const int descriptor = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (descriptor >= 0) {
        sigprocmask(SIG_BLOCK, &signals, NULL);
    }
    return descriptor;
}

supervisor supervisor_open(const cpu_machine *machine, measure_settings settings)
{
    /* If a parent left this ignored, workers would vanish without saying how they ended. */
    signal(SIGCHLD, SIG_DFL);
    const int image_cache = memfd_create("truepeak-kernels", 0);
    fcntl(image_cache, F_SETFL, O_APPEND);
    return (supervisor){machine,
                        settings,
                        worker_environment(),
                        catch_stop_signals(),
                        image_cache,
                        memfd_create("truepeak-operands", 0)};
}

void supervisor_close(supervisor *self)
{
    free((void *)self->environment);
    const int descriptors[] = {self->signals, self->image_cache, self->operand_file};
    for (size_t i = 0; i < COUNT_OF(descriptors); i++) {
        if (descriptors[i] >= 0) {
            close(descriptors[i]);
        }
    }
}

bool supervisor_interrupted(const supervisor *self)
{
    return poll(&(struct pollfd){.fd = self->signals, .events = POLLIN}, 1, 0) > 0;
}

/* The slowest that a healthy device could be, in GFLOP/s or GB/s. */
static double least_rate(const planned_case *which)
{
    const json_t *card = which->site.card;
    if (!card) {
        return 0.2 * (double)which->site.threads;
    }
    if (json_is_true(json_object_get(card, "is_cpu"))) {
        return 0.2;
    }
    return strcmp(which->workload->unit, "GB/s") != 0 ? 2000 : 10;
}

/* Generous, since a time-out fails the machine: start-up, slow first touches of memory, and five
 * times the calls that are expected. CLBlast compiles for a long time at its first call. */
static double task_deadline_seconds(const supervisor *self, const worker_task *task)
{
    const measure_settings *settings = &self->settings;
    if (settings->timeout_seconds > 0) {
        return settings->timeout_seconds;
    }
    const case_site *site = &task->of->site;
    const case_cost cost = form_at(task->of->workload, site)->cost(task->params, site);
    const double rate = task->expected_rate > 0 ? task->expected_rate : least_rate(task->of);
    const double work =
        task->expected_rate > 0 || cost.operations == 0 ? cost.work : cost.operations;
    double start_seconds = site->card ? 40 : 15;
    start_seconds += member_is(site->card, "back_end", "opencl") ? 80 : 0;
    double calls = strcmp(task->name, "probe") == 0 ? 4 : 20;
    if (task->choice) {
        calls = fmax(2, (double)settings->warmup) + fmax(2, (double)settings->iterations);
    }
    return ceil(start_seconds + cost.memory_bytes / 5e7 + 5 * calls * work / (1e9 * rate));
}

json_t *task_request(const supervisor *self, const worker_task *task)
{
    const case_site *site = &task->of->site;
    json_t *request = json_pack(
        "{ss ss sO ss* sO* ss* sf sf si sI sI sI}", "task", task->name, "workload",
        task->of->workload->name, "params", task->params, "library", task->library, "choice",
        task->choice, "fallback", task->fallback, "seconds", task->seconds, "deadline_seconds",
        task_deadline_seconds(self, task), "isa", (int)self->settings.cap, "seed",
        (json_int_t)self->settings.seed, "warmup", (json_int_t)self->settings.warmup, "iterations",
        (json_int_t)self->settings.iterations);
    json_object_update_new(request,
                           site->card ? json_pack("{sO sO* si}", "card", site->card, "peer",
                                                  site->peer, "image_cache", self->image_cache)
                                      : json_pack("{so so}", "placement",
                                                  case_placement(self->machine, task->of), "caches",
                                                  json_figures(site->caches.bytes, CACHE_LEVELS)));
    json_object_update_new(request, json_pack("{sb ss*}", "by_layer", self->settings.by_layer,
                                              "output_path", self->settings.output_path));
    if (strcmp(task->name, "export") == 0) {
        json_object_set_new(request, "operand_file", json_integer(self->operand_file));
        json_object_set(request, "visible", json_object_get(site->card, "uuid"));
    }
    return request;
}

json_t *failed_reply(const char *status, const char *reason)
{
    char *redacted = reason ? redact_text(reason) : NULL;
    json_t *reply = json_pack("{ss so}", "status", status, "reason", json_text(redacted));
    free(redacted);
    return reply;
}

json_t *failure_with_last_words(const char *status, char *reason, const child_outcome *outcome)
{
    char *tail = redact_text(outcome->error_tail);
    for (char *at = strchr(tail, '\n'); at; at = strchr(at, '\n')) {
        *at = ' ';
    }
    const char *last_words = text_trim(tail);
    if (*last_words) {
        append_string(&reason, "; it last printed: %s", last_words);
    }
    json_t *reply = failed_reply(status, reason);
    free(tail);
    free(reason);
    return reply;
}

json_t *explain_ending(const child_outcome *outcome, const char *who, double deadline)
{
    char *reason = NULL;
    if (outcome->ending == CHILD_TIMED_OUT) {
        append_string(&reason, "no answer within %g s, so %s was stopped", deadline, who);
    } else if (outcome->ending == CHILD_FLOODED) {
        append_string(&reason, "%s flooded its output, and was stopped", who);
    } else if (outcome->ending == CHILD_SIGNALLED && outcome->code == SIGKILL) {
        append_string(&reason, "%s was killed, perhaps for want of memory", who);
    } else if (outcome->ending == CHILD_SIGNALLED) {
        append_string(&reason, "%s crashed with signal %d (%s)", who, outcome->code,
                      strsignal(outcome->code));
    } else {
        append_string(&reason, "%s exited with status %d and no result", who, outcome->code);
    }
    return failure_with_last_words(outcome->ending == CHILD_TIMED_OUT ? "timeout" : "error", reason,
                                   outcome);
}

json_t *supervisor_read_reply(const supervisor *self, child_outcome *outcome, double deadline)
{
    const bool answered = outcome->ending == CHILD_ANSWERED ||
                          (outcome->ending == CHILD_EXITED && outcome->code == 0);
    json_t *reply = answered ? json_loads(outcome->output, 0, NULL) : NULL;
    if (!member_string(reply, "status")) {
        json_decref(reply);
        reply = explain_ending(outcome, "the worker", deadline);
    } else if (outcome->ending == CHILD_EXITED) {
        json_object_set_new(reply, "peak_memory_bytes", json_count(outcome->peak_memory_bytes));
    }
    /* A batch system signals the worker too, and that is no crash. */
    if (!member_is(reply, "status", "ok") && supervisor_interrupted(self)) {
        json_object_set_new(reply, "status", json_string("interrupted"));
    }
    free(outcome->output);
    return reply;
}

static child_request worker_program(const supervisor *self)
{
    static char name[] = "truepeak";
    static char argument[] = WORKER_ARGUMENT;
    static char *const arguments[] = {name, argument, NULL};
    return (child_request){.path = "/proc/self/exe",
                           .arguments = arguments,
                           .environment = self->environment,
                           .cancel_descriptor = self->signals};
}

json_t *supervisor_run(const supervisor *self, const worker_task *task)
{
    json_t *asked = task_request(self, task);
    char *input = json_line(asked);
    child_request request = worker_program(self);
    request.input = input;
    request.deadline_seconds = member_figure(asked, "deadline_seconds");
    child_outcome outcome;
    error problem;
    json_t *reply = child_run(&request, &outcome, &problem)
                        ? supervisor_read_reply(self, &outcome, request.deadline_seconds)
                        : failed_reply("error", problem.message);
    free(input);
    json_decref(asked);
    return reply;
}

/* A soak checks between products, on OpenMP's threads, and those then spin for milliseconds. oneDNN
 * and our own kernels put them to work. A CBLAS may have threads of its own, which would lose that
 * time. */
static bool checkers_must_sleep(const json_t *request)
{
    return member_is(request, "task", "soak") && member_string(request, "library") &&
           !member_is(request, "library", "onednn") && !member_is(request, "library", "builtin");
}

static child *start_staying_worker(const supervisor *self, const json_t *request, error *problem)
{
    static char passive[] = "OMP_WAIT_POLICY=passive";
    size_t count = 0;
    while (self->environment[count]) {
        count++;
    }
    char **entries = (char **)allocate(count + 2, sizeof *entries);
    memcpy((void *)entries, (const void *)self->environment, count * sizeof *entries);
    entries[count] = checkers_must_sleep(request) ? passive : NULL;
    child_request program = worker_program(self);
    program.environment = entries;
    child *started = child_start(&program, problem);
    free((void *)entries);
    return started;
}

bool supervisor_send(const supervisor *self, child **worker, const json_t *request, error *problem)
{
    *worker = *worker ? *worker : start_staying_worker(self, request, problem);
    if (*worker) {
        char *line = json_line(request);
        child_ask(*worker, line, member_figure(request, "deadline_seconds"));
        free(line);
    }
    return *worker != NULL;
}

json_t *supervisor_ask(const supervisor *self, child **worker, json_t *request,
                       double deadline_seconds)
{
    error problem;
    json_t *reply = NULL;
    child_outcome outcome;
    json_object_set_new(request, "deadline_seconds", json_real(deadline_seconds));
    if (supervisor_send(self, worker, request, &problem)) {
        child_await(worker, 1, self->signals, &outcome);
        reply = supervisor_read_reply(self, &outcome, deadline_seconds);
    }
    if (!member_is(reply, "status", "ok")) {
        child_dismiss(worker, 1);
    }
    json_decref(request);
    return reply ? reply : failed_reply("error", problem.message);
}
