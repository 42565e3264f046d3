/* A run in memory. It is built from events, the same ones that go to the journal on disk, so a run
 * that was killed is rebuilt by the code that built it. docs/run-format.md lists the events. */
#pragma once

#include "util/error.h"

#include <jansson.h>
#include <stdint.h>

enum { RUN_FORMAT = 1 };
#define NO_RESULT SIZE_MAX

typedef enum {
    STATUS_OK,
    STATUS_WRONG,
    STATUS_ERROR,
    STATUS_TIMEOUT,
    STATUS_SKIPPED
} result_status;
typedef enum {
    VERDICT_NONE,
    VERDICT_PASS,
    VERDICT_INCONCLUSIVE,
    VERDICT_FAIL
} verdict; /* worse is greater */

extern const char *const status_names[];

/* NULL for VERDICT_NONE, and the other way round. */
const char *verdict_name(verdict of);
verdict verdict_named(const char *name);

/* A median and its interval. What is unknown is NAN. */
typedef struct {
    double value, low, high;
} estimate;

typedef struct {
    int64_t pass;
    double at_seconds;
    double value;
    json_t *event; /* has the "telemetry" and "lanes" */
} round_record;

typedef struct {
    json_t *description; /* the "case" event */
    char *label;
    size_t ceiling;      /* another result, or NO_RESULT */
    size_t read_ceiling; /* the read of memory that bounds it too, or NO_RESULT */
    result_status status;
    char *reason;
    bool abandoned; /* skipped because its card had stopped answering */
    double work;    /* in one call */
    char *stopped;  /* why there are no more rounds; NULL while that is open */
    json_t *metrics;
    round_record *rounds;
    size_t round_count;
    double *samples; /* seconds a call, from all rounds */
    size_t sample_count;

    /* Filled in by the judge. */
    estimate figure;
    estimate share; /* of the peak */
    double peak;
    double arithmetic, bandwidth; /* the two roofs, where the peak is a roofline */
    double floor;
    verdict verdict;
    const char *warning; /* the code of a finding that is about this row but fails nothing */
} result;

typedef struct {
    json_t *manifest;
    bool judges_speed;
    bool complete;
    double seconds;
    json_t *untested; /* devices that are present or were asked for, but were not measured */
    json_t *census;   /* which GPUs there are, and how many were expected */
    /* From NVML, by device: health "before" and "after", "lost", "xids" and "samples". */
    json_t *readings;
    char *unwatched;    /* why NVML's readings ended early, or NULL */
    json_t *neighbours; /* other processes that used the CPUs */
    json_t *losses;     /* {"rank", "reason"} for each rank that was lost */
    json_t *ports;      /* by host, as they were at the end */
    result *results;
    size_t result_count;

    /* Filled in by the judge. */
    verdict verdict;
    json_t *findings;
    json_t *judged;
    json_t *measured_only;
} run;

/* `self` starts zeroed. Fails on an event that is malformed or out of place. */
bool run_apply(run *self, json_t *event, error *problem);
void run_free(run *self);

#define ALL_HOSTS "all"

/* The host's name; for a launch on several, ALL_HOSTS. */
const char *run_host(const run *self);

/* The GPUs that were measured, and one of them by its name; NULL for the CPU. */
const json_t *run_cards(const run *self);
const json_t *run_card(const run *self, const char *device);

const char *result_device(const result *self);

/* Whether the result ran on the device, or on a link to it. */
bool result_involves(const result *self, const char *device);

bool result_is_latency(const result *self);

bool result_flag(const result *self, const char *key);

/* Whether it has rounds, and nothing has gone wrong with it. */
bool result_measured(const result *self);

/* Fails where `document`, a run or a journal's first event, is not in a format that this reads. */
bool check_run_format(const json_t *document, error *problem);
