/* One rank of a launch, and its handler for each kind of request. */
#pragma once

#include "cluster/group.h"

/* A host, whose first rank runs its own tests. */
typedef struct {
    const char *host;
    size_t rank;
    index_list cpus;    /* of all its ranks */
    size_t unseen_gpus; /* that the launcher hides from its first rank */
} cluster_node;

/* Who is in the launch. */
typedef struct {
    participant_table participants; /* they point into `handshakes` */
    host_info_list hosts;           /* as in a manifest */
    LIST(cluster_node) nodes;       /* in the order of `hosts` */
    untested_list untested;         /* devices that a rank was asked for and cannot use */
    cluster_info cluster;
    answer_list handshakes; /* by rank */
} rank_table;

/* Tests this host. The reply has `node` once the tests have ended. */
typedef task_reply *node_handler(void *context, const node_request *request);

/* The GPUs' communicator, as the leader knows it. */
typedef struct {
    const char *network;
    task_reply *failure; /* the reply for all later cases, once the library has been given up */
    int failure_count;
    bool joined;
} communicator_state;

typedef struct {
    group team;
    const supervisor_state *supervisor;
    cpu_machine *machine; /* the supervisor's, which a request may move to other CPUs */

    /* The caller sets these after rank_open(). The first three may be NULL for none. */
    const gpu_list *gpus; /* that this rank may use */
    const untested_list *untested;
    const folder_list *folders;
    const error *unfit; /* why this rank cannot take part, or NULL */
    node_handler *test_node;
    void *node_context;

    run *own_run; /* the host's whole run, where the leader got it abridged; or NULL */
    child *collective_worker;
    worker_set pool_workers; /* one for each of this rank's participants in the current round */

    /* On the leader. */
    rank_table table; /* see rank_table.h */
    communicator_state communicator;
} rank_state;

/* Joins the launcher's group. The rank must be closed even if this fails. */
bool rank_open(rank_state *self, const supervisor_state *supervisor, cpu_machine *machine,
               launcher from, error *problem);
void rank_close(rank_state *self, int exit_code);

/* For the leader: sends each of `table.nodes` its entry of `requests`, and returns their replies in
 * the same order. A node whose step is NODE_IDLE just answers ok. The caller frees the list with
 * SCHEMA_FREE_LIST, and may first take a reply's `node`, which is resolved. */
reply_list ask_nodes(rank_state *self, const node_request *requests, double deadline_seconds);

/* For the leader: the text of the whole run of each of those `table.nodes`, which have replied with
 * it abridged. It is NULL for a host that does not answer. The caller frees the list. */
string_list ask_records(rank_state *self, const index_list *nodes, double deadline_seconds);

/* For the leader: the present ports of each host that answers. The caller frees the list, which is
 * never unknown. */
host_ports_list ask_ports(rank_state *self);

/* How many of the participants before number `index` are on its rank. A rank's are consecutive. */
size_t place_on_rank(const participant_list *all, size_t index);

/* "rank 3 on node2", or with a GPU "rank 3's cuda:1 on node2"; among one host's GPUs, "cuda:1".
 * The caller frees it. */
char *participant_label(const participant *who);

/* A failure with the status of `reply`, and with the participant named in its reason. Among one
 * host's GPUs none is named, since one worker answers for them all. */
task_reply *blame_participant(const task_reply *reply, const participant *who);
