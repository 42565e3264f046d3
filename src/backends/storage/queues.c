#include "backends/storage/queues.h"

#include "backends/cpu/cpu.h"
#include "backends/cpu/pages.h"
#include "backends/storage/scratch.h"
#include "model/limit.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static size_t buffer_bytes(const queue_set *self, size_t depth)
{
    return SLOT_BUFFERS * depth * self->block_bytes;
}

static void clear_on_thread(void *argument, size_t thread)
{
    queue_set *self = argument;
    for (size_t i = thread; i < self->count; i += cpu_threads(self->on)) {
        memset(self->queues[i].buffers, 0, buffer_bytes(self, self->queues[i].depth));
    }
}

void queue_set_clear(queue_set *self)
{
    cpu_launch(self->on, clear_on_thread, self);
}

/* A queue's own thread touches its buffers first, which puts them on that thread's NUMA node. */
static void open_on_thread(void *argument, size_t thread)
{
    queue_set *self = argument;
    for (size_t i = thread; i < self->count; i += cpu_threads(self->on)) {
        io_queue *queue = &self->queues[i];
        const size_t size_bytes = buffer_bytes(self, queue->depth);
        memset(queue->buffers, 0, size_bytes);
        queue->slots = allocate(queue->depth, sizeof *queue->slots);
        queue->free_slots = allocate(queue->depth, sizeof *queue->free_slots);
        queue->handle = self->engine->open(queue->depth, queue->buffers, size_bytes);
        queue->open_error = queue->handle ? 0 : errno;
    }
}

/* Closing a queue of libaio takes tens of milliseconds, so the threads do it side by side. */
static void close_on_thread(void *argument, size_t thread)
{
    queue_set *self = argument;
    for (size_t i = thread; i < self->count; i += cpu_threads(self->on)) {
        io_queue *queue = &self->queues[i];
        if (queue->handle) {
            self->engine->close(queue->handle);
        }
        free(queue->slots);
        free(queue->free_slots);
        properties_free(&queue->fault.figures);
    }
}

static void close_queues(queue_set *self)
{
    if (self->queues) {
        cpu_launch(self->on, close_on_thread, self);
        free(self->queues);
        self->queues = NULL;
    }
}

/* Returns 0 or an errno. */
static int try_engine(queue_set *self, const io_engine *engine)
{
    if (engine_is_fatal(engine)) {
        return EPERM;
    }
    const size_t most = engine->blocks ? MOST_CREATORS : cpu_threads(self->on);
    self->engine = engine;
    self->count = self->depth < most ? self->depth : most;
    self->queues = allocate(self->count, sizeof *self->queues);
    uint8_t *buffers = self->buffers;
    for (size_t i = 0; i < self->count; i++) {
        const size_t depth = engine->blocks ? 1 : (self->depth + i) / self->count;
        self->queues[i] = (io_queue){self, i, depth, .buffers = buffers};
        buffers += buffer_bytes(self, depth);
    }
    cpu_launch(self->on, open_on_thread, self);
    for (size_t i = 0; i < self->count; i++) {
        const int cause = self->queues[i].open_error;
        if (cause) {
            close_queues(self);
            return cause;
        }
    }
    return 0;
}

bool queue_set_open(queue_set *self, device *on, const io_engine *only, size_t block_bytes,
                    size_t depth, storage_fault *fault)
{
    *self = (queue_set){on, .block_bytes = block_bytes, .depth = depth};
    self->buffers = cpu_allocate_pages(buffer_bytes(self, depth), &fault->problem);
    if (!self->buffers) {
        return false;
    }
    if (only) {
        const int cause = try_engine(self, only);
        return cause == 0 || storage_fail(fault, STORAGE_UNTESTABLE,
                                          "%s cannot be used here: %s; try engine=auto", only->name,
                                          strerror(cause));
    }
    /* The last always opens. */
    for (size_t i = 0; try_engine(self, io_engines[i]) != 0; i++) {
    }
    return true;
}

void queue_set_close(queue_set *self)
{
    close_queues(self);
    cpu_release_pages(self->buffers, buffer_bytes(self, self->depth));
    self->buffers = NULL;
}

typedef struct {
    queue_set *set;
    queue_task *task;
    void *context;
    io_queue *first_failed;
} launch;

typedef struct {
    launch *of;
    io_queue *queue;
    pthread_t thread;
} extra_thread;

static void note_failure(launch *self, io_queue *queue)
{
    if (!atomic_exchange(&self->set->failed, true)) {
        self->first_failed = queue;
    }
}

static void *run_queue(void *argument)
{
    const extra_thread *own = argument;
    if (!own->of->task(own->queue, own->of->context)) {
        note_failure(own->of, own->queue);
    }
    return NULL;
}

static bool start_thread(extra_thread *extra)
{
    enum { STACK_BYTES = 256 << 10 };
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    const int cause = pthread_create(&extra->thread, &attributes, run_queue, extra);
    pthread_attr_destroy(&attributes);
    return cause == 0 || storage_fail(&extra->queue->fault, STORAGE_UNTESTABLE,
                                      HELD_BACK_BY "a limit on threads: %s", strerror(cause));
}

/* Where there are more queues than CPUs, each further one gets a thread on this CPU. */
static void run_on_thread(void *argument, size_t thread)
{
    launch *self = argument;
    const queue_set *set = self->set;
    const size_t threads = cpu_threads(set->on);
    extra_thread extras[MOST_CREATORS];
    size_t started = 0;
    for (size_t i = thread + threads; i < set->count; i += threads) {
        extras[started] = (extra_thread){self, &set->queues[i]};
        if (start_thread(&extras[started])) {
            started++;
        } else {
            note_failure(self, &set->queues[i]);
        }
    }
    if (thread < set->count) {
        run_queue(&(extra_thread){self, &set->queues[thread]});
    }
    for (size_t i = 0; i < started; i++) {
        pthread_join(extras[i].thread, NULL);
    }
}

bool queue_set_run(queue_set *self, queue_task *task, void *context, storage_fault *fault)
{
    launch all = {self, task, context};
    cpu_launch(self->on, run_on_thread, &all);
    if (all.first_failed) {
        properties_free(&fault->figures);
        *fault = all.first_failed->fault;
        all.first_failed->fault.figures = (properties){0};
    }
    return !all.first_failed;
}
