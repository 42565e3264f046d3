/* Loops that move memory as fast as a core can: read, write, copy and triad. */
#pragma once

#include "util/isa.h"

#include <stddef.h>
#include <stdint.h>

typedef enum { STREAM_READ, STREAM_WRITE, STREAM_COPY, STREAM_TRIAD } stream_op;

enum { LINE_BYTES = 64, LINE_DOUBLES = LINE_BYTES / sizeof(double) };

/* Several streams keep more loads in flight, since a prefetcher runs only a short way ahead in
 * each. */
typedef enum {
    STREAM_IN_ORDER,
    STREAM_TWO_PARTS, /* of each array at once, with prefetch instructions */
    STREAM_SIX_PARTS, /* for a read only: the other ops take it as in order */
} stream_order;

/* The caller tries several of these, since the fastest depends on the CPU and on the size. */
typedef struct {
    bool non_temporal; /* stores bypass the caches */
    stream_order order;
} stream_style;

/* read: sum b as 64-bit integers. write: a = scalar. copy: a = b. triad: a = b + scalar * c.
 * Arrays start on a cache line. Those that the op does not use may be NULL. */
typedef struct {
    stream_op op;
    double *a;
    const double *b;
    const double *c;
    double scalar;
    size_t lines;
    size_t sweeps; /* repetitions, so that the cost of a call does not hide the speed of L1 */
} stream_task;

typedef struct {
    const char *name;
    isa needs;
    bool has_non_temporal;
    uint64_t (*run)(const stream_task *task, stream_style style); /* a read's sum, else 0 */
} stream_kernel;

extern const stream_kernel stream_c, stream_avx2, stream_avx512, stream_neon;

/* This architecture's kernels, widest first, NULL-terminated. */
extern const stream_kernel *const stream_kernels[];
