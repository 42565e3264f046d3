#include "commands/versus/contender.h"

#include "backends/cpu/procfs.h"
#include "commands/versus/answers.h"
#include "exec/external.h"
#include "util/alloc.h"
#include "util/clock.h"
#include "util/embedded.h"
#include "util/json.h"
#include "util/text.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const double loading_deadline_seconds = 120;
static const double compiling_deadline_seconds = 900;
/* As for truepeak's own rounds. */
static const double warm_up_seconds = 0.02;
static const double heating_seconds = 1;
static const double long_call_seconds = 0.5;
/* Some frameworks compile again, or fill their pools of memory, in their next few calls. */
static const double settling_seconds = 0.2;

static void signal_all(const contender *self, int number)
{
    if (child_id(self->process)) {
        kill(-child_id(self->process), number);
    }
}

void contenders_dismiss(contender *all, size_t count)
{
    child **processes = (child **)allocate(count, sizeof(child *));
    for (size_t i = 0; i < count; i++) {
        signal_all(&all[i], SIGCONT);
        processes[i] = all[i].process;
        if (all[i].output_file > 0) {
            close(all[i].output_file);
        }
        all[i] = (contender){0};
    }
    child_dismiss(processes, count);
    free((void *)processes);
}

/* What follows `word` in the line, or NULL if that starts otherwise. */
static char *after_word(char *line, const char *word)
{
    const size_t length = strlen(word);
    return strncmp(line, word, length) == 0 && strchr(" \r\n", line[length]) ? line + length : NULL;
}

/* Sends a line. An "ok" reply has the "seconds" until the answer, and what it "said" after `due`.
 */
static json_t *ask(contender *self, const char *line, const char *due, double usual_deadline)
{
    const double deadline = outsider_deadline(self->boss, usual_deadline);
    child_outcome outcome;
    child_ask(self->process, line, deadline);
    const double began_seconds = clock_seconds();
    child_await(&self->process, 1, self->boss->signals, &outcome);
    const double seconds = clock_seconds() - began_seconds;
    outcome.output[strcspn(outcome.output, "\n")] = '\0';
    json_t *reply = NULL;
    if (outcome.ending != CHILD_ANSWERED) {
        reply = explain_ending(&outcome, "it", deadline);
    } else if (after_word(outcome.output, due)) {
        reply = json_pack("{ss sf so}", "status", "ok", "seconds", seconds, "said",
                          json_text(text_trim(after_word(outcome.output, due))));
    } else if (after_word(outcome.output, "skip")) {
        reply = failed_reply("skipped", text_trim(after_word(outcome.output, "skip")));
    } else {
        char *quoted = format_string("'%s'", due);
        reply = reply_to_nonsense(outcome.output, quoted, &outcome);
        free(quoted);
    }
    free(outcome.output);
    return reply;
}

/* Keeps the first failure in `*failure`, and does nothing once there is one. */
static double time_calls(contender *self, size_t calls, double deadline, json_t **failure)
{
    if (*failure) {
        return INFINITY;
    }
    char *line = format_string("run %zu\n", calls);
    json_t *reply = ask(self, line, "done", deadline);
    const double seconds =
        member_is(reply, "status", "ok") ? member_figure(reply, "seconds") : INFINITY;
    *failure = isinf(seconds) ? json_incref(reply) : NULL;
    json_decref(reply);
    free(line);
    return seconds;
}

static double run_calls(contender *self, size_t calls, json_t **failure)
{
    const double seconds =
        time_calls(self, calls, ceil(30 + 5 * (double)calls * self->call_seconds), failure);
    self->call_seconds = isinf(seconds) ? self->call_seconds : seconds / (double)calls;
    return seconds;
}

static size_t calls_lasting(const contender *self, double seconds)
{
    return (size_t)fmin(1e9, fmax(1, round(seconds / self->call_seconds)));
}

static double check_output(contender *self, json_t **failure)
{
    if (*failure) {
        return NAN;
    }
    double relative_error = NAN;
    error problem;
    json_t *reply = ftruncate(self->output_file, 0) == 0
                        ? ask(self, "save\n", "saved", loading_deadline_seconds)
                        : failed_reply("error", "there is no file in memory for its output");
    if (!member_is(reply, "status", "ok")) {
        *failure = json_incref(reply);
    } else if (!member_is(reply, "said", outsider_device(self->which))) {
        error_set(&problem, ERROR_WRONG, "it ran on '%.40s', where %s was asked for",
                  member_text(reply, "said"), outsider_device(self->which));
        *failure = failed_reply("wrong", problem.message);
    } else if (!check_answer(self->which, self->sheet, self->boss->operand_file, self->output_file,
                             &relative_error, &problem)) {
        *failure = failed_reply("wrong", problem.message);
    }
    json_decref(reply);
    return relative_error;
}

/* Takes both, and returns the one that counts. */
static json_t *end_turn(contender *self, json_t *failure, json_t *success)
{
    signal_all(self, failure ? SIGKILL : SIGSTOP);
    if (!failure) {
        return success;
    }
    contenders_dismiss(self, 1);
    json_decref(success);
    return failure;
}

static json_t *sources_of(const char *modules)
{
    json_t *sources = json_pack("{ss}", "race", embedded_file("race.py"));
    json_t *names = text_words(modules);
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        char *file = format_string("%s.py", name);
        json_object_set_new(sources, name, json_string(embedded_file(file)));
        free(file);
    }
    json_decref(names);
    return sources;
}

static char *describe_job(const contender *self)
{
    const planned_case *which = self->which;
    json_t *tensors = json_copy(json_object_get(self->sheet, "tensors"));
    json_object_del(tensors, RACE_ANSWER);
    json_t *job =
        json_pack("{ss ss ss ss sI so so ss so sO}", "workload", which->workload->name, "dtype",
                  member_text(which->params, "dtype"), "device", outsider_device(which), "mode",
                  member_text(which->params, "mode"), "threads",
                  (json_int_t)(which->site.card ? 1 : which->site.threads), "data",
                  json_sprintf("/proc/%d/fd/%d", getpid(), self->boss->operand_file), "output",
                  json_sprintf("/proc/%d/fd/%d", getpid(), self->output_file), "storage",
                  member_text(self->sheet, "storage"), "tensors", tensors, "layers",
                  json_object_get(self->sheet, "layers"));
    if (member_string(which->entrant, "modules")) {
        json_object_set(job, "packages", json_object_get(which->entrant, "packages"));
        json_object_set_new(job, "sources", sources_of(member_text(which->entrant, "modules")));
    }
    char *line = json_line(job);
    json_decref(job);
    return line;
}

static json_t *load(contender *self)
{
    json_t *command = json_copy(json_object_get(self->which->entrant, "command"));
    if (member_string(self->which->entrant, "modules")) {
        json_array_append_new(command, json_string("-c"));
        json_array_append_new(command, json_string(embedded_file("boot.py")));
    }
    child_request request = outsider_request(self->boss, self->which, command);
    error problem;
    self->process = child_start(&request, &problem);
    outsider_request_free(&request);
    json_decref(command);
    if (!self->process) {
        return failed_reply("error", problem.message);
    }
    char *job = describe_job(self);
    json_t *reply = ask(self, job, "ready", loading_deadline_seconds);
    free(job);
    return reply;
}

json_t *contender_start(contender *self, const supervisor *boss, const planned_case *which,
                        const json_t *sheet)
{
    *self = (contender){boss, which, sheet,
                        .output_file = memfd_create("truepeak-output", MFD_CLOEXEC)};
    json_t *loaded = load(self);
    json_t *failure = member_is(loaded, "status", "ok") ? NULL : json_incref(loaded);
    const double first_seconds = time_calls(self, 1, compiling_deadline_seconds, &failure);
    self->call_seconds = first_seconds;
    for (double spent = 0; spent < settling_seconds;) {
        spent += run_calls(self, spent > 0 ? calls_lasting(self, warm_up_seconds) : 1, &failure);
    }
    const double relative_error = check_output(self, &failure);
    json_t *success = json_pack("{ss s{ss so so so}}", "status", "ok", "metrics", "version",
                                member_text(loaded, "said"), "load_seconds",
                                json_figure(member_figure(loaded, "seconds")), "compile_seconds",
                                json_figure(fmax(0, first_seconds - self->call_seconds)),
                                "relative_error", json_figure(relative_error));
    json_decref(loaded);
    return end_turn(self, failure, success);
}

static void warm(contender *self, json_t **failure)
{
    const planned_case *which = self->which;
    const int64_t calls = self->boss->settings.warmup;
    const double seconds =
        form_at(which->workload, &which->site)->heats ? heating_seconds : warm_up_seconds;
    if (calls > 0) {
        run_calls(self, (size_t)calls, failure);
    } else if (calls == AUTOMATIC && self->call_seconds < long_call_seconds) {
        run_calls(self, calls_lasting(self, seconds), failure);
    }
}

json_t *contender_round(contender *self, double seconds)
{
    const int64_t iterations = self->boss->settings.iterations;
    const size_t calls =
        iterations == AUTOMATIC ? calls_lasting(self, seconds) : (size_t)iterations;
    json_t *failure = NULL;
    signal_all(self, SIGCONT);
    warm(self, &failure);
    const double call_seconds = run_calls(self, calls, &failure) / (double)calls;
    check_output(self, &failure);
    json_t *success =
        json_pack("{ss so sI s[o] so}", "status", "ok", "value",
                  json_figure(self->which->cost.work / call_seconds / 1e9), "calls",
                  (json_int_t)calls, "samples", json_figure(call_seconds), "peak_memory_bytes",
                  json_count(failure ? NAN : procfs_group_peak_bytes(child_id(self->process))));
    return end_turn(self, failure, success);
}
