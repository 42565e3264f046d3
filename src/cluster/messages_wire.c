/* The JSON of the messages between ranks, and of a rank's report to the launching process. */
#include "cluster/messages.h"
#include "cluster/mpirun.h"

static const char *const request_names[] = {
    NULL,          "handshake",     "take cores",  "node",          "record", "ports", "exchange",
    "tune shares", "set up shares", "time shares", "verify shares", "leave",  NULL};
static const char *const node_step_names[] = {NULL,  "test",           "begin",         "continue",
                                              "end", "first snapshot", "last snapshot", NULL};
static const char *const error_kind_names[] = {"input", "unsupported", "wrong", "system", NULL};

PRIVATE_SCHEMA(node_request, ENUM_FIELD(node_request, step, "step", 0, node_step_names),
               FIELD(node_request, cpus, "cpus", 0), FIELD(node_request, only, "only", 0),
               FIELD(node_request, folder, "folder", 0), FIELD(node_request, seconds, "seconds", 0),
               FIELD(node_request, abridged, "abridged", 0));

PRIVATE_SCHEMA(exchange_part,
               STRUCT_FIELD(exchange_part, collective, "collective", 0, collective_request),
               FIELD(exchange_part, codec_params, "codec_params", 0),
               FIELD(exchange_part, warmup, "warmup", 0), FIELD(exchange_part, calls, "calls", 0),
               FIELD(exchange_part, measures_codec, "measures_codec", 0),
               FIELD(exchange_part, counts_traffic, "counts_traffic", 0),
               FIELD(exchange_part, watches_cpu, "watches_cpu", 0),
               FIELD(exchange_part, takes_part, "takes_part", 0),
               FIELD(exchange_part, on_gpu, "on_gpu", 0));

PRIVATE_SCHEMA(pool_share, FIELD(pool_share, workload, "workload", 0),
               FIELD(pool_share, params, "params", 0),
               STRUCT_FIELD(pool_share, gpu, "gpu", 0, gpu_info),
               STRUCT_FIELD(pool_share, tuned, "tuned", 0, tuning),
               FIELD(pool_share, participant, "participant", 0), FIELD(pool_share, rows, "rows", 0),
               FIELD(pool_share, held_rows, "held_rows", 0),
               FIELD(pool_share, participant_count, "participant_count", 0));

PRIVATE_SCHEMA(pool_part, LIST_FIELD(pool_part, shares, "shares", 0, pool_share),
               FIELD(pool_part, calls, "calls", 0),
               FIELD(pool_part, sends_operands, "sends_operands", 0),
               FIELD(pool_part, alone, "alone", 0));

SCHEMA(rank_request, ENUM_FIELD(rank_request, kind, "kind", 0, request_names),
       FIELD(rank_request, serial, "serial", 0), FIELD(rank_request, seconds, "seconds", 0),
       FIELD(rank_request, inside_mpi, "inside_mpi", 0),
       FIELD(rank_request, core_share, "core_share", 0),
       FIELD(rank_request, core_shares, "core_shares", 0),
       FIELD(rank_request, host_name, "host_name", 0),
       STRUCT_FIELD(rank_request, node, "node", 0, node_request),
       STRUCT_FIELD(rank_request, exchange, "exchange", 0, exchange_part),
       STRUCT_FIELD(rank_request, pool, "pool", 0, pool_part));

SCHEMA(process_identity, FIELD(process_identity, machine, "machine", 0),
       FIELD(process_identity, pid_namespace, "pid_namespace", 0),
       FIELD(process_identity, pid, "pid", 0), FIELD(process_identity, mpi_pid, "mpi_pid", 0));

PRIVATE_SCHEMA(rank_handshake,
               STRUCT_FIELD(rank_handshake, identity, "identity", 0, process_identity),
               STRUCT_FIELD(rank_handshake, host, "host", 0, host_info),
               FIELD(rank_handshake, cpus, "cpus", 0),
               LIST_FIELD(rank_handshake, folders, "folders", 0, folder_info),
               LIST_FIELD(rank_handshake, untested, "untested", 0, untested_device));

PRIVATE_SCHEMA(rank_resources, FIELD(rank_resources, cores, "cores", 0),
               FIELD(rank_resources, cpus, "cpus", 0), FIELD(rank_resources, slots, "slots", 0),
               FIELD(rank_resources, performance_threads, "performance_threads", 0),
               FIELD(rank_resources, free_bytes, "free_bytes", 0));

PRIVATE_SCHEMA(port_traffic, FIELD(port_traffic, name, "name", 0),
               FIELD(port_traffic, sent_bytes, "sent", 0),
               FIELD(port_traffic, received_bytes, "received", 0),
               FIELD(port_traffic, by_packets, "by_packets", 0));

SCHEMA(rank_answer, LIST_FIELD(rank_answer, traffic, "traffic", 0, port_traffic),
       STRUCT_FIELD(rank_answer, reply, "reply", 0, task_reply),
       STRUCT_FIELD(rank_answer, handshake, "handshake", 0, rank_handshake),
       STRUCT_FIELD(rank_answer, resources, "resources", 0, rank_resources),
       FIELD(rank_answer, record, "record", 0),
       LIST_FIELD(rank_answer, ports, "ports", 0, port_info),
       STRUCT_FIELD(rank_answer, codec, "codec", 0, codec_report),
       LIST_FIELD(rank_answer, shares, "shares", 0, task_reply),
       FIELD(rank_answer, began_seconds, "began_seconds", 0));

SCHEMA(rank_message, STRUCT_FIELD(rank_message, request, "request", 0, rank_request),
       STRUCT_FIELD(rank_message, answer, "answer", 0, rank_answer),
       FIELD(rank_message, serial, "serial", 0),
       /* truepeak-mpi writes this key, so it must not change. */
       FIELD(rank_message, gone, "gone", 0));

SCHEMA(launch_report, STRUCT_FIELD(launch_report, finished, "run", 0, run),
       FIELD(launch_report, leader_loss, "leader_loss", 0),
       FIELD(launch_report, problem, "problem", 0),
       ENUM_FIELD(launch_report, problem_kind, "problem_kind", 0, error_kind_names));
