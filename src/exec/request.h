/* What a supervisor sends to a worker. Both are always the same build, so the format is private. */
#pragma once

#include "exec/reply.h"

typedef enum {
    /* Tasks on a case. Each kind of tuning fills the reply's `tuned` and `metrics`. */
    TASK_TUNE,
    TASK_PROBE,     /* tuning of the first variant only: is the library there, and how fast? */
    TASK_TRIAL,     /* tuning without the workload's `prove` */
    TASK_CANDIDATE, /* tuning, then a sustained round that gives the value */
    TASK_ROUND,     /* fills `measured` */
    TASK_SOAK,      /* works in steps; see soaking.h */
    TASK_SHARE,     /* works in steps; see cluster/pool.h */
    TASK_EXPORT,    /* writes the case's tensors to the operand file, and fills `exported` */

    /* Tasks on no case. */
    TASK_DISCOVER,   /* fills `discovered` */
    TASK_INSPECT,    /* reads one source in steps, and fills `inspected` in each */
    TASK_DESCRIBE,   /* fills `described` */
    TASK_FOLDER,     /* fills `folder` */
    TASK_MONITOR,    /* fills `readings` */
    TASK_COLLECTIVE, /* fills `collective` */
    TASK_SPIN,       /* a busy loop, which never answers */
} task_kind;

typedef struct {
    const char *workload;
    properties params;
    const char *library;
    tuning *tuned;        /* NULL while the case is being tuned */
    gpu_info *gpu, *peer; /* NULL on the CPU */
    const char *visible;  /* UUIDs of the GPUs that the driver is to show, or NULL for all */
    cpu_placement placement;
    cache_sizes caches;
    const char *output_path;
    double seconds;
    double fill_bytes;
    int64_t seed, warmup, iterations, isa_cap;
    int64_t image_cache, operand_file;
    size_t participant, participant_count, held_rows;
    bool by_layer;
    bool avoids_external; /* the case's external program has been given up */
} case_request;

/* Nothing takes a request, so it may be a literal that borrows its parts. */
typedef struct {
    case_request *on_case;
    LIST(case_request) soaked;  /* all the cases of one device */
    const char *back_end;       /* to discover */
    const char *source;         /* to inspect, by its name; or a folder's path */
    const char *library_folder; /* where either looks first, or NULL */
    double since_time;          /* as in source_request */
    double lockable_bytes;      /* as in supervisor_state */
    gpu_list gpus;              /* to monitor */
    collective_request *collective;
    double deadline_seconds;
    task_kind kind;
    bool sample; /* the monitor is to sample until the next request */
} worker_request;

/* What a worker that works in steps is to do next. All zero ends the task. */
typedef struct {
    int64_t calls; /* of a pool's share */

    /* Of a soak. */
    double seconds;
    size_t place;          /* of the case to work on, among the worker's own */
    double period_seconds; /* over 0 to work in pulses */
    bool rests;            /* a GPU is to be idle after this step; otherwise it works on */
} next_step;

extern const schema worker_request_schema, next_step_schema;
