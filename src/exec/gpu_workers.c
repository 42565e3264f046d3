#include "exec/gpu_workers.h"

#include "util/suspension.h"
#include "util/text.h"

#include <stdlib.h>

/* The tasks of one worker. */
typedef struct {
    const gpu_info *gpu; /* NULL for the worker that takes the pairs */
    index_list waiting;  /* tasks that have not begun, in order */
    size_t running;      /* a task, or NO_INDEX */
    double began_seconds;
    size_t suspensions; /* of the run, when that task began */
    size_t repeats;     /* of that task */
} task_queue;

typedef struct {
    const worker_task *tasks;
    const task_listener *listener;
    LIST(task_queue) queues;
    worker_set workers; /* by queue */
} schedule;

static void show_gpus_of(const schedule *self, size_t index, string_list *uuids)
{
    const case_site *site = &self->tasks[index].of->site;
    const gpu_info *const gpus[] = {site->gpu, site->peer};
    for (size_t i = 0; i < COUNT_OF(gpus); i++) {
        if (gpus[i] && gpus[i]->uuid &&
            !self->listener->is_gone(self->listener->context, gpus[i])) {
            string_list_add_once(uuids, gpus[i]->uuid);
        }
    }
}

/* The UUIDs of the GPUs of a task and of those after it, or NULL. The caller frees it. */
static char *list_visible(const schedule *self, const task_queue *queue, size_t index)
{
    string_list uuids = {0};
    show_gpus_of(self, index, &uuids);
    FOR_EACH (later, &queue->waiting) {
        show_gpus_of(self, *later, &uuids);
    }
    char *visible = uuids.count > 0 ? string_list_join(&uuids, ",") : NULL;
    string_list_free(&uuids);
    return visible;
}

static void enqueue(schedule *self, size_t index)
{
    const case_site *site = &self->tasks[index].of->site;
    const gpu_info *gpu = site->peer ? NULL : site->gpu;
    size_t at = 0;
    while (at < self->queues.count && self->queues.items[at].gpu != gpu) {
        at++;
    }
    if (at == self->queues.count) {
        *LIST_ADD(&self->queues) = (task_queue){gpu, .running = NO_INDEX};
    }
    task_queue *queue = &self->queues.items[at];
    *LIST_ADD(&queue->waiting) = index;
}

static bool uses_host_link(const worker_task *task)
{
    const case_site *site = &task->of->site;
    return form_at(task->of->workload, site)->bound(task->params, site).link == LINK_HOST;
}

/* Two tasks conflict on one GPU, which may be listed twice: under two back ends, or in slices.
 * Transfers to the host also conflict unless their NUMA nodes are known to differ, since the GPUs
 * of one node share its memory and often a PCIe switch. */
static bool conflict(const worker_task *one, const worker_task *other)
{
    const gpu_info *gpu = one->of->site.gpu;
    const gpu_info *other_gpu = other->of->site.gpu;
    const bool apart = gpu->numa < other_gpu->numa || gpu->numa > other_gpu->numa;
    return (gpu->is_cpu && other_gpu->is_cpu) || text_is(gpu->pci, other_gpu->pci) ||
           (!apart && uses_host_link(one) && uses_host_link(other));
}

static bool can_start(const schedule *self, size_t index)
{
    FOR_EACH (other, &self->queues) {
        if (other->running != NO_INDEX &&
            conflict(&self->tasks[index], &self->tasks[other->running])) {
            return false;
        }
    }
    return true;
}

static void start(schedule *self, size_t at, size_t index)
{
    task_queue *queue = &self->queues.items[at];
    char *visible = list_visible(self, queue, index);
    worker_task task = self->tasks[index];
    task.visible = visible;
    queue->began_seconds = running_seconds();
    queue->suspensions = count_suspensions();
    task_reply *failure = worker_set_send(&self->workers, at, &task);
    if (failure) {
        self->listener->finish(self->listener->context, index, failure, 0);
    } else {
        queue->running = index;
    }
    reply_free(failure);
    free(visible);
}

/* Gives an idle worker the first of its tasks that can start. */
static void occupy(schedule *self, size_t at)
{
    task_queue *queue = &self->queues.items[at];
    index_list *waiting = &queue->waiting;
    for (size_t i = 0; queue->running == NO_INDEX && i < waiting->count &&
                       !supervisor_interrupted(self->workers.supervisor);) {
        const size_t index = waiting->items[i];
        if (!can_start(self, index)) {
            i++;
            continue;
        }
        memmove(waiting->items + i, waiting->items + i + 1, (--waiting->count - i) * sizeof index);
        if (self->listener->begin(self->listener->context, index)) {
            queue->repeats = 0;
            start(self, at, index);
        }
    }
}

/* Starts what can start, and waits for one task to end. False where none was running. */
static bool advance(schedule *self)
{
    for (size_t at = 0; at < self->queues.count; at++) {
        occupy(self, at);
    }
    size_t at = 0;
    task_reply *reply = worker_set_await(&self->workers, &at);
    if (!reply) {
        return false;
    }
    task_queue *queue = &self->queues.items[at];
    const size_t index = queue->running;
    const bool spoilt = reply_ok(reply) && count_suspensions() != queue->suspensions &&
                        !self->tasks[index].of->workload->traits.tests_answers;
    queue->running = NO_INDEX;
    if (spoilt && queue->repeats++ < MOST_REPEATS) {
        start(self, at, index);
    } else {
        if (spoilt) {
            reply_move(reply, reply_to_suspensions());
        }
        self->listener->finish(self->listener->context, index, reply,
                               running_seconds() - queue->began_seconds);
    }
    reply_free(reply);
    return true;
}

void run_gpu_tasks(const supervisor_state *supervisor, const worker_task *tasks, size_t count,
                   const task_listener *listener)
{
    for (int pairs = 0; pairs < 2; pairs++) {
        schedule self = {tasks, listener};
        for (size_t i = 0; i < count; i++) {
            if ((tasks[i].of->site.peer != NULL) == pairs) {
                enqueue(&self, i);
            }
        }
        self.workers = worker_set_open(supervisor, self.queues.count);
        while (advance(&self)) {
        }
        worker_set_close(&self.workers);
        FOR_EACH_MUTABLE (queue, &self.queues) {
            free(queue->waiting.items);
        }
        free(self.queues.items);
    }
}
