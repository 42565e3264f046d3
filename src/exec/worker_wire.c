/* The JSON of requests to workers, and of replies. */
#include "exec/request.h"

const char *const reply_status_names[] = {NULL,      "ok",          "wrong", "error", "timeout",
                                          "skipped", "interrupted", "lost",  NULL};

static const char *const task_names[] = {
    "tune",     "probe",   "trial",    "candidate", "round",   "soak",       "share", "export",
    "discover", "inspect", "describe", "folder",    "monitor", "collective", "spin",  NULL};

PRIVATE_SCHEMA(tuned_choice, FIELD(tuned_choice, variant, "variant", 0),
               FIELD(tuned_choice, batch, "batch", 0),
               FIELD(tuned_choice, call_seconds, "call_seconds", 0));

SCHEMA(tuning, STRUCT_FIELD(tuning, choice, "choice", 0, tuned_choice),
       FIELD(tuning, library, "library", 0), FIELD(tuning, external_test, "external_test", 0),
       FIELD(tuning, params, "params", 0), FIELD(tuning, value, "value", 0),
       FIELD(tuning, work, "work", 0), FIELD(tuning, rounds, "rounds", 0));

PRIVATE_SCHEMA(work_report, FIELD(work_report, work, "work", 0),
               FIELD(work_report, seconds, "seconds", 0),
               FIELD(work_report, ended_seconds, "ended_seconds", 0),

               FIELD(work_report, set_counts, "set_counts", 0),
               FIELD(work_report, busy_seconds, "busy_seconds", 0),
               FIELD(work_report, idle_seconds, "idle_seconds", 0),
               FIELD(work_report, pulses, "pulses", 0), FIELD(work_report, place, "place", 0));

SCHEMA(task_reply, ENUM_FIELD(task_reply, status, "status", 0, reply_status_names),
       FIELD(task_reply, reason, "reason", 0), FIELD(task_reply, fallback, "fallback", 0),
       FIELD(task_reply, abandoned, "abandoned", 0), FIELD(task_reply, metrics, "metrics", 0),
       STRUCT_FIELD(task_reply, tuned, "tuned", 0, tuning),
       LIST_FIELD(task_reply, shares, "shares", 0, tuning),
       STRUCT_FIELD(task_reply, measured, "measured", 0, measurement),
       STRUCT_FIELD(task_reply, progress, "progress", 0, work_report),
       STRUCT_FIELD(task_reply, exported, "exported", 0, tensor_index),
       STRUCT_FIELD(task_reply, discovered, "discovered", 0, gpu_discovery),
       LIST_FIELD(task_reply, readings, "readings", 0, gpu_reading),
       STRUCT_FIELD(task_reply, collective, "collective", 0, collective_reply),
       STRUCT_FIELD(task_reply, node, "node", 0, run),
       STRUCT_FIELD(task_reply, inspected, "inspected", 0, snapshot),
       STRUCT_FIELD(task_reply, described, "described", 0, host_info),
       STRUCT_FIELD(task_reply, folder, "folder", 0, folder_info),
       FIELD(task_reply, continues, "continues", 0));

PRIVATE_SCHEMA(
    case_request, FIELD(case_request, workload, "workload", 0),
    FIELD(case_request, params, "params", 0), FIELD(case_request, library, "library", 0),
    STRUCT_FIELD(case_request, tuned, "tuned", 0, tuning),
    STRUCT_FIELD(case_request, gpu, "gpu", 0, gpu_info),
    STRUCT_FIELD(case_request, peer, "peer", 0, gpu_info),
    FIELD(case_request, visible, "visible", 0),
    STRUCT_FIELD(case_request, placement, "placement", 0, cpu_placement),
    FIELD(case_request, caches.bytes[0], "level_1_bytes", 0),
    FIELD(case_request, caches.bytes[1], "level_2_bytes", 0),
    FIELD(case_request, caches.bytes[2], "level_3_bytes", 0),
    FIELD(case_request, output_path, "output_path", 0), FIELD(case_request, seconds, "seconds", 0),
    FIELD(case_request, fill_bytes, "fill_bytes", 0), FIELD(case_request, seed, "seed", 0),
    FIELD(case_request, warmup, "warmup", 0), FIELD(case_request, iterations, "iterations", 0),
    FIELD(case_request, isa_cap, "isa_cap", 0), FIELD(case_request, image_cache, "image_cache", 0),
    FIELD(case_request, operand_file, "operand_file", 0),
    FIELD(case_request, participant, "participant", 0),
    FIELD(case_request, participant_count, "participant_count", 0),
    FIELD(case_request, held_rows, "held_rows", 0), FIELD(case_request, by_layer, "by_layer", 0),
    FIELD(case_request, avoids_external, "avoids_external", 0));

SCHEMA(worker_request, ENUM_FIELD(worker_request, kind, "task", FIELD_ALWAYS, task_names),
       STRUCT_FIELD(worker_request, on_case, "case", 0, case_request),
       LIST_FIELD(worker_request, soaked, "soaked", 0, case_request),
       FIELD(worker_request, back_end, "back_end", 0), FIELD(worker_request, source, "source", 0),
       FIELD(worker_request, since_time, "since_time", 0),
       FIELD(worker_request, lockable_bytes, "lockable_bytes", 0),
       FIELD(worker_request, library_folder, "library_folder", 0),
       LIST_FIELD(worker_request, gpus, "gpus", 0, gpu_info),
       FIELD(worker_request, sample, "sample", 0),
       STRUCT_FIELD(worker_request, collective, "collective", 0, collective_request),
       FIELD(worker_request, deadline_seconds, "deadline_seconds", 0));

SCHEMA(next_step, FIELD(next_step, seconds, "seconds", 0), FIELD(next_step, calls, "calls", 0),
       FIELD(next_step, place, "place", 0), FIELD(next_step, period_seconds, "period_seconds", 0),
       FIELD(next_step, rests, "rests", 0));
