/* One round of a case: what was measured, and the part of that which a saved run keeps. */
#pragma once

#include "util/schema.h"

/* What the CPU is watched for in a round. All but the clock, the temperature and the two that name
 * a CPU are shares of the round's time. */
typedef enum {
    CPU_RUN_QUEUE_WAIT,
    CPU_SIBLING_BUSY,
    CPU_STEAL,
    CPU_THROTTLED,
    CPU_THERMAL_THROTTLE,
    CPU_CLOCK,
    CPU_TEMPERATURE,
    CPU_RUN_QUEUE_WAIT_WHERE,
    CPU_SIBLING_BUSY_WHERE,
    CPU_SIGNALS
} cpu_signal;

typedef struct {
    double signals[CPU_SIGNALS];
} cpu_sample;

/* The phases of a codec's work that a round may time. "Alone" is with no exchange beside it. */
typedef enum {
    PHASE_ENCODE,
    PHASE_WIRE,
    PHASE_DECODE,
    PHASE_ADD,
    PHASE_ALONE_ENCODE,
    PHASE_ALONE_DECODE,
    PHASE_ALONE_ADD,
    CODEC_PHASES
} codec_phase;

/* "encode_seconds" and so on. */
extern const char *const codec_phase_names[];

/* A part of a soak's round, of about a second. */
typedef struct {
    double at_seconds; /* when it ended */
    double seconds;
    double value;
    cpu_sample telemetry;
} soak_interval;

typedef struct {
    double value; /* in the case's unit */
    double calls;
    number_list samples; /* seconds a call */
    cpu_sample telemetry;
    number_list thread_rates;
    number_list window;      /* on a GPU: the times at which it began and ended */
    const char *fingerprint; /* of an output that must be the same in every round */
    const char *choice;      /* the codec that an adaptive exchange used */
    double setup_seconds;
    double peak_memory_bytes;
    double gpu_memory_bytes, reported_memory_bytes; /* of a contender */
    double one_rank;                                /* in a pool: the value of one rank alone */
    double phase_seconds[CODEC_PHASES];
    LIST(soak_interval) slowest; /* in a soak's long round, by time */
    double busy_share;           /* of a GPU in a soak: the time for which it had work */
    double other_traffic;        /* GB/s through a port's adapter just before the round */
    /* By how much the host's ECC counters rose in a test of its memory; NAN where it has none. */
    double corrected_errors, uncorrected_errors;
    const char *worst_module; /* the label of the one whose count rose most, or NULL */
} measurement;

typedef struct {
    int64_t pass;
    double at_seconds;
    double value;
    double clock_mhz;   /* the CPU's */
    double undisturbed; /* the value of its fastest samples; NAN where it had no samples */
    double calls;
    const char *choice;
    double ceiling;                      /* this round's own peak */
    double seconds, algorithm_bandwidth; /* of a round that was imported */
    measurement *measured;               /* NULL once the run is sealed */
    const char *extra;
} round_record;

extern const schema cpu_sample_schema, soak_interval_schema, measurement_schema,
    round_record_schema;
