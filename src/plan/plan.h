/* The cases of a run: each a workload with a value for every axis. */
#pragma once

#include "plan/processors.h"
#include "workloads/workload.h"

enum { MOST_CASES = 100000 };
#define NO_CASE SIZE_MAX
#define NO_METAL "Metal needs macOS, and truepeak runs on Linux"

typedef enum { ON_ALL, ON_CPU, ON_GPUS } case_scope;

/* What `check` expects of a case. Numbers that are not set are NAN. */
typedef struct {
    double floor;        /* in the case's unit */
    double floor_share;  /* of its ceiling */
    double peak;         /* in the case's unit, where the user knows it */
    int64_t most_rounds; /* 0 for as many as the run gives */
    bool slow;           /* --quick leaves it out */
    bool usual_floor;    /* take the floor that the hardware gives it */
    bool required;       /* it may not be skipped */
    bool advisory;       /* missing the floor earns a warning, not a failure */
    case_scope scope;
} case_rules;

typedef struct {
    const workload *workload;
    json_t *params;
    case_site site;
    case_cost cost;
    case_rules rules;
    size_t ceiling;           /* the case that bounds this one, or NO_CASE */
    size_t read_ceiling;      /* the read of memory that bounds it too, or NO_CASE */
    char *skipped;            /* why it cannot run, where that is known beforehand */
    const json_t *entrant;    /* in a race: who runs it (see entrants.h) */
    double fill_bytes;        /* in a soak: what its operands are to take */
    size_t heat;              /* and truepeak's own case of the same work */
    const char *other_device; /* and where, if that is none of ours */
    bool helper;              /* nobody asked for it; it is another case's ceiling */
    bool fits_one_seat;       /* a pooled case of a given size, which one seat can also do whole */
} planned_case;

/* Which of the workloads that are added a plan takes, and how. */
typedef enum {
    PLAN_ALONE,     /* one process: all of them */
    PLAN_NODE,      /* a host's own part of a cluster's check: all but the exchanges */
    PLAN_EXCHANGES, /* the rest of that check */
    PLAN_POOL,      /* all of them, as joint cases */
} plan_mode;

typedef struct {
    const cpu_machine *machine;
    processor cpu;
    isa cap;
    bool on_cpu;
    bool on_metal;
    bool races;
    double soak_seconds; /* 0 unless it is a soak */
    const json_t *cards; /* the GPUs to measure; may be NULL */
    json_t *catalogue;   /* see products.h */
    bool lenient; /* a network or tensor that does not fit in memory is skipped, and is no error */
    bool quick;   /* a profile's slow cases are left out */
    bool wants_gpu; /* a workload that runs only on GPUs was added */
    bool wants_cpu; /* and one that can run on the CPU */
    plan_mode mode;
    /* Arrays of seats under "cpu" and "gpu". Without it, joint cases are read and not added. */
    const json_t *roster;
    uint64_t seed;
    json_t *question; /* what `advise` was asked, for the manifest; or NULL */
    json_t *inputs;   /* the caller's array, for the paths that axes name; or NULL */
    json_t *kept;     /* what joint cases point into */
    planned_case *cases;
    size_t count;
    json_t *by_identity;
} plan;

/* A plan for the CPU alone. */
plan plan_empty(const cpu_machine *machine);
void plan_free(plan *self);

/* Rules with nothing set. */
case_rules no_rules(void);

/* Adds the product of the axes, on each device. `values` maps an axis's name to an array from
 * axis_read(); an axis that it lacks takes its default. A case that is there already keeps the
 * rules that the new ones leave unsaid. */
bool plan_add(plan *self, const workload *work, const json_t *values, case_rules rules,
              error *problem);

/* Call last: links each case to its ceiling, and adds those that nobody asked for. */
bool plan_add_ceilings(plan *self, error *problem);

/* A copy of the parameters in the axes' order. */
json_t *in_axis_order(const workload *work, json_t *params);

/* "cpu", or the card's name, such as "cuda:0"; for a joint case on GPUs, their back end. */
const char *case_device(const planned_case *each);

/* The first of the slots that a case on the CPU runs on, and their placement. */
const cpu_slot *case_slots(const cpu_machine *machine, const planned_case *each);
json_t *case_placement(const cpu_machine *machine, const planned_case *each);

/* The order of the cases in one pass, shuffled from the seed, with each ceiling right after the
 * first case that it bounds. The caller frees it. */
size_t *plan_order(const plan *self, uint64_t seed, size_t pass);

/* All that later stages need to know of a case: the body of a "case" event. */
json_t *plan_describe_case(const plan *self, size_t index);
