/* The loops that time a workload once it is set up. They run in a worker. */
#pragma once

#include "workloads/workload.h"

enum { AUTOMATIC = -1 };

typedef struct {
    device *on;
    const workload_form *form;
    void *state;
    double call_work;
    device_pace pace;
} subject;

/* What tuning chose. */
typedef struct {
    size_t variant;
    size_t batch;        /* calls in a sample */
    double call_seconds; /* at the best rate seen */
} tuned_choice;

typedef struct {
    double work;
    double seconds;
    size_t calls;
    double *samples; /* seconds a call, for each sample; the caller frees it */
    size_t sample_count;
} timed_round;

/* Tries the first `variants` variants in turn for about `seconds`, and picks the fastest. */
tuned_choice choose_variant(const subject *timed, size_t variants, double seconds);

/* Makes exactly `calls` calls, or with AUTOMATIC enough to settle clocks, caches and threads. */
void warm_up(const subject *timed, tuned_choice choice, int64_t calls);

/* Times exactly `calls` calls, or with AUTOMATIC, whole samples for up to `seconds`. */
timed_round time_round(const subject *timed, tuned_choice choice, int64_t calls, double seconds);

/* Times whole passes, and verifies each: exactly `calls`, or with AUTOMATIC at least one, and more
 * while they fit in `seconds`. It stops at the first that fails. `round` is filled either way. */
bool time_passes(const subject *timed, int64_t calls, double seconds, timed_round *round,
                 error *problem);

/* The seconds of a call of `run_back`. */
double time_way_back(const subject *timed, tuned_choice choice);

/* The median seconds of each of a call's `count` phases, over several calls. The caller frees it.
 */
double *time_phases(const subject *timed, size_t count);
