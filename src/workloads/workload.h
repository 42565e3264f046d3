/* A workload declares its axes and performs its work. It never times itself and never prints. To
 * add one, write one file and list it in workload_table.c. */
#pragma once

#include "backends/cpu/machine.h"
#include "backends/gpu/patterns.h"
#include "comm/exchange.h"
#include "model/case.h"
#include "model/fault.h"
#include "model/gpu.h"
#include "model/round.h"
#include "model/traits.h"
#include "util/isa.h"
#include "workloads/tensor_export.h"

#include <stdint.h>

typedef enum {
    AXIS_CHOICE,  /* one of `choices` */
    AXIS_COUNT,   /* 1 to `most` */
    AXIS_BYTES,   /* stored as an integer */
    AXIS_SHAPE,   /* N or MxNxK, stored in the second form; or "best" */
    AXIS_BLOCK,   /* BxIxHxO */
    AXIS_TENSOR,  /* AxBx..., with one to eight dimensions */
    AXIS_REAL,    /* over 0, and up to `most` if that is set */
    AXIS_SWITCH,  /* "on" or "off" */
    AXIS_RATE,    /* a link's rate, stored as text in bits */
    AXIS_LATENCY, /* stored as text in microseconds */
    AXIS_FILE,    /* a path, or one of `choices` if it has any */
    AXIS_FOLDER,  /* a path that only a worker may touch, since a mount can hang */
    AXIS_LIBRARY, /* one of `choices`, or a path */
    AXIS_PROGRAM, /* one of `choices`, or a path that need not exist */
    AXIS_THREADS, /* a count, "all" or "performance", stored as the count */
    AXIS_NUMA,    /* a NUMA node's number, or "each" */
    AXIS_ADAPTER, /* an RDMA adapter's or port's name, or "all" */
    AXIS_PORTION, /* bytes, or a share of what is free, stored as text such as "80%" */
} axis_kind;

enum { MOST_AXES = 15 };

typedef struct {
    const char *name;
    axis_kind kind;
    const char *const *choices;
    int64_t most;
    /* The default, as a user would type it. "auto" leaves the parameter unset, for the workload's
     * `complete` or for tuning to choose. */
    const char *fallback;
    const char *help;
    /* Optional: checks a file once, where checking it for each case would take too long. */
    bool (*check_file)(const char *path, error *problem);
} axis;

#define THREADS_AXIS                                                                               \
    {                                                                                              \
        .name = "threads", .kind = AXIS_THREADS, .fallback = "all",                                \
        .help = "CPU only: all is one a core; performance leaves out efficiency cores"             \
    }

#define NUMA_AXIS                                                                                  \
    {                                                                                              \
        .name = "numa", .kind = AXIS_NUMA, .fallback = "auto",                                     \
        .help = "CPU only: uses only one NUMA node's cores and memory; auto uses all"              \
    }

typedef struct workload workload;
typedef struct inference inference;

/* Where a case runs. A site on a GPU has no threads and no caches. */
typedef struct {
    size_t threads;
    cache_sizes caches;
    double free_bytes;        /* on the host */
    const gpu_info *gpu;      /* NULL on the CPU; in a distributed case, the first participant's */
    const gpu_info *peer;     /* the other GPU, for a case on a link between two */
    const workload *work;     /* for a form that several workloads share */
    size_t participant_count; /* 0 unless the case is distributed; see plan/distributed.h */
    isa cap;
} case_site;

typedef struct {
    double work;         /* operations or bytes in one call; for images or tokens, 1e9 for each */
    double operations;   /* of a network, whatever its unit; otherwise 0 */
    double moved_bytes;  /* of a product, counting each operand and result once; otherwise 0 */
    double memory_bytes; /* on the host */
    double gpu_bytes;
    double buffer_bytes; /* the largest single buffer among `gpu_bytes` */
    double wait_seconds; /* that a call may take beyond its work, for the deadline */
    const char *unit;    /* where it differs from the workload's */
} case_cost;

/* What a worker passes to `setup`. It stays valid until `teardown`. */
typedef struct {
    device *on;
    const properties *params;
    case_site site;
    const char *library; /* which of `libraries` to use, if the workload has any */
    uint64_t seed;
    size_t round; /* how many the case has had, for data that must change from round to round */
    device *peer;
    size_t participant; /* its number in a pool, where each participant has its own data */
    /* Where a product's operands are sent between ranks: this rank's rows of A, and the file that
     * holds them (see comm/rows.h). Otherwise both are 0. */
    size_t held_rows;
    int operand_file;
    isa cap;
    double fill_bytes; /* the memory that all its sets of operands should take; 0 for the usual */
} workload_job;

/* What limits a case on a GPU: a figure of the product, such as "bf16" or "memory", or a link. */
typedef struct {
    const char *figure; /* NULL where there is none, or where `link` is set */
    double scale;       /* the case's peak is this times the figure */
    link_kind link;
    bool standard; /* the floors were set for this very test */
    bool unjudged; /* the result depends more on the host or a library than on the GPU */
} case_bound;

/* The parameters of several cases. The list owns them. */
typedef LIST(properties) params_list;
void params_list_free(params_list *list);

/* A workload on one kind of device. A variant is a kernel, algorithm or setting that does the same
 * work; tuning tries them all. Variant 0 should be the likeliest to win. The caller frees all
 * properties that a function returns. */
typedef struct {
    /* Optional: chooses what was left to "auto", drops what does not apply, and rejects parameters
     * that conflict. ERROR_UNSUPPORTED makes the case a skipped one. */
    bool (*complete)(properties *params, const case_site *site, error *problem);
    case_cost (*cost)(const properties *params, const case_site *site);
    /* On a GPU only. It may be called before `complete`, to learn the link. */
    case_bound (*bound)(const properties *params, const case_site *site);
    /* Optional: the usual floor, as a share of the peak; NAN for none. It only warns. On
     * the CPU `peak` is NAN, since it has not been measured yet. */
    double (*floor_share)(const properties *params, const case_site *site, double peak);
    /* Optional: cases to suggest where this one does not fit in memory, the most alike first. */
    params_list (*smaller)(const properties *params);
    /* Optional: the parameters that a search tries, likeliest first. Empty for any other case. */
    params_list (*candidates)(const properties *params, const case_site *site);
    bool needs_long_warm_up; /* it draws so much power that a short burst would read too high */
    bool host_timed;         /* `run` waits, and the host's clock times it */

    size_t state_bytes; /* the worker allocates the state, zeroed */
    /* Returns the number of variants, or 0 with the reason. `teardown` is called either way. */
    size_t (*setup)(void *state, const workload_job *job, error *problem);
    /* Overwrites the outputs, so that what `verify` finds there must come from later calls. */
    void (*poison)(void *state);
    /* Makes or queues `calls` calls, and returns the work that they did. */
    double (*run)(void *state, size_t variant, size_t calls);
    /* Optional: the same for decoding what `run` encoded. Each round times this briefly too. */
    double (*run_back)(void *state, size_t variant, size_t calls);
    /* Optional, after a round: adds what only the workload knows, such as a library's own times. */
    void (*add_readings)(const void *state, measurement *round);
    /* Optional: the parameters for all rounds, where `setup` made a choice that must not vary. */
    properties (*settled)(const void *state);
    /* Checks the outputs of the calls since `poison`. */
    bool (*verify)(void *state, size_t variant, error *problem);
    /* Optional, after any failure, of `setup` too: fills in what it knows, or nothing. */
    void (*describe_fault)(const void *state, case_fault *fault);
    /* Optional, after `verify`: a hash of output that must be the same in every round; or 0. */
    uint64_t (*fingerprint)(const void *state);
    /* Optional: a stricter check that is made once for each case. It may destroy the inputs. */
    bool (*prove)(void *state, size_t variant, error *problem);
    /* Optional, after `verify`: writes the output to a file. */
    bool (*save)(const void *state, const char *path, error *problem);
    /* For a soak. `select` makes later calls use only that set of operands, and returns the number
     * of sets; it is NULL where there is one. On the CPU, `consume` hashes that set's output and
     * poisons it; the hash is 0 where outputs need not repeat. On a GPU, `output` gives it. */
    size_t (*select)(void *state, size_t set);
    bool (*consume)(void *state, uint64_t *hash, error *problem);
    const gpu_array *(*output)(const void *state);
    /* Optional, after `verify`: writes the inputs and the output for another program. */
    bool (*export_tensors)(const void *state, tensor_export *into, error *problem);
    /* Optional, all three: a call's phases, such as layers, which can be run one by one in order.
     * `describe_phases` adds them to the metrics, given the time of each. */
    size_t (*count_phases)(const void *state);
    void (*run_phase)(void *state, size_t phase);
    void (*describe_phases)(const void *state, const double *seconds, properties *metrics);
    void (*describe)(const void *state, size_t variant, properties *metrics);
    void (*teardown)(void *state);
} workload_form;

/* How several ranks run a workload: not at all, each on its share, or by exchanging data. */
typedef enum { SHARING_NONE, SHARING_POOL, SHARING_EXCHANGE } sharing_kind;

struct workload {
    const char *name;
    const char *summary;
    const char *unit; /* of work a nanosecond, or with `is_latency`, microseconds a call */
    const axis *axes; /* ends with {0} */
    const workload_form *forms[DEVICE_KINDS]; /* NULL where it does not run */
    const inference *inference;               /* for a network */

    /* Optional, on the CPU: the libraries that tuning compares where the case names none,
     * NULL-terminated, and the parameters of a small case that even the slowest runs quickly. */
    const char *const *libraries;
    properties (*shrink)(const properties *params);
    /* Optional, on the CPU: the parameters of the case that bounds this one; empty for none. That
     * case measures the roof of arithmetic, or with `bound_by_reading` the roof of memory. */
    properties (*ceiling)(const properties *params, const case_site *site);
    /* Optional: the same for a read of memory that bounds it too, through `moved_bytes`. */
    properties (*read_ceiling)(const properties *params, const case_site *site);
    /* Optional, on the CPU: the kind of part among which this case can show an outlier. */
    cpu_siblings (*siblings)(const properties *params, const case_site *site);
    /* Where `bound` gives LINK_PEER: whether there is a case from GPU `from` to GPU `to`. */
    bool (*joins)(const properties *params, size_t from, size_t to, size_t gpu_count);

    /* For SHARING_POOL: the axis whose first number is divided among the participants. NULL where
     * each participant does the whole case. */
    const char *shared_axis;
    /* For SHARING_EXCHANGE: the exchange among `members`, less a link's ends, the counts of calls
     * and the seed. With `exchanges_gradients` it is the dense all-reduce of the same gradient. */
    exchange (*as_exchange)(const properties *params, size_t members);
    sharing_kind sharing;

    workload_traits traits;
    /* A call is one whole pass, which is too costly to repeat for tuning or a warm-up. A round
     * makes passes with variant 0 until its time is used, and verifies each. It calls `describe`
     * at its end, and never calls `poison`. */
    bool whole_passes;
    bool is_latency;
    bool bound_by_reading;
    bool brief_rounds;        /* it comes in many cases, so its rounds are as short as possible */
    bool times_each_call;     /* every call is a sample of its own, for percentiles of latency */
    bool optional_if_large;   /* a built-in profile skips it where it does not fit in memory */
    bool exchanges_gradients; /* truepeak-mpi performs it with a codec */
};

/* NULL-terminated. */
extern const workload *const workloads[];

/* Looks up a name that a user typed. */
bool find_workload(const char *name, const workload **found, error *problem);

/* For a name that the code itself gives. NULL where there is no such workload. */
const workload *workload_named(const char *name);

/* The first workload with that role. */
const workload *workload_in_role(roofline_role role);

traits_lookup find_workload_traits;

static inline const workload_form *form_at(const workload *work, const case_site *site)
{
    return work->forms[site->gpu ? DEVICE_GPU : DEVICE_CPU];
}

/* A case that is compared with other frameworks uses one set of operands, as they do. */
static inline bool has_contender(const properties *params)
{
    return property_has(params, "contender");
}

/* The index of a parameter's value among `choices`. The plan has checked the value. */
int param_choice(const properties *params, const char *key, const char *const *choices);

static inline dtype param_dtype(const properties *params)
{
    return (dtype)param_choice(params, "dtype", dtype_names);
}

/* Sets a parameter to formatted text. */
__attribute__((format(printf, 3, 4))) void param_format(properties *params, const char *key,
                                                        const char *format, ...);

/* Sets `key` in `to` if `from` has it. */
void param_copy(properties *to, const properties *from, const char *key);

/* The parameters of the case of `peak` that bounds products of `type` with sums in fp32 or wider,
 * on the same threads as `params`. Empty where there is none. */
properties peak_ceiling(dtype type, const properties *params, const case_site *site);

/* All the cache that a site's threads reach, or a safe guess where the machine does not say. */
double site_cache_bytes(const case_site *site);
