#include "backends/cuda/nvbandwidth.h"

#include "importers/nvbandwidth.h"
#include "util/child.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"

#include <glob.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Newer names first. */
static const char *const test_names[][3] = {
    [HOST_TO_DEVICE] = {"host_to_device_memcpy_ce", "host_to_device_memcpy_read_ce"},
    [DEVICE_TO_HOST] = {"device_to_host_memcpy_ce", "device_to_host_memcpy_write_ce"},
    [ON_DEVICE] = {"device_local_copy"},
    [PEER_READ] = {"device_to_device_memcpy_read_ce"},
    [PEER_WRITE] = {"device_to_device_memcpy_write_ce"},
    [PEER_BOTH] = {"device_to_device_bidirectional_memcpy_write_sm",
                   "device_to_device_bidirectional_sm"},
};

typedef struct {
    char *path;
    double end_seconds;
    double allowed_seconds;
    char last_words[400];
} program;

/* A bidirectional test prints one matrix, for one direction, or three, of which the last is the
 * sum. */
typedef struct {
    double last;
    size_t matrices;
} cells;

static cells from_log(const char *output, const char *test, size_t column)
{
    char *copy = copy_string(output);
    log_sections sections = {0};
    error ignored;
    cells found = {NAN};
    if (read_log(copy, &sections, &ignored) && sections.count > 0 &&
        sections.items[0]->format == &nvbandwidth_format) {
        const nvbandwidth_log *content = sections.items[0]->content;
        FOR_EACH (each, &content->matrices) {
            if (strncmp(or_empty(each->test), test, strlen(test)) == 0 &&
                !strstr(or_empty(each->title), "(ns)")) {
                const bool has_cell = column < each->width && column < each->cells.count;
                found = (cells){has_cell ? each->cells.items[column] : NAN, found.matrices + 1};
            }
        }
    }
    log_sections_free(&sections);
    free(copy);
    return found;
}

double nvbandwidth_read(const char *output, const char *test, size_t column, bool both_ways)
{
    cells found = from_log(output, test, column);
    found = found.matrices > 0 ? found : (cells){nvbandwidth_listed_figure(output), 1};
    if (!isfinite(found.last) || found.last <= 0) {
        return NAN;
    }
    return both_ways && found.matrices == 1 ? 2 * found.last : found.last;
}

/* Searches the PATH, and then DCGM, which also has the program. */
static char *locate(const char *name)
{
    char *path = find_program(name);
    glob_t matches = {0};
    if (!path && !strchr(name, '/') &&
        glob("/usr/libexec/datacenter-gpu-manager*/plugins/cuda*/nvbandwidth", 0, NULL, &matches) ==
            0) {
        path = find_program(matches.gl_pathv[0]);
    }
    globfree(&matches);
    return path;
}

/* `arguments` has room for the program at its start. `*output`, which the caller frees, is set
 * however it exits. */
static bool call(program *self, const char **arguments, char **output, error *problem)
{
    child_outcome outcome;
    arguments[0] = self->path;
    if (!child_run(&(child_request){.path = self->path,
                                    .arguments = (char *const *)arguments,
                                    .environment = environ,
                                    .input = "",
                                    .deadline_seconds = self->end_seconds - clock_seconds(),
                                    .cancel_descriptor = -1},
                   &outcome, problem)) {
        return false;
    }
    *output = outcome.output;
    snprintf(self->last_words, sizeof self->last_words, "%s", text_trim(outcome.error_tail));
    /* Discard the output of a run that failed, since its own check may have rejected the figure. */
    if (outcome.ending != CHILD_EXITED || outcome.code != 0) {
        outcome.output[0] = '\0';
    }
    return outcome.ending != CHILD_TIMED_OUT ||
           FAIL(problem, ERROR_SYSTEM, "%s gave no answer within %g s", self->path,
                self->allowed_seconds);
}

static bool find_test(program *self, transfer_direction direction, const char **test,
                      error *problem)
{
    char *listing = NULL;
    const bool listed = call(self, (const char *[]){NULL, "-l", NULL}, &listing, problem);
    for (const char *const *name = test_names[direction]; listed && *name && !*test; name++) {
        char *entry = format_string(", %s:", *name);
        *test = strstr(listing, entry) ? *name : NULL;
        free(entry);
    }
    free(listing);
    return listed && (*test || FAIL(problem, ERROR_UNSUPPORTED, "%s lists no test named %s%s%s",
                                    self->path, test_names[direction][0],
                                    *self->last_words ? ": " : "", self->last_words));
}

/* Tries several flags: old versions have no JSON, and on some hosts setting affinity fails. */
static bool measure(program *self, const transfer_request *request, transfer_result *result,
                    error *problem)
{
    static const char *const flags[][2] = {
        {"-j", NULL}, {"-j", "--disableAffinity"}, {NULL, NULL}, {"--disableAffinity", NULL}};
    char mebibytes[24];
    snprintf(mebibytes, sizeof mebibytes, "%lld", (long long)request->size_bytes >> 20);
    for (size_t i = 0; i < COUNT_OF(flags) && isnan(result->rate); i++) {
        char *output = NULL;
        const bool ended = call(self,
                                (const char *[]){NULL, "-t", result->test, "-b", mebibytes,
                                                 flags[i][0], flags[i][1], NULL},
                                &output, problem);
        result->rate = ended ? nvbandwidth_read(output, result->test, request->peer ? 1 : 0,
                                                request->direction == PEER_BOTH)
                             : NAN;
        free(output);
        if (!ended) {
            return false;
        }
    }
    return !isnan(result->rate) ||
           FAIL(problem, ERROR_UNSUPPORTED, "%s gave no usable figure for %s%s%s", self->path,
                result->test, *self->last_words ? ": " : "", self->last_words);
}

bool nvbandwidth_run(const transfer_request *request, transfer_result *result, error *problem)
{
    if (request->size_bytes % (1 << 20) != 0) {
        return FAIL(problem, ERROR_UNSUPPORTED, "nvbandwidth takes only whole MiB");
    }
    program self = {locate(request->program), clock_seconds() + request->deadline_seconds,
                    request->deadline_seconds};
    const gpu_info *peer = request->peer;
    char *visible =
        format_string("%s%s%s", request->gpu->uuid, peer ? "," : "", peer ? peer->uuid : "");
    setenv("CUDA_VISIBLE_DEVICES", visible, 1);
    *result = (transfer_result){request->test, NAN};
    const bool ok =
        (self.path || FAIL(problem, ERROR_SYSTEM, "%s was not found", request->program)) &&
        (result->test || find_test(&self, request->direction, &result->test, problem)) &&
        measure(&self, request, result, problem);
    free(visible);
    free(self.path);
    return ok;
}
