#include "backends/cuda/nvbandwidth.h"

#include "backends/cuda/nvbandwidth_output.h"
#include "util/alloc.h"
#include "util/child.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/json.h"
#include "util/text.h"
#include "workloads/transfer.h"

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

/* It also comes with DCGM. */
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
    /* A figure from a run that then failed its own check is no figure. */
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
        *test = nvbandwidth_lists(listing, *name) ? *name : NULL;
    }
    free(listing);
    return listed && (*test || FAIL(problem, ERROR_UNSUPPORTED, "%s lists no test named %s%s%s",
                                    self->path, test_names[direction][0],
                                    *self->last_words ? ": " : "", self->last_words));
}

/* Old versions know no JSON, and on some hosts its look-up of affinity fails. */
static bool measure(program *self, const nvbandwidth_request *request, nvbandwidth_result *result,
                    error *problem)
{
    static const char *const flags[][2] = {
        {"-j", NULL}, {"-j", "--disableAffinity"}, {NULL, NULL}, {"--disableAffinity", NULL}};
    const transfer_direction direction = transfer_direction_of(request->params);
    char mebibytes[24];
    snprintf(mebibytes, sizeof mebibytes, "%lld",
             (long long)member_integer(request->params, "size") >> 20);
    for (size_t i = 0; i < COUNT_OF(flags) && isnan(result->rate); i++) {
        char *output = NULL;
        const bool ended = call(self,
                                (const char *[]){NULL, "-t", result->test, "-b", mebibytes,
                                                 flags[i][0], flags[i][1], NULL},
                                &output, problem);
        result->rate = ended ? nvbandwidth_read(output, result->test, request->site->peer ? 1 : 0,
                                                direction == PEER_BOTH)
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

bool nvbandwidth_run(const nvbandwidth_request *request, nvbandwidth_result *result, error *problem)
{
    const case_site *site = request->site;
    if (!member_is(site->card, "back_end", "cuda")) {
        return FAIL(problem, ERROR_UNSUPPORTED, "nvbandwidth runs only under CUDA");
    }
    if (member_integer(request->params, "size") % (1 << 20) != 0) {
        return FAIL(problem, ERROR_UNSUPPORTED, "nvbandwidth takes only whole MiB");
    }
    program self = {locate(request->program), clock_seconds() + request->deadline_seconds,
                    request->deadline_seconds};
    char *visible = format_string("%s%s%s", member_text(site->card, "uuid"), site->peer ? "," : "",
                                  member_text(site->peer, "uuid"));
    setenv("CUDA_VISIBLE_DEVICES", visible, 1);
    *result = (nvbandwidth_result){request->test, NAN};
    const bool ok =
        (self.path || FAIL(problem, ERROR_SYSTEM, "%s was not found", request->program)) &&
        (result->test ||
         find_test(&self, transfer_direction_of(request->params), &result->test, problem)) &&
        measure(&self, request, result, problem);
    free(visible);
    free(self.path);
    return ok;
}
