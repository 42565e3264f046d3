/* The cases of a run. A case is a workload with a value for every axis, on a device. */
#pragma once

#include "model/folder.h"
#include "model/host.h"
#include "model/products.h"
#include "model/topology.h"
#include "plan/adapters.h"
#include "plan/axes.h"
#include "plan/processors.h"
#include "util/groups.h"

enum { MOST_CASES = 100000 };
#define NO_METAL "Metal needs macOS, and truepeak runs on Linux"

typedef enum { ON_ALL, ON_CPU, ON_GPUS } case_scope;

/* What `check` expects of a case. Numbers that are not set are NAN. */
typedef struct {
    double floor;        /* in the case's unit */
    double floor_share;  /* of its ceiling */
    double peak;         /* in the case's unit, where the user knows it */
    const char *unit;    /* that the floor or the peak was given in, where cases differ; or NULL */
    int64_t most_rounds; /* 0 for as many as the run gives */
    /* The profile's `duration`, which the cases of one entry share, and that entry's number among
     * those that have one, from 1. Otherwise both are 0. */
    double duration_seconds;
    size_t timed_entry;
    bool slow;        /* --quick leaves it out */
    bool usual_floor; /* it takes the floor that the hardware gives it */
    bool required;    /* it may not be skipped */
    bool advisory;    /* missing the floor only warns */
    case_scope scope;
} case_rules;

/* A rank's CPUs, or one GPU, as they take part in a distributed case. It borrows what it points to,
 * which must outlive the plan. */
typedef struct {
    const char *host;             /* NULL in a collective among one host's GPUs */
    const port_info *port;        /* its host's fastest, or NULL */
    const gpu_info *gpu;          /* NULL on the CPU */
    const char *topology_address; /* its host's, or NULL */
    const folder_list *folders;   /* as its rank finds them, or NULL */
    size_t rank;
    size_t member;      /* its number among all participants of its kind */
    size_t local_index; /* its number among those on its host */
} participant;

typedef LIST(participant) participant_list;

/* All participants of a launch. */
typedef struct {
    participant_list cpus, gpus;
} participant_table;

typedef struct {
    const workload *workload;
    properties params;
    case_site site;
    case_cost cost;
    case_rules rules;
    participant_list participants; /* borrowed; empty unless the case is distributed */
    const adapter_info *adapter;   /* borrowed; the port that it measures, or NULL */
    const folder_info *folder;     /* borrowed; where it tests storage, or NULL */
    size_t ceiling;                /* the case that bounds this one, or NO_INDEX */
    size_t read_ceiling;           /* the read of memory that bounds it too, or NO_INDEX */
    char *skipped;                 /* why it cannot run, where that is known beforehand */

    /* These are for the command that made the case to set. */
    const void *command_data; /* borrowed; only that command reads it */
    const char *other_device; /* borrowed; where it runs, if that is no device of ours */
    size_t matchup;           /* the first of the cases that do the same work, or NO_INDEX */
    double fill_bytes;        /* as in workload_job */
    bool favoured;            /* it is the baseline of its matchup */

    bool helper;               /* nobody asked for it; it is another case's ceiling */
    bool lacks_folder;         /* as in case_description */
    bool fits_one_participant; /* it is pooled, has a given size, and one can also do all of it */
} planned_case;

/* Which of the workloads that are added a plan takes, and how. */
typedef enum {
    PLAN_ALONE,     /* one process: all of them */
    PLAN_NODE,      /* a host's own part of a cluster's check: all but the exchanges */
    PLAN_EXCHANGES, /* the rest of that check */
    PLAN_POOL,      /* all of them, as distributed cases */
} plan_mode;

typedef struct {
    planned_case *cases;
    size_t count;

    /* The caller sets these before it adds cases. What they point to is borrowed. */
    const cpu_machine *machine;
    const gpu_list *gpus; /* those to measure; may be NULL */
    /* With NULL, distributed cases are read and not added. */
    const participant_table *participants;
    string_list *inputs;         /* receives the paths that axes name; may be NULL */
    const switch_list *topology; /* may be NULL */
    const snapshot *host_state;  /* with NULL, cases on ports are read and not added */
    const string_list *paths;    /* the only folders that may be tested; NULL for any */
    const folder_list *folders;  /* as this process finds them; NULL until they are looked at */
    uint64_t seed;
    double duration_seconds; /* over 0 for a continuous load of that length, with no ceilings */
    isa cap;
    plan_mode mode;
    bool on_cpu;
    bool on_metal;
    bool quick;   /* a profile's slow cases are left out */
    bool lenient; /* a case that is `optional_if_large` and does not fit is skipped */

    bool wants_gpu;             /* a workload that runs only on GPUs was added */
    bool wants_cpu;             /* a workload that can run on the CPU was added */
    bool wants_ports;           /* a workload that measures ports was added */
    string_list wanted_folders; /* the paths of the workloads that measure storage */

    /* These are for the command that made the plan to set. plan_free() frees them. */
    properties manifest_sections; /* added to the manifest's `sections` */
    void *command_data;
    void (*free_command_data)(void *command_data);

    size_t timed_entries; /* see case_rules */
    processor cpu;
    product_catalogue catalogue;
    index_groups by_label;
    adapter_list adapters;         /* unknown until a case needs them */
    LIST(participant *) link_ends; /* the arrays that links and one host's collectives point to */
} plan;

/* A plan for the CPU alone, with no cases. */
plan plan_empty(const cpu_machine *machine);
void plan_free(plan *self);

/* Rules with nothing set. */
case_rules no_rules(void);

/* Adds every combination of the values, on each device. A case that is there already keeps the
 * rules that the new ones leave unset. */
bool plan_add(plan *self, const workload *work, const axis_values *values, case_rules rules,
              error *problem);

/* The same for a required case with one value for some of the axes. `params` may be NULL. */
bool plan_add_required(plan *self, const workload *work, const properties *params, error *problem);

/* Call last: links each case to its ceiling, and adds the ceilings that nobody asked for. */
bool plan_add_ceilings(plan *self, error *problem);

/* The index of the case that plan_add() or plan_add_ceilings() added under that case_label(), or
 * NO_INDEX. */
size_t plan_find_case(const plan *self, const char *label);

/* For a command that derives its own cases from the planned ones. plan_take_cases() empties the
 * plan; the caller frees each case that it returns, and the array. plan_append_case() takes over
 * the case's `params` and `skipped`, and may move the other cases. */
planned_case *plan_take_cases(plan *self, size_t *count);
planned_case *plan_append_case(plan *self, planned_case added);
void planned_case_free(planned_case *each);

/* A copy of the parameters in the order of the axes. */
properties in_axis_order(const workload *work, const properties *params);

static inline bool case_is_distributed(const planned_case *each)
{
    return each->participants.count > 0;
}

/* "cpu", a port's name, or the GPU's, such as "cuda:0"; for a distributed case on GPUs, their back
 * end. */
const char *case_device(const planned_case *each);

/* The first of the `site.threads` slots that a case on the CPU runs on. */
const cpu_slot *case_slots(const cpu_machine *machine, const planned_case *each);

/* The order of the cases in one pass: shuffled from the seed, with each ceiling right after the
 * first case that it bounds. The caller frees it. */
size_t *plan_order(const plan *self, uint64_t seed, size_t pass);

/* The body of the case's "case" event. The caller frees it with SCHEMA_FREE. */
case_description plan_describe_case(const plan *self, size_t index);
