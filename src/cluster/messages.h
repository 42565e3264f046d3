/* The messages between ranks. All ranks run the same build, so the format is private. */
#pragma once

#include "cluster/process_identity.h"
#include "exec/reply.h"

typedef enum {
    REQUEST_UNKNOWN,
    REQUEST_HANDSHAKE,
    REQUEST_TAKE_CORES,
    REQUEST_NODE,
    REQUEST_RECORD,
    REQUEST_PORTS,
    REQUEST_EXCHANGE,
    REQUEST_TUNE_SHARES,
    REQUEST_SET_UP_SHARES,
    REQUEST_TIME_SHARES,
    REQUEST_VERIFY_SHARES,
    REQUEST_LEAVE,
} request_kind;

/* A node's own tests run in one request, or in steps that alternate with the exchanges. A node
 * that has no tests only gives its snapshots. */
typedef enum {
    NODE_IDLE,
    NODE_TEST,
    NODE_BEGIN,
    NODE_CONTINUE,
    NODE_END,
    NODE_FIRST_SNAPSHOT,
    NODE_LAST_SNAPSHOT
} node_step;

typedef struct {
    index_list cpus;    /* of all the host's ranks */
    string_list only;   /* the labels of the cases to measure; unknown for all */
    const char *folder; /* to save in, or NULL */
    double seconds;     /* for which NODE_CONTINUE works */
    node_step step;
    bool abridged; /* the reply has the run as run_abridge_for_launch() leaves it */
} node_request;

/* A rank's part in one step of a collective or a link. */
typedef struct {
    collective_request collective;
    properties codec_params; /* unknown unless the exchange goes through a codec */
    size_t warmup, calls;    /* of that exchange */
    bool measures_codec;     /* the codec is also timed alone */
    bool counts_traffic;     /* the rank reads its ports' counters before and after */
    bool watches_cpu;        /* its reply has the telemetry of the process that exchanges */
    bool takes_part;
    bool on_gpu;
} exchange_part;

/* One participant's share of a pooled case. */
typedef struct {
    const char *workload;
    properties params;
    gpu_info *gpu; /* NULL on the CPU */
    tuning *tuned; /* NULL while it is being tuned */
    size_t participant;
    size_t participant_count; /* of the clients of a file system; otherwise 0 */
    /* Where operands are sent: the rows of the whole product, and those that this rank holds. */
    size_t rows, held_rows;
} pool_share;

typedef LIST(pool_share) pool_share_list;

typedef struct {
    pool_share_list shares; /* of this rank's participants, to tune or set up */
    int64_t calls;          /* to time */
    bool sends_operands;
    bool alone; /* one participant works, so there is no barrier */
} pool_part;

/* The leader's request to one rank. Nothing takes it, so it may borrow its parts. */
typedef struct {
    size_t core_share, core_shares; /* which of how many shares of its CPUs the rank takes */
    const char *host_name;          /* to take with them, where its own is not unique; or NULL */
    node_request node;
    exchange_part exchange;
    pool_part pool;
    int64_t serial;
    double seconds; /* within which the rank must answer */
    request_kind kind;
    bool inside_mpi; /* until then, a rank may be unable to show that it is alive */
} rank_request;

typedef struct {
    process_identity identity;
    host_info host;
    index_list cpus; /* that the launcher gave the rank */
    untested_list untested;
    folder_list folders;
} rank_handshake;

/* What a rank has once it has taken its share of the cores. */
typedef struct {
    index_list cores;
    index_list cpus; /* that it adds to its host's own tests */
    size_t slots, performance_threads;
    double free_bytes;
} rank_resources;

/* What an exchange through a codec reports, besides the figures of every exchange. */
typedef struct {
    measurement phases; /* it has only `phase_seconds`, of one call */
    double payload_bytes;
    double accumulated_error;
    properties used; /* the parameters of the codec that an adaptive exchange chose; or unknown */
} codec_report;

typedef struct {
    task_reply reply;
    rank_handshake *handshake;
    rank_resources resources;
    const char *record; /* the text of the host's own run.json */
    port_list ports;
    port_traffic_list traffic; /* during an exchange */
    codec_report codec;
    reply_list shares;    /* one for each of the rank's participants in a pool */
    double began_seconds; /* when their timing began, by the rank's clock_seconds() */
} rank_answer;

typedef LIST(rank_answer) answer_list;

typedef struct {
    rank_request *request;
    rank_answer *answer;
    int64_t serial; /* of the request that is answered */
    bool gone;      /* from truepeak-mpi: the sender's supervisor has died */
} rank_message;

extern const schema process_identity_schema, rank_request_schema, codec_report_schema,
    rank_answer_schema, rank_message_schema;
