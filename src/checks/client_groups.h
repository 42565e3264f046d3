/* The hosts that loaded a folder at once, and how each compares with the others: under that load,
 * and alone. The run must not yet be sealed. */
#pragma once

#include "model/folder.h"
#include "model/run.h"
#include "stats/outliers.h"

typedef struct {
    size_t total;       /* the index of their total's result, or NO_INDEX */
    index_list clients; /* those of their own results */
} client_group;

typedef LIST(client_group) client_group_list;

/* Whether the leader of a launch measures it, as a client or as the total of several. */
bool is_launched_storage(const result *each);

client_group_list find_client_groups(const run *whole);
void client_groups_free(client_group_list *groups);

/* A peer's `spread.count` is 0 where it was not compared. */
typedef struct {
    const result *measured;
    char kind[24]; /* the same for like hosts */
    peer together;
    peer alone; /* by its first round; for a suspect with enough rounds, by those */
    size_t rounds_alone;
    double excusing_wait; /* for a CPU, as a share of its time, where only that made it lag alone */
} compared_client;

typedef LIST(compared_client) compared_client_list;

/* For the clients that have a figure to compare. The caller frees `items`. */
compared_client_list compare_clients(const run *whole, const client_group *group);

/* The results of the clients that should each have one more round alone; none once all is settled.
 * A host in `settled` has failed already. The caller frees `items`. */
index_list clients_due_alone(const run *whole, const compared_client_list *all,
                             const name_set *settled);
