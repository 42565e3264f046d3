#include "commands/versus/adapter.h"

#include "backends/cpu/procfs.h"
#include "commands/versus/matchups.h"
#include "commands/versus/process.h"
#include "util/clock.h"
#include "util/embedded.h"
#include "util/text.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static const double loading_deadline_seconds = 120;
static const double compiling_deadline_seconds = 900;
/* These three are the same as for truepeak's own rounds. */
static const double warm_up_seconds = 0.02;
static const double long_warm_up_seconds = 1;
static const double long_call_seconds = 0.5;
/* Some frameworks recompile, or fill their memory pools, in the calls that follow the first. */
static const double settling_seconds = 0.2;

static void signal_group(const adapter *self, int number)
{
    if (child_id(self->process)) {
        kill(-child_id(self->process), number);
    }
}

void adapters_stop(adapter *all, size_t count)
{
    child **processes = (child **)allocate(count, sizeof(child *));
    for (size_t i = 0; i < count; i++) {
        signal_group(&all[i], SIGCONT);
        processes[i] = all[i].process;
        if (all[i].output_file > 0) {
            close(all[i].output_file);
        }
        free(all[i].settings);
        all[i] = (adapter){0};
    }
    child_stop(processes, count);
    free((void *)processes);
}

typedef struct {
    const char *expected; /* the first word of a good answer */
    char *rest;           /* what followed that word, or NULL */
} answer;

/* What follows `word` in the line; NULL if the line starts with another word. */
static char *after_word(char *line, const char *word)
{
    const size_t length = strlen(word);
    return strncmp(line, word, length) == 0 && strchr(" \r\n", line[length]) ? line + length : NULL;
}

static task_reply *read_answer(void *context, child_outcome *outcome)
{
    answer *heard = context;
    if (outcome->ending != CHILD_ANSWERED) {
        return NULL;
    }
    char *line = outcome->output;
    line[strcspn(line, "\n")] = '\0';
    if (after_word(line, heard->expected)) {
        heard->rest = text_valid(text_trim(after_word(line, heard->expected)));
        return ok_reply();
    }
    if (after_word(line, "skip")) {
        return failed_reply(REPLY_SKIPPED, text_trim(after_word(line, "skip")));
    }
    char *quoted = format_string("'%s'", heard->expected);
    task_reply *reply = reply_to_nonsense(line, quoted, outcome);
    free(quoted);
    return reply;
}

/* Sends a line, and returns the seconds until its answer; infinity after a failure. The caller
 * frees `heard->rest`. */
static double ask(adapter *self, const char *line, double usual_deadline_seconds, answer *heard)
{
    if (self->failure) {
        return INFINITY;
    }
    const reply_terms terms = {self->supervisor, "it",
                               supervisor_deadline(self->supervisor, usual_deadline_seconds),
                               read_answer, heard};
    /* Only the wait is timed. It includes sending the line, which child_ask() only queues. */
    child_outcome outcome;
    child_ask(self->process, line, terms.deadline_seconds);
    const double began_seconds = clock_seconds();
    child_await(&self->process, 1, self->supervisor->signals, &outcome);
    const double seconds = clock_seconds() - began_seconds;
    task_reply *reply = read_outcome(&outcome, &terms);
    if (!reply_ok(reply)) {
        self->failure = reply;
        return INFINITY;
    }
    reply_free(reply);
    return seconds;
}

static double time_calls(adapter *self, size_t calls, double deadline_seconds)
{
    char *line = format_string("run %zu\n", calls);
    answer heard = {.expected = "done"};
    const double seconds = ask(self, line, deadline_seconds, &heard);
    self->call_seconds = self->failure ? self->call_seconds : seconds / (double)calls;
    free(self->settings);
    self->settings = heard.rest;
    free(line);
    return seconds;
}

static double run_calls(adapter *self, size_t calls)
{
    return time_calls(self, calls, ceil(30 + 5 * (double)calls * self->call_seconds));
}

static size_t calls_lasting(const adapter *self, double seconds)
{
    return (size_t)fmin(1e9, fmax(1, round(seconds / self->call_seconds)));
}

/* Returns the output's relative error; NAN where it is unknown. */
static double verify_output(adapter *self)
{
    if (!self->failure && ftruncate(self->output_file, 0) != 0) {
        self->failure =
            failed_reply(REPLY_ERROR, "no in-memory file could be created for its output");
    }
    answer saved = {.expected = "saved"};
    ask(self, "save\n", loading_deadline_seconds, &saved);
    const char *wanted = contender_device(self->which);
    double relative_error = NAN;
    error problem;
    if (!self->failure &&
        !((text_is(saved.rest, wanted) ||
           FAIL(&problem, ERROR_WRONG, "it ran on '%.40s', where %s was asked for",
                or_empty(saved.rest), wanted)) &&
          check_answer(self, &relative_error, &problem))) {
        self->failure = failed_reply(REPLY_WRONG, problem.message);
    }
    free(saved.rest);
    return relative_error;
}

/* Suspends the contender and returns `success`, or else ends it and returns its failure. */
static task_reply *finish_task(adapter *self, task_reply *success)
{
    task_reply *failure = self->failure;
    signal_group(self, failure ? SIGKILL : SIGSTOP);
    if (!failure) {
        return success;
    }
    adapters_stop(self, 1);
    reply_free(success);
    return failure;
}

static void start_process(adapter *self)
{
    const contender *who = contender_of(self->which);
    string_list command = string_list_copy(&who->command);
    if (who->modules) {
        string_list_add(&command, "-c");
        string_list_add(&command, embedded_file("boot.py"));
    }
    child_request request = contender_request(self->supervisor, self->which, &command);
    error problem;
    self->process = child_start(&request, &problem);
    self->failure = self->process ? NULL : failed_reply(REPLY_ERROR, problem.message);
    program_request_free(&request);
    string_list_free(&command);
}

task_reply *adapter_start(adapter *self, const supervisor_state *supervisor,
                          const planned_case *which, const tensor_index *tensors)
{
    *self = (adapter){supervisor, which, tensors,
                      .output_file = memfd_create("truepeak-output", MFD_CLOEXEC)};
    start_process(self);
    char *job = write_job(self);
    answer ready = {.expected = "ready"};
    const double load_seconds = ask(self, job, loading_deadline_seconds, &ready);
    const double first_seconds = time_calls(self, 1, compiling_deadline_seconds);
    for (double spent = 0; !self->failure && spent < settling_seconds;) {
        spent += run_calls(self, spent > 0 ? calls_lasting(self, warm_up_seconds) : 1);
    }
    const double relative_error = verify_output(self);
    task_reply *success = ok_reply();
    success->metrics = PROPERTIES(
        {"version", scalar_text(ready.rest)}, {"load_seconds", scalar_real(load_seconds)},
        {"compile_seconds", scalar_real(fmax(0, first_seconds - self->call_seconds))},
        {"relative_error", scalar_real(relative_error)});
    if (*or_empty(self->settings)) {
        property_set(&success->metrics, "settings", scalar_text(self->settings));
    }
    free(ready.rest);
    free(job);
    return finish_task(self, success);
}

static void warm_up_contender(adapter *self)
{
    const int64_t calls = self->supervisor->settings.warmup;
    const bool is_long = form_at(self->which->workload, &self->which->site)->needs_long_warm_up;
    if (calls > 0) {
        run_calls(self, (size_t)calls);
    } else if (calls == AUTOMATIC && self->call_seconds < long_call_seconds) {
        run_calls(self, calls_lasting(self, is_long ? long_warm_up_seconds : warm_up_seconds));
    }
}

task_reply *adapter_round(adapter *self, double seconds)
{
    const int64_t iterations = self->supervisor->settings.iterations;
    const size_t calls =
        iterations == AUTOMATIC ? calls_lasting(self, seconds) : (size_t)iterations;
    signal_group(self, SIGCONT);
    warm_up_contender(self);
    task_reply *success = timed_reply(self->which, calls, run_calls(self, calls) / (double)calls);
    verify_output(self);
    if (!self->failure) {
        success->measured.peak_memory_bytes = procfs_group_peak_bytes(child_id(self->process));
    }
    return finish_task(self, success);
}
