#include "workers.h"

#include <pthread.h>

typedef struct {
    pthread_barrier_t barrier;
    const void *offered[WORKERS];
    size_t sizes[WORKERS];
    worker_job *job;
    void *shared;
} meeting;

typedef struct {
    meeting *all;
    uint32_t worker;
} participant;

static bool gather(void *context, const void *own, size_t bytes, void *all)
{
    const participant *self = context;
    self->all->offered[self->worker] = own;
    self->all->sizes[self->worker] = bytes;
    pthread_barrier_wait(&self->all->barrier);
    for (size_t i = 0; i < WORKERS; i++) {
        EXPECT(self->all->sizes[i] == bytes);
        memcpy((char *)all + i * bytes, self->all->offered[i], bytes);
    }
    pthread_barrier_wait(&self->all->barrier);
    return true;
}

static bool sum(void *context, void *terms, size_t count, truepeak_terms type)
{
    const participant *self = context;
    const size_t bytes = count * (type == TRUEPEAK_BF16_TERMS ? 2 : 4);
    char *all = allocate(WORKERS, bytes);
    gather(context, terms, bytes, all);
    for (size_t i = 1; i < WORKERS; i++) {
        truepeak_add_terms(type, terms, all + (self->worker + i) % WORKERS * bytes, count);
    }
    free(all);
    return true;
}

static void *work(void *context)
{
    const participant *self = context;
    self->all->job(&(truepeak_group){sum, gather, context}, self->worker, self->all->shared);
    return NULL;
}

void run_workers(worker_job *job, void *shared)
{
    meeting all = {.job = job, .shared = shared};
    participant participants[WORKERS];
    pthread_t threads[WORKERS];
    pthread_barrier_init(&all.barrier, NULL, WORKERS);
    for (uint32_t i = 0; i < WORKERS; i++) {
        participants[i] = (participant){&all, i};
        EXPECT(pthread_create(&threads[i], NULL, work, &participants[i]) == 0);
    }
    for (size_t i = 0; i < WORKERS; i++) {
        pthread_join(threads[i], NULL);
    }
    pthread_barrier_destroy(&all.barrier);
}
