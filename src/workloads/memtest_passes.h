/* What the memory test does on any memory: it makes passes, and examines the first wrong word. */
#pragma once

#include "backends/cpu/claimed_memory.h"
#include "workloads/memtest_patterns.h"
#include "workloads/workload.h"

extern const workload_form memtest_on_cpu, memtest_on_gpu;

/* A later one is worse. */
typedef enum {
    ERRORS_NONE,
    ERRORS_OF_CORE, /* a kernel took right data for wrong, so its core computes wrongly */
    ERRORS_OF_DATA,
    ERRORS_UNCORRECTABLE, /* the hardware refused an access */
} errors_kind;

/* What a sweep found. */
typedef struct {
    size_t wrong_words;
    size_t offset_bytes; /* of the first */
    uint64_t found;
    errors_kind kind;
    bool stopped_early; /* so many were wrong that the rest were not counted */
} sweep_errors;

/* The memory under test. No access may be served from a cache. */
typedef struct {
    /* Returns the bytes that it swept. It leaves a wrong word as it is. */
    double (*sweep)(void *memory, const memtest_sweep *sweep, sweep_errors *errors);
    bool (*has)(const void *memory, size_t offset_bytes);
    uint64_t (*read)(void *memory, size_t offset_bytes);
    void (*write)(void *memory, size_t offset_bytes, uint64_t value);
} memory_access;

typedef struct {
    sweep_errors errors;
    uint64_t expected;
    size_t alias_bytes; /* the offset of the word whose data it held, or NO_INDEX */
    memtest_pattern pattern;
    bool was_stored; /* a second read was wrong too */
    bool repeats;    /* it was wrong again after it had been rewritten */
} memory_fault;

typedef struct {
    const memory_access *access;
    void *memory;
    pass_number number;
    size_t step; /* the next one */
    double hold_seconds;
    memory_fault fault; /* the first; see memtest_failed() */
    memtest_pattern pattern;
} memtest_passes;

memtest_passes memtest_start(const workload_job *job, const memory_access *access, void *memory);

/* The sweep that gives new memory the first pass's data, which is also its first touch. The second
 * function makes it. */
memtest_sweep memtest_first_fill(const memtest_passes *self);
void memtest_fill(memtest_passes *self);

/* A pass is made in these two parts, so that its time leaves out the holds. The first makes the
 * steps that do not wait, and returns the bytes read and written. Neither goes on after a fault. */
double memtest_begin_pass(memtest_passes *self);
void memtest_finish_pass(memtest_passes *self);

static inline bool memtest_failed(const memtest_passes *self)
{
    return self->fault.errors.kind != ERRORS_NONE;
}

/* Always fails, with the fault's message. `place` may be NULL, and `physical_address` -1. */
bool memtest_report_fault(const memtest_passes *self, const char *place, int64_t physical_address,
                          error *problem);

/* The same figures, for the record. */
void memtest_list_fault(const memtest_passes *self, int64_t physical_address, properties *figures);

/* What both forms know of their cases. */
memory_amount memtest_amount(const properties *params);
bool memtest_complete(properties *params, const case_site *site, double usual_bytes,
                      double spare_bytes, error *problem);
case_cost memtest_cost(const properties *params, double size_bytes);

typedef struct {
    double covered_bytes;
    double wanted_bytes;   /* the case's size, by what was free at the start */
    double possible_bytes; /* the same, if nothing else had used the memory */
    double whole_bytes;    /* of the host or the GPU */
} memory_coverage;

void memtest_describe_coverage(memory_coverage coverage, properties *metrics);
