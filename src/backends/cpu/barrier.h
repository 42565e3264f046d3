/* A barrier for threads that meet every few microseconds. OpenMP's makes a system call each time,
 * and has every thread write to one cache line. */
#pragma once

#include <stddef.h>

typedef struct barrier barrier;

/* The caller frees it with free(). */
barrier *barrier_new(size_t threads);

enum { MOST_UPCOMING = 4 };

/* The starts of the streams of memory that a thread will read next. */
typedef struct {
    const char *starts[MOST_UPCOMING];
    size_t count;
} upcoming_reads;

/* Returns when all threads have called it. A thread that has to wait prefetches meanwhile, so that
 * the memory does not idle. */
void barrier_wait(barrier *self, size_t thread, const upcoming_reads *upcoming);
