/* What checks read: a run, its parts, and what is computed from them before any check runs. */
#pragma once

#include "checks/blame.h"
#include "checks/link_sets.h"

/* What a check needs, and what a judging has. */
enum {
    NEEDS_ROUNDS = 1 << 0,     /* a measured run that is not yet sealed, with its session */
    NEEDS_FLEET = 1 << 1,      /* a sealed run whose hosts are to be compared */
    NEEDS_HOST_COUNT = 1 << 2, /* the hosts that were expected */
    NEEDS_LOGS = 1 << 3,       /* results that were imported */
    NEEDS_COMPARISON = 1 << 4, /* the run's `comparison` */
    NEEDS_FACTS = 1 << 5,      /* facts about the parts' health that are not yet judged */
};

typedef struct {
    double count;                   /* NAN for any */
    const string_list *names;       /* may be NULL */
    const char *if_missing;         /* completes the sentence "It ...", about a host in `names` */
    const expected_counts *on_each; /* the parts that each host must have; may be NULL */
} expected_hosts;

typedef struct {
    peer among_gpus;    /* the same case on like GPUs; `spread.count` is 0 unless it was compared */
    peer among_drives;  /* the same, for storage */
    peer_set cpu_parts; /* each item is an index into its description's `cpu_parts` */

    /* Each is VERDICT_NONE where it has nothing to say. */
    verdict by_status; /* of a case that failed or was skipped */
    verdict by_floor;
    verdict by_clock;

    bool advisory;          /* missing its floor only warns */
    bool has_siblings;      /* it, or its cores or NUMA nodes, had enough peers to be judged */
    bool contended;         /* it or its ceiling shared its CPUs or GPU in half of its rounds */
    bool contended_locally; /* the same, not counting steal time */
    bool unreached;         /* the run ended before its first round */
    bool needs_link_retest; /* to confirm a fault between hosts */
    bool failure_claimed;   /* a command's check reports its failure */
} result_evidence;

typedef struct {
    const run *whole;
    part_tree parts;

    /* With NEEDS_ROUNDS. */
    result_evidence *results;
    compared_links_list link_sets;
    bool judges_speed;
    bool is_soak;
    bool has_matchups;

    /* With NEEDS_HOST_COUNT. */
    expected_hosts expected;
} evidence;

/* `has` is of NEEDS_ flags. The run need not be summarised or finished. */
evidence evidence_gather(const run *whole, unsigned has);
void evidence_free(evidence *known);

/* `each` points into the run's results. */
static inline size_t result_index(const run *whole, const result *each)
{
    return (size_t)(each - whole->results.items);
}

static inline const result_evidence *evidence_on(const evidence *known, const result *each)
{
    return &known->results[result_index(known->whole, each)];
}

static inline const part *part_of_result(const evidence *known, const result *each)
{
    return known->parts.of_results.items[result_index(known->whole, each)];
}

/* Whether it measures the link between two hosts. */
static inline bool result_is_link(const result *each)
{
    return each->traits.topology == TOPOLOGY_PAIR;
}

/* Whether skipping the case keeps the run from passing. */
bool may_not_be_skipped(const result *each);
