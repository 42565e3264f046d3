#include "exec/worker.h"

#include "backends/cuda/monitor.h"
#include "backends/cuda/nccl_tasks.h"
#include "exec/supervisor.h"
#include "exec/tasks.h"
#include "model/gpu.h"
#include "util/json.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

typedef struct {
    workbench bench;
    communicator through;
    monitor *watch;
    json_t *watched_cards;
} worker;

static bool serve_watch(worker *self, const json_t *request, json_t *reply, error *problem)
{
    if (!self->watch) {
        json_decref(self->watched_cards);
        self->watched_cards = json_incref(json_object_get(request, "cards"));
        if (!monitor_open(self->watched_cards, &self->watch, problem)) {
            return false;
        }
    }
    json_object_set_new(reply, "readings", monitor_stop(self->watch));
    if (json_is_true(json_object_get(request, "sample"))) {
        monitor_start(self->watch);
    }
    return true;
}

static bool serve(worker *self, const json_t *request, json_t *reply, error *problem)
{
    if (member_is(request, "task", "survey")) {
        json_object_update_new(reply, member_is(request, "back_end", "cuda")
                                          ? cuda_survey(member_string(request, "folder"))
                                          : opencl_survey());
        return true;
    }
    /* The busy loop of a study, which ends when the worker is killed. */
    for (volatile bool spins = member_is(request, "task", "spin"); spins;) {
    }
    if (member_is(request, "task", "nccl")) {
        return perform_nccl_task(&self->through, request, reply, problem);
    }
    return member_is(request, "task", "watch")
               ? serve_watch(self, request, reply, problem)
               : perform_task(&self->bench, request, reply, problem);
}

static bool answer(worker *self, const char *line)
{
    static const char *const statuses[] = {[ERROR_INPUT] = "error",
                                           [ERROR_UNSUPPORTED] = "skipped",
                                           [ERROR_WRONG] = "wrong",
                                           [ERROR_SYSTEM] = "error"};
    json_t *request = json_loads(line, 0, NULL);
    json_t *reply = json_pack("{ss}", "status", "ok");
    error problem;
    if (!serve(self, request, reply, &problem)) {
        json_decref(reply);
        reply = failed_reply(statuses[problem.kind], problem.message);
    }
    const bool sent = workbench_reply(&self->bench, reply);
    json_decref(reply);
    json_decref(request);
    return sent;
}

int worker_main(void)
{
    prctl(PR_SET_NAME, "truepeak-worker");
    /* Whatever a library prints goes to standard error, and cannot spoil a reply. */
    const int reply_descriptor = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    dup2(STDERR_FILENO, STDOUT_FILENO);

    worker self = {.bench.reply_descriptor = reply_descriptor};
    char *line = NULL;
    size_t capacity = 0;
    bool ok = true;
    while (ok && getline(&line, &capacity, stdin) > 0) {
        ok = answer(&self, line);
    }
    free(line);
    workbench_close(&self.bench);
    communicator_close(&self.through);
    if (self.watch) {
        monitor_close(self.watch);
    }
    json_decref(self.watched_cards);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
