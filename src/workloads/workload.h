/* What a workload is. It declares its axes and its work, and never times or prints. */
#pragma once

#include "backends/cpu/machine.h"
#include "backends/device.h"
#include "util/isa.h"
#include "workloads/race_data.h"

#include <stdint.h>

typedef enum {
    AXIS_CHOICE,  /* one of `choices` */
    AXIS_COUNT,   /* 1 to `most` */
    AXIS_BYTES,   /* stored as an integer */
    AXIS_SHAPE,   /* N or MxNxK, stored in the second form; or "best" */
    AXIS_BLOCK,   /* BxIxHxO */
    AXIS_TENSOR,  /* AxBx..., of one to eight sides */
    AXIS_REAL,    /* over 0, and up to `most` if that is set */
    AXIS_SWITCH,  /* "on" or "off" */
    AXIS_RATE,    /* of a link, stored as text in bits */
    AXIS_LATENCY, /* stored as text in microseconds */
    AXIS_FILE,    /* a path, or one of `choices` if it has any */
    AXIS_LIBRARY, /* one of `choices`, or a path */
    AXIS_PROGRAM, /* the same, for a program, which need not be there */
    AXIS_THREADS, /* a count, "all" or "performance", stored as the count */
    AXIS_NUMA,    /* a NUMA node's number, or "each" */
} axis_kind;

typedef struct {
    const char *name;
    axis_kind kind;
    const char *const *choices;
    int64_t most;
    /* The default, as a user would type it. Where it is "auto", that leaves the parameter unset,
     * for the workload's `complete` or for tuning to choose. */
    const char *fallback;
    const char *help;
    /* Optional, for a file that takes too long to check again for each case. */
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
        .help = "CPU only: keeps to one NUMA node's cores and memory; auto uses all"               \
    }

typedef struct workload workload;
typedef struct inference inference;

/* Where a case is to run. */
typedef struct {
    size_t threads;
    cache_sizes caches;
    isa cap;
    double free_bytes;    /* on the host */
    const json_t *card;   /* NULL on the CPU, and otherwise there are no threads or caches */
    const json_t *peer;   /* the other card, for a case on a link between two */
    const workload *work; /* for a form that serves several */
    const json_t *seats; /* for a joint case (see plan/joint.h), whose `card` is the first seat's */
} case_site;

typedef struct {
    double work;         /* operations or bytes in one call; for images or tokens, 1e9 for each */
    double operations;   /* of a network, whatever its unit; otherwise 0 */
    double moved_bytes;  /* of a product, counting each operand and result once; otherwise 0 */
    double memory_bytes; /* on the host */
    double card_bytes;
    double buffer_bytes; /* the largest single part of those */
    const char *unit;    /* where it differs from the workload's */
} case_cost;

/* What a worker hands to `setup`. It stays valid until `teardown`. */
typedef struct {
    device *on;
    const json_t *params;
    case_site site;
    const char *library; /* the one of `libraries` to use, if the workload has any */
    isa cap;
    uint64_t seed;
    device *peer;
    size_t seat; /* in a pool, whose seats each have data of their own */
    /* Where a product's operands are sent: the file that holds them (see exchange/rows.h), and its
     * rows of A. Otherwise those are 0. */
    int operand_file;
    size_t held_rows;
    double fill_bytes; /* in a soak: what its sets of operands take together; otherwise 0 */
} workload_job;

typedef enum { LINK_NONE, LINK_HOST, LINK_PEER } link_kind;

/* What limits a case on a GPU: a figure of the product, such as "bf16" or "memory", or a link. */
typedef struct {
    const char *figure; /* NULL where there is none, or `link` says which */
    link_kind link;
    double scale;  /* the case's peak is this times the figure */
    bool standard; /* it is the test that floors were set for */
    bool unjudged; /* it says more about the host or a library than about the card */
} case_bound;

/* A workload on one kind of device. A variant is a kernel, algorithm or setting that does the same
 * work; tuning tries them all. Variant 0 should be the likeliest to win. */
typedef struct {
    /* Optional: chooses what was left to "auto", drops what does not apply, and rejects what makes
     * no sense together. ERROR_UNSUPPORTED makes it a case that is skipped. */
    bool (*complete)(json_t *params, const case_site *site, error *problem);
    case_cost (*cost)(const json_t *params, const case_site *site);
    /* On a GPU. It may be asked before `complete`, for the link alone. */
    case_bound (*bound)(const json_t *params, const case_site *site);
    /* Optional: for a case that is a search, the parameters to try, likeliest first; else NULL. */
    json_t *(*candidates)(const json_t *params, const case_site *site);
    bool heats;      /* it draws such power that a short burst would flatter the device */
    bool host_timed; /* `run` waits, and the host's clock times it */

    size_t state_bytes; /* the harness allocates the state, zeroed */
    /* Returns the number of variants, or 0 with the reason. `teardown` is called either way. */
    size_t (*setup)(void *state, const workload_job *job, error *problem);
    /* Overwrites the outputs, so that what `verify` finds there must come from later calls. */
    void (*poison)(void *state);
    /* Makes or queues `calls` calls, and returns the work that they did. */
    double (*run)(void *state, size_t variant, size_t calls);
    /* Optional: the same for decoding what `run` encoded, which each round also times briefly. */
    double (*run_back)(void *state, size_t variant, size_t calls);
    /* Optional, after a round: adds to it the times that a library reported for its own parts. */
    void (*add_parts)(const void *state, json_t *round);
    /* Optional: the parameters for all rounds, where `setup` made a choice that must not vary. */
    json_t *(*settled)(const void *state);
    /* Checks the outputs of the calls since `poison`. */
    bool (*verify)(void *state, size_t variant, error *problem);
    /* Optional, after `verify`: a hash of output that must be the same in every round; or 0. */
    uint64_t (*fingerprint)(const void *state);
    /* Optional: a stricter test that is made once a case, and may destroy the inputs. */
    bool (*prove)(void *state, size_t variant, error *problem);
    /* Optional, after `verify`: writes the output to a file. */
    bool (*save)(const void *state, const char *path, error *problem);
    /* For a soak. `select` makes one of the sets the only one, and returns how many there are.
     * `consume` hashes its output and poisons it; the hash is 0 where outputs need not repeat. */
    size_t (*select)(void *state, size_t set);
    bool (*consume)(void *state, uint64_t *hash, error *problem);
    /* Optional, after `verify`: hands over the inputs and the output, for `versus`. */
    bool (*hand_over)(const void *state, race_data *into, error *problem);
    /* Optional: an object for each of the phases of a call, which can be run one by one, in order.
     */
    json_t *(*list_phases)(const void *state);
    void (*run_phase)(void *state, size_t phase);
    void (*describe)(const void *state, size_t variant, json_t *metrics);
    void (*teardown)(void *state);
} workload_form;

/* What several ranks make of a workload. */
typedef enum { SHARING_NONE, SHARING_POOL, SHARING_EXCHANGE } sharing_kind;

struct workload {
    const char *name;
    const char *summary;
    const char *unit; /* of work a nanosecond, or with `is_latency`, of microseconds a call */
    bool is_latency;
    const inference *inference; /* for a network */
    const axis *axes;           /* ends with {0} */
    /* Optional, and only for the CPU down to `siblings`: the libraries to race where the case names
     * none, NULL-terminated, and the parameters of a small case that even the slowest of them
     * finishes quickly. */
    const char *const *libraries;
    json_t *(*shrink)(const json_t *params);
    /* Optional: the parameters of the case that bounds this one, or NULL. */
    json_t *(*ceiling)(const json_t *params, const case_site *site);
    /* Optional: the same for a case of `memory` that bounds it too, through `moved_bytes`. */
    json_t *(*read_ceiling)(const json_t *params, const case_site *site);
    bool bound_by_reading; /* `ceiling` is a case of `memory`, and not of `peak` */
    bool brief_rounds;     /* it comes in many cases, whose rounds are as short as they may be */
    /* Optional: "core" or "numa" where this case can show one of those lagging, else NULL. */
    const char *(*siblings)(const json_t *params, const case_site *site);
    /* Where `bound` says LINK_PEER: whether there is a case from one of `cards` to another. */
    bool (*joins)(const json_t *params, size_t card, size_t peer, size_t cards);
    sharing_kind sharing;
    /* The axis whose first number a pool divides; NULL where each seat does it all. */
    const char *shared_axis;
    const workload_form *forms[DEVICE_KINDS]; /* NULL where it does not run */
};

extern const workload peak_workload, gemm_workload, memory_workload, sha256_workload,
    transfer_workload, launch_workload, mlp_workload, resnet50_workload, bert_workload,
    collective_workload, link_workload, compress_workload, codec_workload, gradient_workload;
extern const workload_form peak_on_gpu, gemm_on_gpu, memory_on_gpu, sha256_on_gpu;

/* NULL-terminated. */
extern const workload *const workloads[];

bool find_workload(const char *name, const workload **found, error *problem);

static inline const workload_form *form_at(const workload *work, const case_site *site)
{
    return work->forms[site->card ? DEVICE_GPU : DEVICE_CPU];
}

/* A case of `versus` keeps to one set of operands, as the frameworks do. */
static inline bool is_raced(const json_t *params)
{
    return json_object_get(params, "contender") != NULL;
}

/* The index of a choice among `choices`, for a parameter that the plan has checked. */
int param_choice(const json_t *params, const char *key, const char *const *choices);

/* The parameters of the case of `peak` that bounds products of `type` with sums in fp32 or wider,
 * on the same threads as `params`; NULL where there is none. */
json_t *peak_ceiling(dtype type, const json_t *params, const case_site *site);

/* All the cache that a site's threads reach, or a safe guess where the machine does not say. */
double site_cache_bytes(const case_site *site);
