#include "workloads/memtest_passes.h"

#include <errno.h>
#include <math.h>
#include <time.h>

enum { REWRITES = 16 };

memtest_passes memtest_start(const workload_job *job, const memory_access *access, void *memory)
{
    return (memtest_passes){
        access, memory, .number = {job->seed, job->round},
        .hold_seconds = property_number(job->params, "hold"),
        .pattern = (memtest_pattern)param_choice(job->params, "pattern", memtest_pattern_names)};
}

/* The other word may have been overwritten in this very sweep, so both sets of data are tried. */
static size_t find_alias(const memtest_passes *self, const memtest_sweep *sweep)
{
    const sweep_errors *errors = &self->fault.errors;
    const memtest_data both[] = {sweep->expected, sweep->written};
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        const uint64_t owner = memtest_owner_of(both[i], errors->found);
        const size_t offset_bytes = owner * sizeof owner;
        if (both[i].kind == WORDS_ADDRESS && owner < SIZE_MAX / sizeof owner &&
            offset_bytes != errors->offset_bytes && self->access->has(self->memory, offset_bytes)) {
            return offset_bytes;
        }
    }
    return NO_INDEX;
}

static bool fails_again(const memtest_passes *self)
{
    const memory_fault *fault = &self->fault;
    const size_t offset_bytes = fault->errors.offset_bytes;
    for (size_t turn = 0; turn < REWRITES; turn++) {
        const uint64_t value = turn % 2 ? fault->expected : ~fault->expected;
        self->access->write(self->memory, offset_bytes, value);
        if (fault->alias_bytes != NO_INDEX) {
            self->access->write(self->memory, fault->alias_bytes, ~value);
        }
        if (self->access->read(self->memory, offset_bytes) != value) {
            return true;
        }
    }
    return false;
}

/* Whatever this finds, the fault stands. It only says what kind of fault it is. */
static void examine(memtest_passes *self, const memtest_step *step, sweep_errors errors)
{
    memory_fault *fault = &self->fault;
    *fault = (memory_fault){
        errors, memtest_word(step->sweep.expected, errors.offset_bytes / sizeof(uint64_t)),
        NO_INDEX, step->pattern};
    if (errors.kind == ERRORS_OF_DATA) {
        fault->was_stored =
            self->access->read(self->memory, errors.offset_bytes) != fault->expected;
        fault->alias_bytes = find_alias(self, &step->sweep);
        fault->repeats = fails_again(self);
    }
}

static double make_step(memtest_passes *self, const memtest_step *step)
{
    sweep_errors errors = {0};
    const double swept_bytes = self->access->sweep(self->memory, &step->sweep, &errors);
    if (errors.kind != ERRORS_NONE) {
        examine(self, step, errors);
    }
    return swept_bytes;
}

memtest_sweep memtest_first_fill(const memtest_passes *self)
{
    const memtest_step first = memtest_step_at(self->pattern, self->number, 0);
    return (memtest_sweep){.written = first.sweep.expected, .only_writes = true};
}

void memtest_fill(memtest_passes *self)
{
    make_step(self, &(memtest_step){memtest_first_fill(self)});
}

static void hold(double seconds)
{
    struct timespec left = {(time_t)seconds, (long)(1e9 * fmod(seconds, 1))};
    while (nanosleep(&left, &left) != 0 && errno == EINTR) {
    }
}

static double make_steps(memtest_passes *self, bool may_wait)
{
    double moved_bytes = 0;
    for (; self->step < memtest_step_count(self->pattern) && !memtest_failed(self); self->step++) {
        const memtest_step step = memtest_step_at(self->pattern, self->number, self->step);
        if (step.waits && !may_wait) {
            break;
        }
        if (step.waits) {
            hold(self->hold_seconds);
        }
        moved_bytes += 2 * make_step(self, &step);
    }
    return moved_bytes;
}

double memtest_begin_pass(memtest_passes *self)
{
    if (self->step > 0) {
        memtest_finish_pass(self);
    }
    return make_steps(self, false);
}

void memtest_finish_pass(memtest_passes *self)
{
    make_steps(self, true);
    if (!memtest_failed(self)) {
        self->step = 0;
        self->number.pass++;
    }
}
