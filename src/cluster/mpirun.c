#include "cluster/mpirun.h"

#include "cluster/launcher.h"
#include "comm/mpi_protocol.h"
#include "comm/rows.h"
#include "util/alloc.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/json.h"
#include "util/text.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const double probe_seconds = 30;
/* For the launcher to end once the result is in, and again once it has been told to. */
static const double leaving_seconds = 5;

json_t *describe_mpi(error *problem)
{
    char *path = find_mpi_program();
    char argument[] = MPI_DESCRIBE_ARGUMENT;
    child_outcome outcome = {0};
    json_t *facts = NULL;
    if (!path) {
        error_set(problem, ERROR_INPUT, NO_MPI_PROGRAM);
    } else if (child_run(&(child_request){path, (char *[]){path, argument, NULL}, environ, "",
                                          probe_seconds, -1},
                         &outcome, problem)) {
        facts = json_loads(outcome.output, 0, NULL);
        error_set(problem, ERROR_INPUT, "%s cannot start: %s", path, outcome.error_tail);
    }
    free(outcome.output);
    free(path);
    return facts;
}

/* Debian installs both MPIs side by side, and plain mpirun may be the other one's. */
static char *find_suitable(bool is_open_mpi)
{
    char *plain = find_program("mpirun");
    char *own = find_program(is_open_mpi ? "mpirun.openmpi" : "mpirun.mpich");
    const bool side_by_side = own && (!plain || strncmp(own, plain, strlen(plain)) == 0);
    free(side_by_side ? plain : own);
    return side_by_side ? own : plain;
}

bool mpirun_find(mpirun *found, error *problem)
{
    json_t *facts = describe_mpi(problem);
    if (!facts) {
        return false;
    }
    const char *named = getenv("TRUEPEAK_MPIRUN");
    found->is_open_mpi = strstr(member_text(facts, "library"), "Open MPI") != NULL;
    found->kills_at_once = !strstr(member_text(facts, "library"), "Open MPI v4");
    found->program = named && *named ? find_program(named) : find_suitable(found->is_open_mpi);
    if (!found->program) {
        error_set(problem, ERROR_INPUT,
                  "--ranks and --hosts need the mpirun of %s; put it on PATH, or name it in "
                  "TRUEPEAK_MPIRUN",
                  member_text(facts, "library"));
    }
    json_decref(facts);
    return found->program != NULL;
}

static void add_words(json_t *words, const char *const *added)
{
    for (; *added; added++) {
        json_array_append_new(words, json_string_nocheck(*added));
    }
}

#define ADD_WORDS(words, ...) add_words(words, (const char *const[]){__VA_ARGS__, NULL})

/* Open MPI passes on only its own variables to other hosts. */
static void export_variables(json_t *words)
{
    static const char *const prefixes[] = {
        "NCCL_",      "UCX_",         "FI_",           "TRUEPEAK_",       "OPENBLAS_",
        "CUDA_HOME=", "VIRTUAL_ENV=", "CONDA_PREFIX=", "LD_LIBRARY_PATH="};
    for (char **entry = environ; *entry; entry++) {
        if (text_starts_with_any(*entry, prefixes, COUNT_OF(prefixes))) {
            char *name = format_string("%.*s", (int)strcspn(*entry, "="), *entry);
            ADD_WORDS(words, "-x", name);
            free(name);
        }
    }
}

static size_t count_ranks(const json_t *hosts)
{
    size_t count = 0;
    const char *name = NULL;
    json_t *ranks = NULL;
    json_object_foreach ((json_t *)hosts, name, ranks) {
        count += (size_t)json_integer_value(ranks);
    }
    return count;
}

/* Where `ranks` is not what the hosts add up to, they are spread evenly. */
static char *write_hosts(const json_t *hosts, size_t ranks)
{
    const bool as_given = count_ranks(hosts) == ranks;
    char *text = NULL;
    size_t place = 0;
    const char *name = NULL;
    json_t *given = NULL;
    json_object_foreach ((json_t *)hosts, name, given) {
        const size_t own = as_given ? (size_t)json_integer_value(given)
                                    : share_size(ranks, json_object_size(hosts), place++);
        append_string(&text, "%s%s:%zu", text ? "," : "", name, own);
    }
    return text;
}

static child *start(const mpirun *self, const json_t *hosts, size_t ranks, char *const *arguments,
                    bool passes_errors)
{
    json_t *words = json_array();
    char *count = format_string("%zu", ranks);
    char *list = write_hosts(hosts, ranks);
    char *program = own_path();
    ADD_WORDS(words, self->program, "-n", count);
    if (self->is_open_mpi) {
        ADD_WORDS(words, "--allow-run-as-root", "--oversubscribe", "--bind-to", "none");
        export_variables(words);
    } else {
        /* So that rank 0 outlives a rank that exits. After a fatal signal all are killed anyway. */
        ADD_WORDS(words, "-disable-auto-cleanup", "-bind-to", "none");
    }
    if (list) {
        ADD_WORDS(words, self->is_open_mpi ? "--host" : "-hosts", list);
    }
    ADD_WORDS(words, program);
    add_words(words, (const char *const *)arguments);
    char **vector = (char **)allocate(json_array_size(words) + 1, sizeof *vector);
    for (size_t i = 0; i < json_array_size(words); i++) {
        vector[i] = (char *)json_string_value(json_array_get(words, i));
    }
    error ignored;
    child *process = child_start(
        &(child_request){self->program, vector, environ, .trusted = passes_errors}, &ignored);
    if (process) {
        child_ask(process, "", 0);
    }
    free((void *)vector);
    free(program);
    free(list);
    free(count);
    json_decref(words);
    return process;
}

/* Reads on until the launcher ends, or until the result if `result` is not NULL. Other lines are
 * the launcher's own, and no part of the results. */
static child_outcome hear_out(child *process, double seconds, int cancel_descriptor,
                              json_t **result)
{
    const double end_seconds = clock_seconds() + seconds;
    for (;;) {
        const child_outcome outcome =
            child_listen(process, end_seconds - clock_seconds(), cancel_descriptor);
        const char *marked = outcome.output ? strstr(outcome.output, RESULT_MARK) : NULL;
        if (marked && result) {
            *result = json_loads(marked + strlen(RESULT_MARK), 0, NULL);
        } else if (outcome.output && result) {
            fputs(outcome.output, stderr);
        }
        free(outcome.output);
        if (outcome.ending != CHILD_ANSWERED || (result && *result)) {
            return (child_outcome){outcome.ending, outcome.code};
        }
    }
}

static void end_launch(child *process, child_outcome so_far, json_t **result)
{
    if (so_far.ending == CHILD_ANSWERED) {
        so_far = hear_out(process, leaving_seconds, -1, NULL);
    }
    if (so_far.ending != CHILD_EXITED && so_far.ending != CHILD_SIGNALLED) {
        child_signal(process, SIGTERM);
        so_far = hear_out(process, leaving_seconds, -1, result && !*result ? result : NULL);
    }
    if (so_far.ending == CHILD_ANSWERED) {
        hear_out(process, leaving_seconds, -1, NULL);
    }
    child_dismiss(&process, 1);
}

json_t *mpirun_launch(const mpirun *self, const supervisor *boss, const json_t *hosts, size_t ranks,
                      char *const *arguments)
{
    json_t *result = NULL;
    child *process = start(self, hosts, ranks ? ranks : count_ranks(hosts), arguments, true);
    if (process) {
        /* The ranks keep their own deadlines. */
        end_launch(process, hear_out(process, INFINITY, boss->signals, &result), &result);
    }
    return result;
}

static bool can_start_on(const mpirun *self, const supervisor *boss, const json_t *hosts)
{
    char argument[] = "--version";
    child *process = start(self, hosts, json_object_size(hosts), (char *[]){argument, NULL}, false);
    if (!process) {
        return false;
    }
    const child_outcome outcome =
        hear_out(process, fmax(probe_seconds, boss->settings.timeout_seconds), boss->signals, NULL);
    end_launch(process, outcome, NULL);
    return outcome.ending == CHILD_EXITED && outcome.code == 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): it halves the hosts. */
static void find_dead(const mpirun *self, const supervisor *boss, const json_t *hosts, json_t *dead)
{
    if (can_start_on(self, boss, hosts) || supervisor_interrupted(boss)) {
        return;
    }
    if (json_object_size(hosts) == 1) {
        json_object_update(dead, (json_t *)hosts);
        return;
    }
    json_t *halves[] = {json_object(), json_object()};
    const char *name = NULL;
    json_t *unused = NULL;
    json_object_foreach ((json_t *)hosts, name, unused) {
        const bool first_is_full = json_object_size(halves[0]) >= json_object_size(hosts) / 2;
        json_object_set_new(halves[first_is_full], name, json_integer(1));
    }
    for (size_t i = 0; i < COUNT_OF(halves); i++) {
        find_dead(self, boss, halves[i], dead);
        json_decref(halves[i]);
    }
}

json_t *mpirun_probe(const mpirun *self, const supervisor *boss, json_t *hosts)
{
    json_t *dead = json_object();
    if (json_object_size(hosts) > 0) {
        find_dead(self, boss, hosts, dead);
    }
    const char *name = NULL;
    json_t *unused = NULL;
    json_object_foreach (dead, name, unused) {
        json_object_del(hosts, name);
    }
    return dead;
}
