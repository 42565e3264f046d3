#include "exec/worker.h"

#include "backends/linux/accelerators.h"
#include "exec/folders.h"
#include "exec/soaking.h"
#include "util/file.h"
#include "util/text.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

bool worker_open_gpu(worker_state *self, const gpu_info *gpu, int image_cache, device **opened,
                     error *problem)
{
    FOR_EACH (each, &self->gpus) {
        if (text_is((*each)->info.device, gpu->device)) {
            *opened = &(*each)->base;
            return true;
        }
    }
    if (self->gpus.count == 0) {
        gpu_bind_process(gpu);
    }
    gpu_device *added = NULL;
    if (!gpu_open(gpu, &added, problem)) {
        return false;
    }
    added->image_cache = image_cache;
    *LIST_ADD(&self->gpus) = added;
    *opened = &added->base;
    return true;
}

void worker_close_gpus(worker_state *self)
{
    while (self->gpus.count > 0) {
        device *last = &self->gpus.items[--self->gpus.count]->base;
        last->ops->close(last);
    }
    free((void *)self->gpus.items);
    self->gpus.items = NULL;
    self->warm = false;
}

bool send_reply(const worker_state *self, task_reply *reply)
{
    char *line = SCHEMA_WRITE(task_reply, reply, ONE_LINE);
    const bool sent = write_all(self->reply_descriptor, line, strlen(line));
    free(line);
    reply_free(reply);
    return sent;
}

/* A step is sent only after a reply, so none can be waiting in the stream's buffer. */
bool next_step_has_come(void)
{
    return poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 0) != 0;
}

next_step read_next_step(void)
{
    char line[256];
    next_step step = {0};
    error ignored;
    if (fgets(line, sizeof line, stdin)) {
        SCHEMA_READ(next_step, line, &step, &ignored);
    }
    return step;
}

next_step await_next_step(const worker_state *self, task_reply *reply)
{
    return send_reply(self, reply) ? read_next_step() : (next_step){0};
}

static bool serve_monitor(worker_state *self, const worker_request *request, task_reply *reply,
                          error *problem)
{
    if (!self->monitor && !monitor_open(&request->gpus, &self->monitor, problem)) {
        return false;
    }
    reply->readings = monitor_stop(self->monitor);
    if (request->sample) {
        monitor_start(self->monitor);
    }
    return true;
}

static bool serve(worker_state *self, const worker_request *request, task_reply *reply,
                  error *problem)
{
    switch (request->kind) {
    case TASK_DISCOVER:
        reply->discovered = allocate(1, sizeof *reply->discovered);
        *reply->discovered = find_back_end(request->back_end)->discover(request->library_folder);
        return true;
    case TASK_INSPECT:
        return serve_source(self, request, reply, problem);
    case TASK_DESCRIBE:
        return serve_description(reply, problem);
    case TASK_FOLDER:
        serve_folder(or_empty(request->source), reply);
        return true;
    case TASK_MONITOR:
        return serve_monitor(self, request, reply, problem);
    case TASK_COLLECTIVE:
        return communicator_serve(&self->communicator, request->collective, &reply->collective,
                                  problem);
    case TASK_SOAK:
        return serve_soak(self, request, reply, problem);
    case TASK_SPIN:
        for (volatile bool spins = true; spins;) {
        }
        return true;
    default:
        return request->on_case ? perform_task(self, request, reply, problem)
                                : FAIL(problem, ERROR_INPUT, "the request names no case");
    }
}

static bool answer(worker_state *self, const char *line)
{
    static const reply_status statuses[] = {[ERROR_INPUT] = REPLY_ERROR,
                                            [ERROR_UNSUPPORTED] = REPLY_SKIPPED,
                                            [ERROR_WRONG] = REPLY_WRONG,
                                            [ERROR_SYSTEM] = REPLY_ERROR};
    worker_request request;
    task_reply *reply = ok_reply();
    error problem;
    if (!SCHEMA_READ(worker_request, line, &request, &problem) ||
        !serve(self, &request, reply, &problem)) {
        task_reply *failure = failed_reply(statuses[problem.kind], problem.message);
        const char *fault = metric_name(METRIC_FAULT);
        failure->progress.place = reply->progress.place;
        if (property_has(&reply->metrics, fault)) {
            property_set(&failure->metrics, fault, property_get(&reply->metrics, fault));
        }
        reply_free(reply);
        reply = failure;
    }
    const bool sent = send_reply(self, reply);
    SCHEMA_FREE(worker_request, &request);
    return sent;
}

int worker_main(void)
{
    prctl(PR_SET_NAME, "truepeak-worker");
    /* Whatever a library prints goes to standard error, so that it cannot spoil a reply. */
    worker_state self = {.reply_descriptor =
                             fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)};
    dup2(STDERR_FILENO, STDOUT_FILENO);

    char *line = NULL;
    size_t capacity = 0;
    bool ok = true;
    while (ok && getline(&line, &capacity, stdin) > 0) {
        ok = answer(&self, line);
    }
    free(line);
    worker_close_gpus(&self);
    properties_free(&self.dead_programs);
    communicator_close(self.communicator);
    monitor_close(self.monitor);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
