/* A run from its first event to its judged record. */
#pragma once

#include "checks/comparison.h"
#include "cluster/rank.h"
#include "model/store.h"

typedef struct {
    char *const *arguments; /* the command line, for the manifest */
    bool judges_speed;
    json_t *untested; /* {"device", "reason"} for each device that will go unmeasured */
    json_t *census;   /* as in device_choice, with "expected" from --expect */
    baseline against; /* its `before` is NULL for none */
    bool is_part;     /* of a cluster's run, which is compared as a whole */
    size_t rounds;
    bool until_precise;    /* a case may stop before `rounds` */
    double budget_seconds; /* infinite for none */
    bool strict_budget;    /* it may cut a pass short, and leave a case without an interval */
    bool quiet;
    rank_state *rank; /* the leader, which joint cases need; or NULL */
    /* The rest is for several ranks. */
    double node_budget_seconds; /* for each host's own tests; 0 for none */
    double expected_nodes;      /* or NAN */
    json_t *expected_hosts;     /* as keys */
} driver_settings;

typedef struct driver driver;

/* The start and the end of drive(), for a soak that a leader paces. All that the first is given
 * must last until the second, which takes `nodes`: as from test_nodes(), or NULL. */
driver *driver_open(const supervisor *boss, const plan *cases, const driver_settings *settings,
                    store *saved);
json_t *driver_close(driver *self, json_t *nodes);

/* Measures the plan, saving as it goes, and returns the judged record. */
json_t *drive(const supervisor *boss, const plan *cases, const driver_settings *settings,
              store *saved);

/* Reads a run's folder or file as a record, judging the rounds of one that was cut short. For
 * `briefly`, see store_load(). */
bool load_record(const char *path, bool briefly, json_t **record, error *problem);

/* The same for a launch whose rank 0 handed back no record; `loss`, which it takes, is as from
 * group_losses(), or NULL. */
bool load_orphaned_record(const char *folder, json_t *loss, json_t **record, error *problem);
