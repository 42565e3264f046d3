#include "cluster/mpirun.h"

#include "cluster/helper.h"
#include "comm/mpi_protocol.h"
#include "comm/rows.h"
#include "model/run_json.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define REPORT_MARK "truepeak-result "

static const double probe_seconds = 30;
/* The launcher gets this long to end after the report, and as long again after SIGTERM. */
static const double leaving_seconds = 5;

/* Some hosts in a row. It borrows both arrays. */
typedef struct {
    const char *const *names;
    const size_t *ranks; /* of each; NULL to spread the ranks evenly */
    size_t count;
} host_range;

char *describe_mpi(error *problem)
{
    char *path = find_mpi_program();
    char argument[] = MPI_DESCRIBE_ARGUMENT;
    child_outcome outcome = {0};
    char *library = NULL;
    if (!path) {
        error_set(problem, ERROR_INPUT, NO_MPI_PROGRAM);
    } else if (child_run(&(child_request){path, (char *[]){path, argument, NULL}, environ, "",
                                          probe_seconds, -1},
                         &outcome, problem)) {
        mpi_output output;
        if (SCHEMA_READ(mpi_output, outcome.output, &output, problem)) {
            library = copy_string(or_empty(output.library));
        }
        SCHEMA_FREE(mpi_output, &output);
        error_set(problem, ERROR_INPUT, "%s cannot start: %s", path, outcome.error_tail);
    }
    free(outcome.output);
    free(path);
    return library;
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
    char *library = describe_mpi(problem);
    if (!library) {
        return false;
    }
    const char *named = getenv("TRUEPEAK_MPIRUN");
    found->is_open_mpi = strstr(library, "Open MPI") != NULL;
    found->kills_at_once = !strstr(library, "Open MPI v4");
    found->program = named && *named ? find_program(named) : find_suitable(found->is_open_mpi);
    if (!found->program) {
        error_set(problem, ERROR_INPUT,
                  "--ranks and --hosts need the mpirun of %s; put it on PATH, or name it in "
                  "TRUEPEAK_MPIRUN",
                  library);
    }
    free(library);
    return found->program != NULL;
}

static void add_words(string_list *words, const char *const *added)
{
    for (; *added; added++) {
        string_list_add(words, *added);
    }
}

#define ADD_WORDS(words, ...) add_words(words, (const char *const[]){__VA_ARGS__, NULL})

/* Open MPI passes only its own variables to other hosts, unless others are named. */
static void export_variables(string_list *words)
{
    static const char *const prefixes[] = {
        "UCX_",         "FI_",           "TRUEPEAK_",       "OPENBLAS_",
        "VIRTUAL_ENV=", "CONDA_PREFIX=", "LD_LIBRARY_PATH="};
    for (char **entry = environ; *entry; entry++) {
        if (text_starts_with_any(*entry, prefixes, COUNT_OF(prefixes)) ||
            is_back_end_variable(VARIABLES_FORWARDED, *entry)) {
            char *name = format_string("%.*s", (int)strcspn(*entry, "="), *entry);
            ADD_WORDS(words, "-x", name);
            free(name);
        }
    }
}

static char *write_hosts(host_range hosts, size_t ranks)
{
    text_stream list;
    FILE *stream = text_stream_open(&list);
    for (size_t i = 0; i < hosts.count; i++) {
        fprintf(stream, "%s%s:%zu", i ? "," : "", hosts.names[i],
                hosts.ranks ? hosts.ranks[i] : share_size(ranks, hosts.count, i));
    }
    return text_stream_close(&list);
}

/* NULL where the launcher could not be started. */
static child *start(const mpirun *self, host_range hosts, size_t ranks, char *const *arguments,
                    bool passes_errors)
{
    string_list words = {0};
    char *count = format_string("%zu", ranks);
    char *list = write_hosts(hosts, ranks);
    char *program = own_path();
    ADD_WORDS(&words, self->program, "-n", count);
    if (self->is_open_mpi) {
        ADD_WORDS(&words, "--allow-run-as-root", "--oversubscribe", "--bind-to", "none");
        export_variables(&words);
    } else {
        /* The first flag lets rank 0 outlive a rank that exits. A fatal signal still kills all. */
        ADD_WORDS(&words, "-disable-auto-cleanup", "-bind-to", "none");
    }
    if (hosts.count > 0) {
        ADD_WORDS(&words, self->is_open_mpi ? "--host" : "-hosts", list);
    }
    ADD_WORDS(&words, program);
    add_words(&words, (const char *const *)arguments);
    string_list_add(&words, NULL);
    error ignored;
    child *process = child_start(&(child_request){self->program, (char *const *)words.items,
                                                  environ, .trusted = passes_errors},
                                 &ignored);
    if (process) {
        child_ask(process, "", 0);
    }
    string_list_free(&words);
    free(program);
    free(list);
    free(count);
    return process;
}

void mpirun_report(const launch_report *report)
{
    char *line = SCHEMA_WRITE(launch_report, report, ONE_LINE);
    printf(REPORT_MARK "%s", line);
    fflush(stdout);
    free(line);
}

/* NULL for text that is damaged. */
static launch_report *read_report(const char *text)
{
    launch_report *report = allocate(1, sizeof *report);
    error ignored;
    if (!SCHEMA_READ(launch_report, text, report, &ignored)) {
        SCHEMA_DELETE(launch_report, report);
        return NULL;
    }
    if (report->finished) {
        run_resolve(report->finished, find_workload_traits);
    }
    return report;
}

/* Reads until the launcher ends. With a `report` it stops at the first one, and passes the lines
 * before that to standard error. */
static child_outcome read_launcher(child *process, double seconds, int cancel_descriptor,
                                   launch_report **report)
{
    const double end_seconds = clock_seconds() + seconds;
    for (;;) {
        const child_outcome outcome =
            child_listen(process, end_seconds - clock_seconds(), cancel_descriptor);
        const char *marked = outcome.output ? strstr(outcome.output, REPORT_MARK) : NULL;
        if (marked && report) {
            *report = read_report(marked + strlen(REPORT_MARK));
        } else if (outcome.output && report) {
            fputs(outcome.output, stderr);
        }
        free(outcome.output);
        if (outcome.ending != CHILD_ANSWERED || (report && *report)) {
            return (child_outcome){outcome.ending, outcome.code};
        }
    }
}

static void end_launch(child *process, child_outcome so_far, launch_report **report)
{
    if (so_far.ending == CHILD_ANSWERED) {
        so_far = read_launcher(process, leaving_seconds, -1, NULL);
    }
    if (so_far.ending != CHILD_EXITED && so_far.ending != CHILD_SIGNALLED) {
        child_signal(process, SIGTERM);
        so_far = read_launcher(process, leaving_seconds, -1, report && !*report ? report : NULL);
    }
    if (so_far.ending == CHILD_ANSWERED) {
        read_launcher(process, leaving_seconds, -1, NULL);
    }
    child_stop(&process, 1);
}

launch_report *mpirun_launch(const mpirun *self, const supervisor_state *supervisor,
                             const host_list *hosts, size_t ranks, char *const *arguments)
{
    size_t listed = 0;
    FOR_EACH (own, &hosts->ranks) {
        listed += *own;
    }
    ranks = ranks ? ranks : listed;
    /* Where the hosts' counts do not add up to `ranks`, the ranks are spread evenly. */
    const host_range range = {hosts->hosts.names.items, ranks == listed ? hosts->ranks.items : NULL,
                              hosts->ranks.count};
    launch_report *report = NULL;
    child *process = start(self, range, ranks, arguments, true);
    if (process) {
        /* There is no deadline here, since the ranks keep their own. */
        end_launch(process, read_launcher(process, INFINITY, supervisor->signals, &report),
                   &report);
    }
    return report;
}

static bool can_start_on(const mpirun *self, const supervisor_state *supervisor, host_range hosts)
{
    char argument[] = "--version";
    child *process = start(self, hosts, hosts.count, (char *[]){argument, NULL}, false);
    if (!process) {
        return false;
    }
    const child_outcome outcome =
        read_launcher(process, fmax(probe_seconds, supervisor->settings.timeout_seconds),
                      supervisor->signals, NULL);
    end_launch(process, outcome, NULL);
    return outcome.ending == CHILD_EXITED && outcome.code == 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): each level halves the hosts. */
static void find_dead(const mpirun *self, const supervisor_state *supervisor, host_range hosts,
                      string_list *dead)
{
    if (hosts.count == 0 || can_start_on(self, supervisor, hosts) ||
        supervisor_interrupted(supervisor)) {
        return;
    }
    if (hosts.count == 1) {
        string_list_add(dead, hosts.names[0]);
        return;
    }
    const size_t half = hosts.count / 2;
    find_dead(self, supervisor, (host_range){hosts.names, NULL, half}, dead);
    find_dead(self, supervisor, (host_range){hosts.names + half, NULL, hosts.count - half}, dead);
}

string_list mpirun_probe(const mpirun *self, const supervisor_state *supervisor, host_list *hosts)
{
    const string_list *names = &hosts->hosts.names;
    string_list dead = {0};
    find_dead(self, supervisor, (host_range){names->items, NULL, names->count}, &dead);
    host_list alive = {0};
    for (size_t i = 0; i < names->count; i++) {
        if (!string_list_has(&dead, names->items[i])) {
            hostlist_add(&alive, names->items[i], hosts->ranks.items[i]);
        }
    }
    hostlist_free(hosts);
    *hosts = alive;
    return dead;
}
