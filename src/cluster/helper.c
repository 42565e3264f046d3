#include "cluster/helper.h"

#include "comm/mpi_protocol.h"
#include "util/alloc.h"
#include "util/clock.h"
#include "util/json.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const double grace_seconds = 0.4;
static const double last_call_seconds = 0.15;
static const double start_seconds = 180;

bool helper_out_of_grace(mpi_helper *self)
{
    if (self->give_up_seconds == 0 && supervisor_interrupted(self->boss)) {
        self->give_up_seconds = clock_seconds() + grace_seconds;
    }
    return self->give_up_seconds > 0 && clock_seconds() >= self->give_up_seconds;
}

static child_outcome await_reply(mpi_helper *self, double deadline_seconds)
{
    const child_outcome outcome =
        child_listen(self->process, deadline_seconds, self->boss->signals);
    if (outcome.ending != CHILD_CANCELLED) {
        return outcome;
    }
    helper_out_of_grace(self);
    return child_listen(self->process,
                        fmax(last_call_seconds, self->give_up_seconds - clock_seconds()), -1);
}

/* On a fatal error Open MPI and MPICH exit, and UCX calls abort(). */
static helper_state state_after(const child_outcome *outcome)
{
    if (outcome->ending == CHILD_TIMED_OUT) {
        return HELPER_STUCK;
    }
    const bool aborted = outcome->ending == CHILD_EXITED ||
                         (outcome->ending == CHILD_SIGNALLED && outcome->code == SIGABRT);
    return aborted ? HELPER_ABORTED : HELPER_DEAD;
}

json_t *helper_call(mpi_helper *self, double deadline_seconds, const char *format, ...)
{
    if (!self->process || self->state != HELPER_READY) {
        return NULL;
    }
    va_list arguments;
    va_start(arguments, format);
    char *line = format_list(format, arguments);
    va_end(arguments);
    line[strcspn(line, "\n")] = '\0';
    append_string(&line, "\n");
    child_ask(self->process, line, deadline_seconds);
    child_outcome outcome = await_reply(self, deadline_seconds);
    /* UCX prints its warnings as it loads, before truepeak-mpi can move standard output aside. */
    while (!self->facts && outcome.ending == CHILD_ANSWERED && *outcome.output != '{') {
        fputs(outcome.output, stderr);
        free(outcome.output);
        outcome = await_reply(self, deadline_seconds);
    }
    json_t *reply = outcome.output ? json_loads(outcome.output, 0, NULL) : NULL;
    if (!reply) {
        self->state = state_after(&outcome);
    }
    free(outcome.output);
    free(line);
    return reply;
}

static bool check_start(const mpi_helper *self, launcher from, error *problem)
{
    const char *mend = strcmp(from.name, "srun") == 0
                           ? "Give srun the interface that this MPI was built for: --mpi=pmix for "
                             "Open MPI, or --mpi=pmi2 for MPICH"
                           : "Use the mpirun of the MPI that truepeak-mpi was built with, or build "
                             "it for this one with `make mpi MPICC=...`";
    if (!member_is(self->facts, "status", "ok")) {
        return FAIL(problem, ERROR_INPUT,
                    "%s started %zu ranks, but MPI %s. %s. For this machine alone, give --ranks 1",
                    from.name, from.size,
                    self->state == HELPER_STUCK ? "did not start in time" : "could not start",
                    mend);
    }
    if (member_integer(self->facts, "protocol") != MPI_PROTOCOL) {
        return FAIL(problem, ERROR_INPUT,
                    "truepeak-mpi is from another version of truepeak; build it again");
    }
    return (size_t)member_integer(self->facts, "size") == from.size ||
           FAIL(problem, ERROR_INPUT,
                "%s started %zu ranks, but %s counts %lld, so each would measure alone. %s",
                from.name, from.size, member_text(self->facts, "library"),
                (long long)member_integer(self->facts, "size"), mend);
}

bool helper_open(mpi_helper *self, const supervisor *boss, launcher from, error *problem)
{
    *self = (mpi_helper){boss};
    if (from.size == 1) {
        return true;
    }
    char *path = find_mpi_program();
    if (!path) {
        return FAIL(problem, ERROR_INPUT, NO_MPI_PROGRAM);
    }
    char argument[] = MPI_SERVE_ARGUMENT;
    self->process = child_start(&(child_request){.path = path,
                                                 .arguments = (char *[]){path, argument, NULL},
                                                 .environment = environ,
                                                 .trusted = true},
                                problem);
    free(path);
    self->facts = helper_call(self, start_seconds, "start");
    return self->process && check_start(self, from, problem);
}

void helper_close(mpi_helper *self)
{
    child_signal(self->process, SIGKILL);
    child_dismiss(&self->process, 1);
    json_decref(self->facts);
}
