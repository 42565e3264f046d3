/* The keys under which a run and its journal store cases, rounds and results. */
#include "model/layer_time.h"
#include "model/result.h"

enum { ALWAYS_WHOLE = FIELD_ALWAYS | FIELD_WHOLE, ALWAYS_TEXT = FIELD_ALWAYS | FIELD_OR_EMPTY };

const char *const status_names[] = {"ok", "wrong", "error", "timeout", "skipped", NULL};
const char *const verdict_names[] = {NULL, "pass", "inconclusive", "fail", NULL};
const char *const stop_reason_names[] = {NULL, "rounds", "precision", "budget", "failure", NULL};
const char *const better_names[] = {"higher", "lower", NULL};
const char *const peak_source_names[] = {NULL,           "profile",  "measured",  "roofline",
                                         "architecture", "estimate", "datasheet", "link",
                                         "port",         NULL};
const char *const link_wiring_names[] = {NULL, "pcie", "nvlink", NULL};
static const char *const cpu_siblings_names[] = {NULL, "core", "numa", NULL};

const char *const codec_phase_names[] = {
    "encode_seconds",       "wire_seconds",         "decode_seconds",    "add_seconds",
    "alone_encode_seconds", "alone_decode_seconds", "alone_add_seconds", NULL};

const char *metric_name(metric_id id)
{
    static const char *const names[] = {
        [METRIC_LIBRARY] = "library",
        [METRIC_LIBRARY_PATH] = "library_path",
        [METRIC_LIBRARY_VERSION] = "library_version",
        [METRIC_LIBRARIES] = "libraries",
        [METRIC_UNIT_UNUSED] = "unit_unused",
        [METRIC_SELF_TIMED] = "self_timed",
        [METRIC_FALLBACK] = "fallback",
        [METRIC_OUTPUT_UNSAVED] = "output_unsaved",
        [METRIC_FAULT] = "fault",
        [METRIC_COVERED_BYTES] = "covered_bytes",
        [METRIC_COVERED_SHARE] = "covered_share",
        [METRIC_CPUS] = "cpus",
        [METRIC_CPU_COUNT] = "cpu_count",
        [METRIC_MULTIPROCESSORS] = "multiprocessors",
        [METRIC_UNITS] = "units",
        [METRIC_UNITS_SKIPPED] = "units_skipped",
        [METRIC_PAGE_CACHE] = "page_cache",
        [METRIC_FILE_SYSTEM] = "file_system",
        [METRIC_SHARED_FILE_SYSTEM] = "shared",
        [METRIC_BLOCK_DEVICE] = "block_device",
        [METRIC_DRIVES] = "drives",
        [METRIC_PROVISIONED] = "provisioned",
        [METRIC_HELD_BACK] = "held_back",
        [METRIC_ALONE] = "alone",
        [METRIC_WANTED_BYTES] = "wanted_bytes",
        [METRIC_POSSIBLE_BYTES] = "possible_bytes",
        [METRIC_WRONG_ELEMENTS] = "wrong_elements",
        [METRIC_CULPRITS] = "culprits",
        [METRIC_TRANSPORT] = "transport",
        [METRIC_NETWORK] = "network",
        [METRIC_LINK] = "link",
        [METRIC_FABRIC] = "fabric",
        [METRIC_FROM_PORT] = "from_port",
        [METRIC_TO_PORT] = "to_port",
        [METRIC_PORTS] = "ports",
        [METRIC_PORTS_GBIT] = "ports_gbit",
        [METRIC_IDLE_PORTS] = "idle_ports",
        [METRIC_IDLE_HOSTS] = "idle_hosts",
        [METRIC_GPUDIRECT] = "gpudirect",
        [METRIC_WRONG_PATH] = "wrong_path",
        [METRIC_SCALING] = "scaling",
        [METRIC_FIRST_SHARE] = "first_share",
        [METRIC_GPU] = "gpu",
        [METRIC_FROM_HOST] = "from_host",
        [METRIC_TO_HOST] = "to_host",
        [METRIC_RANKS_A_HOST] = "ranks_a_host",
        [METRIC_GROUPS] = "groups",
        [METRIC_PASSES_FROM] = "passes_from",
        [METRIC_CONTENDED] = "contended",
        [METRIC_SIBLINGS_MEDIAN] = "siblings_median",
        [METRIC_PAIR_FIGURE] = "pair_figure",
        [METRIC_FINGERPRINT] = "fingerprint",
        [METRIC_FINGERPRINT_KEY] = "fingerprint_key",
        [METRIC_ROUNDS_BEFORE_RETEST] = "first_look_rounds",
        [METRIC_RETEST] = "second_look",
        [METRIC_ADAPTER] = "adapter",
    };
    return names[id];
}

SCHEMA(library_trial, FIELD(library_trial, name, NULL, 0),
       FIELD(library_trial, status, "status", 0), FIELD(library_trial, reason, "reason", 0),
       FIELD(library_trial, figures, NULL, FIELD_INLINE), EXTRA_FIELD(library_trial));

SCHEMA(layer_time, FIELD(layer_time, name, "name", 0), FIELD(layer_time, kind, "kind", 0),
       FIELD(layer_time, method, "method", FIELD_ALWAYS),
       FIELD(layer_time, operations, "operations", FIELD_ALWAYS),
       FIELD(layer_time, seconds, "seconds", FIELD_ALWAYS));

SCHEMA(cpu_part, FIELD(cpu_part, name, "name", 0),
       FIELD(cpu_part, peer_group, "group", FIELD_ALWAYS),
       FIELD(cpu_part, threads, "lanes", FIELD_ALWAYS));

SCHEMA(case_description, FIELD(case_description, workload, "workload", 0),
       FIELD(case_description, host, "host", 0), FIELD(case_description, device, "device", 0),
       FIELD(case_description, peer, "peer", 0),
       FIELD(case_description, params, "params", FIELD_ALWAYS),
       FIELD(case_description, unit, "unit", 0),
       ENUM_FIELD(case_description, better, "better", 0, better_names),
       FIELD(case_description, work, "work", 0),
       FIELD(case_description, operations, "operations", 0),
       FIELD(case_description, floor, "floor", FIELD_ALWAYS),
       FIELD(case_description, floor_share, "floor_share", FIELD_ALWAYS),
       FIELD(case_description, floor_source, "floor_source", 0),
       FIELD(case_description, pass_mark, "pass_mark", 0),
       FIELD(case_description, hard_floor, "hard_floor", 0),
       FIELD(case_description, most_rounds, "most_rounds", FIELD_WHOLE),
       FIELD(case_description, peak, "peak", FIELD_ALWAYS),
       ENUM_FIELD(case_description, peak_source, "peak_source", 0, peak_source_names),
       FIELD(case_description, peak_reference, "peak_reference", 0),
       FIELD(case_description, ceiling, "ceiling", FIELD_NO_INDEX),
       FIELD(case_description, read_ceiling, "read_ceiling", FIELD_NO_INDEX),
       FIELD(case_description, operations_a_cycle, "operations_a_cycle", 0),
       FIELD(case_description, operations_a_byte, "operations_a_byte", 0),
       FIELD(case_description, arithmetic, "arithmetic", 0),
       FIELD(case_description, bandwidth, "bandwidth", 0),
       FIELD(case_description, nominal_mhz, "nominal_mhz", 0),
       FIELD(case_description, clock_floor_mhz, "clock_floor_mhz", 0),
       ENUM_FIELD(case_description, wiring, "link", 0, link_wiring_names),
       FIELD(case_description, peer_group, "group", 0),
       FIELD(case_description, adapter, "adapter", 0), FIELD(case_description, drives, "drives", 0),
       FIELD(case_description, controllers, "controllers", 0),
       FIELD(case_description, held_back, "held_back", 0),
       FIELD(case_description, is_provisioned, "provisioned", 0),
       FIELD(case_description, is_shared, "shared", 0),
       FIELD(case_description, lacks_folder, "lacks_folder", 0),
       ENUM_FIELD(case_description, siblings, "part_kind", 0, cpu_siblings_names),
       LIST_FIELD(case_description, cpu_parts, "parts", 0, cpu_part),
       FIELD(case_description, bus_factor, "bus_factor", 0),
       FIELD(case_description, members, "members", 0),

       FIELD(case_description, matchup, "heat", FIELD_NO_INDEX),
       FIELD(case_description, required, "required", FIELD_ALWAYS),
       FIELD(case_description, advisory, "advisory", FIELD_ALWAYS),
       FIELD(case_description, helper, "helper", FIELD_ALWAYS),
       FIELD(case_description, lacks_peak, "lacks_peak", 0),
       FIELD(case_description, is_virtual, "virtual", 0),
       FIELD(case_description, distributed, "joint", 0),
       FIELD(case_description, infiniband, "infiniband", 0),
       FIELD(case_description, favoured, "favoured", 0));

SCHEMA(cpu_sample, FIELD(cpu_sample, signals[CPU_RUN_QUEUE_WAIT], "run_queue_wait", 0),
       FIELD(cpu_sample, signals[CPU_SIBLING_BUSY], "sibling_busy", 0),
       FIELD(cpu_sample, signals[CPU_STEAL], "steal", 0),
       FIELD(cpu_sample, signals[CPU_THROTTLED], "throttled", 0),
       FIELD(cpu_sample, signals[CPU_THERMAL_THROTTLE], "thermal_throttle", 0),
       FIELD(cpu_sample, signals[CPU_CLOCK], "clock", 0),
       FIELD(cpu_sample, signals[CPU_TEMPERATURE], "temperature", 0),
       FIELD(cpu_sample, signals[CPU_RUN_QUEUE_WAIT_WHERE], "run_queue_wait_cpu", FIELD_WHOLE),
       FIELD(cpu_sample, signals[CPU_SIBLING_BUSY_WHERE], "sibling_busy_cpu", FIELD_WHOLE));

SCHEMA(soak_interval, FIELD(soak_interval, at_seconds, "at", 0),
       FIELD(soak_interval, seconds, "seconds", 0), FIELD(soak_interval, value, "value", 0),
       STRUCT_FIELD(soak_interval, telemetry, "telemetry", 0, cpu_sample));

SCHEMA(measurement, FIELD(measurement, value, "value", FIELD_ALWAYS),
       FIELD(measurement, calls, "calls", FIELD_WHOLE), FIELD(measurement, samples, "samples", 0),
       STRUCT_FIELD(measurement, telemetry, "telemetry", 0, cpu_sample),
       FIELD(measurement, thread_rates, "lanes", 0), FIELD(measurement, window, "window", 0),
       FIELD(measurement, fingerprint, "fingerprint", 0), FIELD(measurement, choice, "choice", 0),
       FIELD(measurement, setup_seconds, "setup_seconds", 0),
       FIELD(measurement, peak_memory_bytes, "peak_memory_bytes", FIELD_WHOLE),
       FIELD(measurement, gpu_memory_bytes, "gpu_memory_bytes", FIELD_WHOLE),
       FIELD(measurement, reported_memory_bytes, "reported_memory_bytes", FIELD_WHOLE),
       FIELD(measurement, one_rank, "alone", 0),
       LIST_FIELD(measurement, slowest, "slowest", 0, soak_interval),
       FIELD(measurement, busy_share, "busy_share", 0),
       FIELD(measurement, other_traffic, "other_traffic", 0),
       FIELD(measurement, corrected_errors, "ecc_corrected", FIELD_WHOLE),
       FIELD(measurement, uncorrected_errors, "ecc_uncorrected", FIELD_WHOLE),
       FIELD(measurement, worst_module, "worst_module", 0),
       FIELD(measurement, phase_seconds[PHASE_ENCODE], "encode_seconds", 0),
       FIELD(measurement, phase_seconds[PHASE_WIRE], "wire_seconds", 0),
       FIELD(measurement, phase_seconds[PHASE_DECODE], "decode_seconds", 0),
       FIELD(measurement, phase_seconds[PHASE_ADD], "add_seconds", 0),
       FIELD(measurement, phase_seconds[PHASE_ALONE_ENCODE], "alone_encode_seconds", 0),
       FIELD(measurement, phase_seconds[PHASE_ALONE_DECODE], "alone_decode_seconds", 0),
       FIELD(measurement, phase_seconds[PHASE_ALONE_ADD], "alone_add_seconds", 0));

SCHEMA(round_record, FIELD(round_record, pass, "pass", FIELD_ALWAYS),
       FIELD(round_record, at_seconds, "at", FIELD_ALWAYS),
       FIELD(round_record, value, "value", FIELD_ALWAYS),
       FIELD(round_record, undisturbed, "undisturbed", 0),
       FIELD(round_record, clock_mhz, "clock_mhz", 0),
       FIELD(round_record, calls, "calls", ALWAYS_WHOLE), FIELD(round_record, choice, "choice", 0),
       FIELD(round_record, ceiling, "ceiling", 0), FIELD(round_record, seconds, "seconds", 0),
       FIELD(round_record, algorithm_bandwidth, "algorithm_bandwidth", 0),
       STRUCT_FIELD(round_record, measured, NULL, 0, measurement), EXTRA_FIELD(round_record));

SCHEMA(estimate, FIELD(estimate, value, "value", FIELD_ALWAYS),
       FIELD(estimate, low, "low", FIELD_ALWAYS), FIELD(estimate, high, "high", FIELD_ALWAYS));

SCHEMA(result_peak, FIELD(result_peak, value, "value", FIELD_ALWAYS),
       ENUM_FIELD(result_peak, source, "source", FIELD_ALWAYS, peak_source_names),
       FIELD(result_peak, reference, "reference", 0),
       FIELD(result_peak, share.value, "share", FIELD_ALWAYS),
       FIELD(result_peak, share.low, "share_low", FIELD_ALWAYS),
       FIELD(result_peak, share.high, "share_high", FIELD_ALWAYS),
       FIELD(result_peak, operations_a_cycle, "operations_a_cycle", 0),
       FIELD(result_peak, arithmetic, "arithmetic", 0),
       FIELD(result_peak, bandwidth, "bandwidth", 0),
       FIELD(result_peak, operations_a_byte, "operations_a_byte", 0), EXTRA_FIELD(result_peak));

SCHEMA(result, FIELD(result, workload, "workload", 0), FIELD(result, host, "host", ALWAYS_TEXT),
       FIELD(result, device, "device", ALWAYS_TEXT), FIELD(result, params, "params", FIELD_ALWAYS),
       ENUM_FIELD(result, status, "status", FIELD_ALWAYS, status_names),
       FIELD(result, reason, "reason", FIELD_ALWAYS),
       FIELD(result, verified, "verified", FIELD_ALWAYS), FIELD(result, unit, "unit", ALWAYS_TEXT),
       ENUM_FIELD(result, better, "better", FIELD_ALWAYS, better_names),
       STRUCT_FIELD(result, figure, NULL, FIELD_INLINE, estimate),
       FIELD(result, seconds, "seconds", FIELD_ALWAYS),
       ENUM_FIELD(result, stopped, "stopped", FIELD_ALWAYS, stop_reason_names),
       LIST_FIELD(result, rounds, "rounds", FIELD_ALWAYS, round_record),
       FIELD(result, dropped_rounds, "round_count", 0),
       FIELD(result, metrics, "metrics", FIELD_ALWAYS),
       STRUCT_FIELD(result, peak, "peak", FIELD_ALWAYS, result_peak),
       FIELD(result, floor, "floor", FIELD_ALWAYS),
       FIELD(result, floor_source, "floor_source", FIELD_ALWAYS),
       ENUM_FIELD(result, verdict, "verdict", FIELD_ALWAYS, verdict_names),
       FIELD(result, warning, "warning", FIELD_ALWAYS),
       FIELD(result, fleet_median, "fleet_median", 0),
       STRUCT_FIELD(result, description, NULL, 0, case_description), FIELD(result, label, NULL, 0),
       EXTRA_FIELD(result));
