/* Running many tasks on GPUs, at once where they share no card and no link.
 *
 * Each card gets a fresh worker, which takes that card's tasks in order. Then one more takes all
 * the tasks on pairs of cards, in turn: a worker for each pair would spend longer opening its cards
 * than measuring them. A worker is replaced after any task that did not go well. */
#pragma once

#include "exec/supervisor.h"

typedef struct {
    void *context;
    /* Called as a task is about to start; false passes it over. */
    bool (*begin)(void *context, size_t task);
    /* `reply` is as from supervisor_run(), and only lent. */
    void (*finish)(void *context, size_t task, json_t *reply, double seconds);
} crew_listener;

void crew_run(const supervisor *boss, const worker_task *tasks, size_t count,
              const crew_listener *listener);
