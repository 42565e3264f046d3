#include "checks/check_table.h"

extern const check status_check, floor_check, cpu_sibling_check, gpu_sibling_check,
    speed_scope_check, shared_core_check, library_limit_check, clock_check, link_check,
    lost_rank_check, shared_cores_check, mpi_transport_check, slow_gpu_check, nvml_scope_check,
    untested_check, xid_check, gpu_memory_check, throttling_check, pcie_check, pcie_replay_check,
    nvlink_check, shared_gpu_check, nvml_silence_check, contention_check, inventory_check,
    ending_check, fleet_check, version_drift_check, port_drift_check, host_count_check,
    imported_answers_check, imported_sources_check, imported_links_check, comparison_check;

extern const check job_paths_check, job_speeds_check;

extern const check imported_pairs_check;

extern const check port_check, adapter_check, untested_adapter_check, disk_check,
    vanished_drive_check;

extern const check drive_speed_check, page_cache_check, client_check;

extern const check own_count_check, missing_part_check;

extern const check wrong_path_check;

extern const check memory_test_check;

extern const check weak_floor_check, guest_link_check;

extern const check pcie_link_check, pcie_switch_check, bus_presence_check, pcie_error_check,
    peer_routing_check, host_memory_check, cpu_health_check;

extern const check gpu_driver_check, fabric_manager_check, gpu_presence_check, recovery_check,
    fabric_check, nvlink_error_check, gpu_readiness_check, gpudirect_check, slice_check,
    unread_gpu_check, unread_check;

extern const check slow_rounds_check, fingerprint_check, fleet_fingerprint_check;

extern const check host_collective_check, cluster_collective_check;

extern const check gpu_log_check, sxid_check, host_log_check;

const check *const speed_checks[] = {
    &status_check,        &floor_check,
    &cpu_sibling_check,   &gpu_sibling_check,
    &speed_scope_check,   &shared_core_check,
    &library_limit_check, &clock_check,
    &link_check,          NULL,
};

const check *const later_checks[] = {
    /* A launch on several hosts. */
    &wrong_path_check,
    &lost_rank_check,
    &shared_cores_check,
    &mpi_transport_check,

    /* Why GPUs are slow. */
    &slow_gpu_check,
    &slow_rounds_check,
    &fingerprint_check,
    &weak_floor_check,
    &guest_link_check,
    /* Each GPU's health. */
    &gpu_driver_check,
    &fabric_manager_check,
    &nvml_scope_check,
    &gpu_presence_check,
    &gpu_log_check,
    &xid_check,
    &gpu_memory_check,
    &recovery_check,
    &throttling_check,
    &pcie_check,
    &pcie_replay_check,
    &nvlink_check,
    &fabric_check,
    &nvlink_error_check,
    &shared_gpu_check,
    &gpu_readiness_check,
    &gpudirect_check,
    /* The GPUs' PCIe links, and the bus. */
    &pcie_link_check,
    &pcie_switch_check,
    &bus_presence_check,
    &pcie_error_check,
    &peer_routing_check,
    /* The driver's errors in the kernel's log. */
    &sxid_check,
    &host_log_check,
    /* The other MIG instances of a GPU that failed above. */
    &slice_check,
    /* Ports and disks. */
    &port_check,
    &adapter_check,
    &untested_adapter_check,
    &vanished_drive_check,
    &disk_check,
    &drive_speed_check,
    &page_cache_check,
    &client_check,
    /* The CPU and the memory. */
    &memory_test_check,
    &host_memory_check,
    &cpu_health_check,
    /* Collectives, which a fault above may explain. */
    &host_collective_check,
    &cluster_collective_check,
    /* What the verdict covers. */
    &unread_gpu_check,
    &unread_check,
    &nvml_silence_check,
    &contention_check,
    &untested_check,
    &own_count_check,
    &inventory_check,
    &ending_check,
    /* Hosts against each other. */
    &fleet_check,
    &fleet_fingerprint_check,
    &missing_part_check,
    &version_drift_check,
    &port_drift_check,
    &host_count_check,
    /* Logs of other tools, and comparisons. */
    &imported_answers_check,
    &imported_sources_check,
    &job_paths_check,
    &imported_pairs_check,
    &imported_links_check,
    &job_speeds_check,
    &comparison_check,
    NULL,
};
