#include "backends/cuda/nvml.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_NVLINKS = 36, MOST_PROCESSES = 64, MOST_XIDS = 16 };

/* Whether the library has the function, and it gave a reading. */
#define ASK(self, name, ...) ((self)->name && (self)->name(__VA_ARGS__) == NVML_SUCCESS)

typedef nvmlReturn_t counter(nvmlDevice_t handle, unsigned *value);

static double read_number(counter *read, nvmlDevice_t handle)
{
    unsigned value = 0;
    return read && read(handle, &value) == NVML_SUCCESS ? (double)value : NAN;
}

static double read_watts(counter *read, nvmlDevice_t handle)
{
    return read_number(read, handle) / 1000;
}

bool nvml_open(const char *path, nvml *self, error *problem)
{
    static const char *const names[] = {NVML_FUNCTIONS(FUNCTION_NAME) NULL};
    if (!library_open(path, names, NVML_REQUIRED_FUNCTIONS, self, problem)) {
        return false;
    }
    const nvmlReturn_t code = self->nvmlInit_v2();
    return code == NVML_SUCCESS || FAIL(problem, ERROR_SYSTEM, "%s (NVML error %d)",
                                        self->nvmlErrorString(code), (int)code);
}

/* Finds a GPU by its PCI address, since NVML numbers GPUs in its own order. NULL for none. */
static nvmlDevice_t find_handle(const nvml *self, const gpu_info *gpu)
{
    nvmlDevice_t handle = NULL;
    return ASK(self, nvmlDeviceGetHandleByPciBusId_v2, gpu->pci, &handle) ? handle : NULL;
}

/* The address as the kernel spells it. NVML's own text has a longer domain, and capitals. */
static char *address_text(const nvmlPciInfo_t *address)
{
    return format_string("%04x:%02x:%02x.0", address->domain, address->bus, address->device);
}

void nvml_list(const nvml *self, gpu_discovery *found)
{
    unsigned count = 0;
    self->nvmlDeviceGetCount_v2(&count);
    for (unsigned i = 0; i < count; i++) {
        nvmlDevice_t handle = NULL;
        nvmlPciInfo_t address;
        managed_gpu *entry = LIST_ADD(&found->managed);
        const nvmlReturn_t code = self->nvmlDeviceGetHandleByIndex_v2(i, &handle);
        if (code != NVML_SUCCESS) {
            entry->problem = copy_string(self->nvmlErrorString(code));
        } else if (ASK(self, nvmlDeviceGetPciInfo_v3, handle, &address)) {
            entry->pci = address_text(&address);
        }
    }
}

/* See `direct_links` in model/gpu.h. */
static string_list read_nvlinks(const nvml *self, nvmlDevice_t handle)
{
    string_list ends = {0};
    LIST_START(&ends);
    for (unsigned link = 0; link < MOST_NVLINKS; link++) {
        nvmlEnableState_t state;
        nvmlIntNvLinkDeviceType_t type;
        nvmlPciInfo_t address;
        if (!ASK(self, nvmlDeviceGetNvLinkState, handle, link, &state)) {
            continue;
        }
        while (ends.count <= link) {
            *LIST_ADD(&ends) = NULL;
        }
        if (state != NVML_FEATURE_ENABLED) {
            continue;
        }
        if (ASK(self, nvmlDeviceGetNvLinkRemoteDeviceType, handle, link, &type) &&
            type == NVML_NVLINK_DEVICE_TYPE_SWITCH) {
            ends.items[link] = copy_string("switch");
        } else if (ASK(self, nvmlDeviceGetNvLinkRemotePciInfo_v2, handle, link, &address)) {
            ends.items[link] = address_text(&address);
        } else {
            ends.items[link] = copy_string("unknown");
        }
    }
    return ends;
}

/* How far apart on PCIe the GPU is from each of the others, as NVML ranks it. */
static properties read_distances(const nvml *self, nvmlDevice_t handle, const gpu_list *all)
{
    properties distances = {0};
    LIST_START(&distances);
    FOR_EACH (gpu, all) {
        nvmlDevice_t other = find_handle(self, gpu);
        nvmlGpuTopologyLevel_t level;
        if (other && other != handle &&
            ASK(self, nvmlDeviceGetTopologyCommonAncestor, handle, other, &level)) {
            property_set(&distances, gpu->device, scalar_integer(level));
        }
    }
    return distances;
}

bool nvml_describe(const nvml *self, const gpu_list *all, gpu_info *gpu)
{
    nvmlDevice_t handle = find_handle(self, gpu);
    char text[96] = "";
    unsigned mode = 0;
    unsigned pending = 0;
    if (!handle) {
        return false;
    }
    if (ASK(self, nvmlSystemGetDriverVersion, text, sizeof text)) {
        gpu->driver = copy_string(text);
    }
    if (ASK(self, nvmlDeviceGetSerial, handle, text, sizeof text)) {
        gpu->serial = copy_string(text);
    }
    if (ASK(self, nvmlDeviceGetMigMode, handle, &mode, &pending) &&
        mode == NVML_DEVICE_MIG_ENABLE) {
        gpu->is_slice = true;
    }
    gpu->management_index = read_number(self->nvmlDeviceGetIndex, handle);
    /* Where NVML does not give the GPU's own generation, use the one that the slot caps. */
    const double own_generation = read_number(self->nvmlDeviceGetGpuMaxPcieLinkGeneration, handle);
    gpu->slot_generation = read_number(self->nvmlDeviceGetMaxPcieLinkGeneration, handle);
    gpu->pcie_generation = isnan(own_generation) ? gpu->slot_generation : own_generation;
    gpu->pcie_width = read_number(self->nvmlDeviceGetMaxPcieLinkWidth, handle);
    gpu->power_limit_watts = read_watts(self->nvmlDeviceGetEnforcedPowerLimit, handle);
    gpu->default_power_limit_watts =
        read_watts(self->nvmlDeviceGetPowerManagementDefaultLimit, handle);
    gpu->direct_links = read_nvlinks(self, handle);
    gpu->pcie_distances = read_distances(self, handle, all);
    return true;
}

typedef struct {
    nvml library;
    nvmlDevice_t handle;
    nvmlEventSet_t events; /* receives the GPU's Xid errors; NULL where NVML cannot report them */
} nvml_sensor;

static bool open_sensor(const gpu_info *gpu, void **opened, error *problem)
{
    nvml library;
    if (!nvml_open(gpu_library_path(gpu, "nvml"), &library, problem)) {
        return false;
    }
    nvmlDevice_t handle = find_handle(&library, gpu);
    nvmlEventSet_t events = NULL;
    *opened = NULL;
    if (handle) {
        const bool listens =
            ASK(&library, nvmlEventSetCreate, &events) &&
            ASK(&library, nvmlDeviceRegisterEvents, handle, nvmlEventTypeXidCriticalError, events);
        nvml_sensor *sensor = *opened = allocate(1, sizeof *sensor);
        *sensor = (nvml_sensor){library, handle, listens ? events : NULL};
    }
    return true;
}

/* Returns how many processes use the GPU. With `health`, it also lists them and their memory. */
static double read_processes(const nvml_sensor *sensor, gpu_health *health)
{
    nvmlProcessInfo_t processes[MOST_PROCESSES];
    unsigned count = MOST_PROCESSES;
    if (!sensor->library.nvmlDeviceGetComputeRunningProcesses_v3) {
        return NAN;
    }
    const nvmlReturn_t code =
        sensor->library.nvmlDeviceGetComputeRunningProcesses_v3(sensor->handle, &count, processes);
    for (unsigned i = 0; health && code == NVML_SUCCESS && i < count; i++) {
        /* All bits are set where the driver does not know. */
        const double bytes = (double)processes[i].usedGpuMemory;
        *LIST_ADD(&health->process_ids) = processes[i].pid;
        *LIST_ADD(&health->process_bytes) = bytes > 0 && bytes < 0x1p53 ? bytes : NAN;
    }
    return code == NVML_SUCCESS || code == NVML_ERROR_INSUFFICIENT_SIZE ? (double)count : NAN;
}

static void take_sample(const void *opened, gpu_sample *sample)
{
    const nvml_sensor *sensor = opened;
    const nvml *self = &sensor->library;
    nvmlDevice_t handle = sensor->handle;
    double *signals = sample->signals;
    unsigned value = 0;
    unsigned long long reasons = 0;
    nvmlPstates_t state;
    nvmlUtilization_t busy;
    if (ASK(self, nvmlDeviceGetClockInfo, handle, NVML_CLOCK_SM, &value)) {
        signals[GPU_CLOCK] = value;
    }
    if (ASK(self, nvmlDeviceGetClockInfo, handle, NVML_CLOCK_MEM, &value)) {
        signals[GPU_MEMORY_CLOCK] = value;
    }
    if (ASK(self, nvmlDeviceGetTemperature, handle, NVML_TEMPERATURE_GPU, &value)) {
        signals[GPU_TEMPERATURE] = value;
    }
    if (ASK(self, nvmlDeviceGetPerformanceState, handle, &state) && state != NVML_PSTATE_UNKNOWN) {
        signals[GPU_PSTATE] = state;
    }
    if (ASK(self, nvmlDeviceGetUtilizationRates, handle, &busy)) {
        signals[GPU_UTILISATION] = busy.gpu;
    }
    if (ASK(self, nvmlDeviceGetCurrentClocksEventReasons, handle, &reasons) ||
        ASK(self, nvmlDeviceGetCurrentClocksThrottleReasons, handle, &reasons)) {
        signals[GPU_THROTTLE_REASONS] = (double)reasons;
    }
    signals[GPU_POWER] = read_watts(self->nvmlDeviceGetPowerUsage, handle);
    signals[GPU_PCIE_GENERATION] = read_number(self->nvmlDeviceGetCurrPcieLinkGeneration, handle);
    signals[GPU_PCIE_WIDTH] = read_number(self->nvmlDeviceGetCurrPcieLinkWidth, handle);
    signals[GPU_PROCESSES] = read_processes(sensor, NULL);
}

static double read_ecc_errors(const nvml_sensor *sensor, nvmlMemoryErrorType_t kind)
{
    unsigned long long errors = 0;
    return ASK(&sensor->library, nvmlDeviceGetTotalEccErrors, sensor->handle, kind,
               NVML_VOLATILE_ECC, &errors)
               ? (double)errors
               : NAN;
}

static void read_health(const void *opened, gpu_health *health)
{
    const nvml_sensor *sensor = opened;
    const nvml *self = &sensor->library;
    unsigned rows[4] = {0};
    nvmlPstates_t state;
    health->driver_errors_watched = sensor->events != NULL;
    health->lost =
        self->nvmlDeviceGetPerformanceState &&
        self->nvmlDeviceGetPerformanceState(sensor->handle, &state) == NVML_ERROR_GPU_IS_LOST;
    if (health->lost) {
        return;
    }
    health->ecc_corrected = read_ecc_errors(sensor, NVML_MEMORY_ERROR_TYPE_CORRECTED);
    health->ecc_uncorrected = read_ecc_errors(sensor, NVML_MEMORY_ERROR_TYPE_UNCORRECTED);
    if (ASK(self, nvmlDeviceGetRemappedRows, sensor->handle, &rows[0], &rows[1], &rows[2],
            &rows[3])) {
        health->rows_corrected = rows[0];
        health->rows_uncorrected = rows[1];
        health->remap_pending = rows[2];
        health->remap_failed = rows[3];
    }
    health->pcie_replays = read_number(self->nvmlDeviceGetPcieReplayCounter, sensor->handle);
    health->direct_links = read_nvlinks(self, sensor->handle);
    LIST_START(&health->process_ids);
    LIST_START(&health->process_bytes);
    health->processes = read_processes(sensor, health);
}

static void collect_xids(const void *opened, number_list *xids)
{
    const nvml_sensor *sensor = opened;
    nvmlEventData_t event;
    for (int i = 0; sensor->events && i < MOST_XIDS &&
                    ASK(&sensor->library, nvmlEventSetWait_v2, sensor->events, &event, 0);
         i++) {
        if (event.eventType == nvmlEventTypeXidCriticalError) {
            *LIST_ADD(xids) = (double)event.eventData;
        }
    }
}

const health_ops nvml_health_ops = {
    .library = "nvml",
    .tool = gpu_management_tool,
    .open = open_sensor,
    .sample = take_sample,
    .read_health = read_health,
    .collect_errors = collect_xids,
    .close = free,
};
