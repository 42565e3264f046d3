#include "backends/cuda/nvml.h"

#include "util/alloc.h"
#include "util/json.h"

#include <string.h>

enum { MOST_NVLINKS = 36, MOST_PROCESSES = 64, MOST_XIDS = 16 };

/* Whether the library has the function, and it gave a reading. */
#define ASK(self, name, ...) ((self)->name && (self)->name(__VA_ARGS__) == NVML_SUCCESS)

typedef nvmlReturn_t counter(nvmlDevice_t card, unsigned *value);

static void set_integer(json_t *object, const char *key, unsigned long long value)
{
    json_object_set_new(object, key, json_integer((json_int_t)value));
}

static void read_integer(json_t *object, const char *key, counter *read, nvmlDevice_t card)
{
    unsigned value = 0;
    if (read && read(card, &value) == NVML_SUCCESS) {
        set_integer(object, key, value);
    }
}

static void read_watts(json_t *object, const char *key, counter *read, nvmlDevice_t card)
{
    unsigned milliwatts = 0;
    if (read && read(card, &milliwatts) == NVML_SUCCESS) {
        json_object_set_new(object, key, json_real(milliwatts / 1000.0));
    }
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

nvmlDevice_t nvml_find(const nvml *self, const char *pci)
{
    nvmlDevice_t card = NULL;
    return ASK(self, nvmlDeviceGetHandleByPciBusId_v2, pci, &card) ? card : NULL;
}

/* As the kernel spells it. NVML's own text has a longer domain, and capitals. */
static json_t *address_text(const nvmlPciInfo_t *address)
{
    return json_sprintf("%04x:%02x:%02x.0", address->domain, address->bus, address->device);
}

json_t *nvml_list(const nvml *self)
{
    json_t *listed = json_array();
    unsigned count = 0;
    self->nvmlDeviceGetCount_v2(&count);
    for (unsigned i = 0; i < count; i++) {
        nvmlDevice_t card = NULL;
        nvmlPciInfo_t address;
        json_t *entry = json_pack("{sI}", "nvml_index", (json_int_t)i);
        const nvmlReturn_t code = self->nvmlDeviceGetHandleByIndex_v2(i, &card);
        if (code != NVML_SUCCESS) {
            json_object_set_new(entry, "problem", json_text(self->nvmlErrorString(code)));
        } else if (ASK(self, nvmlDeviceGetPciInfo_v3, card, &address)) {
            json_object_set_new(entry, "pci", address_text(&address));
        }
        json_array_append_new(listed, entry);
    }
    return listed;
}

/* For each link: "switch", the PCI address at its other end, "unknown", or null if it is down. */
static json_t *read_nvlinks(const nvml *self, nvmlDevice_t card)
{
    json_t *ends = json_array();
    for (unsigned link = 0; link < MOST_NVLINKS; link++) {
        nvmlEnableState_t state;
        nvmlIntNvLinkDeviceType_t type;
        nvmlPciInfo_t address;
        if (!ASK(self, nvmlDeviceGetNvLinkState, card, link, &state)) {
            continue;
        }
        while (json_array_size(ends) < link) {
            json_array_append_new(ends, json_null());
        }
        if (state != NVML_FEATURE_ENABLED) {
            json_array_append_new(ends, json_null());
        } else if (ASK(self, nvmlDeviceGetNvLinkRemoteDeviceType, card, link, &type) &&
                   type == NVML_NVLINK_DEVICE_TYPE_SWITCH) {
            json_array_append_new(ends, json_string("switch"));
        } else if (ASK(self, nvmlDeviceGetNvLinkRemotePciInfo_v2, card, link, &address)) {
            json_array_append_new(ends, address_text(&address));
        } else {
            json_array_append_new(ends, json_string("unknown"));
        }
    }
    return ends;
}

/* How far apart on PCIe the card is from each of the others, as NVML ranks it. */
static json_t *read_distances(const nvml *self, nvmlDevice_t card, const json_t *cards)
{
    json_t *distances = json_object();
    for (size_t i = 0; i < json_array_size(cards); i++) {
        const json_t *other = json_array_get(cards, i);
        nvmlDevice_t handle = nvml_find(self, member_text(other, "pci"));
        nvmlGpuTopologyLevel_t level;
        if (handle && handle != card &&
            ASK(self, nvmlDeviceGetTopologyCommonAncestor, card, handle, &level)) {
            set_integer(distances, member_text(other, "device"), level);
        }
    }
    return distances;
}

static void describe_card(const nvml *self, nvmlDevice_t card, json_t *described)
{
    char text[96] = "";
    unsigned mode = 0;
    unsigned pending = 0;
    if (ASK(self, nvmlSystemGetDriverVersion, text, sizeof text)) {
        json_object_set_new(described, "driver", json_text(text));
    }
    if (ASK(self, nvmlDeviceGetSerial, card, text, sizeof text)) {
        json_object_set_new(described, "serial", json_text(text));
    }
    if (ASK(self, nvmlDeviceGetMigMode, card, &mode, &pending) && mode == NVML_DEVICE_MIG_ENABLE) {
        json_object_set_new(described, "mig", json_true());
    }
    read_integer(described, "nvml_index", self->nvmlDeviceGetIndex, card);
    /* The first is capped by the slot, and stands in where the card's own is not given. */
    read_integer(described, "pcie_generation", self->nvmlDeviceGetMaxPcieLinkGeneration, card);
    read_integer(described, "pcie_generation", self->nvmlDeviceGetGpuMaxPcieLinkGeneration, card);
    read_integer(described, "slot_generation", self->nvmlDeviceGetMaxPcieLinkGeneration, card);
    read_integer(described, "pcie_width", self->nvmlDeviceGetMaxPcieLinkWidth, card);
    read_watts(described, "power_limit_watts", self->nvmlDeviceGetEnforcedPowerLimit, card);
    read_watts(described, "default_power_limit_watts",
               self->nvmlDeviceGetPowerManagementDefaultLimit, card);
    json_object_set_new(described, "nvlinks", read_nvlinks(self, card));
}

void nvml_describe(const nvml *self, json_t *cards)
{
    for (size_t i = 0; i < json_array_size(cards); i++) {
        json_t *described = json_array_get(cards, i);
        nvmlDevice_t card = nvml_find(self, member_text(described, "pci"));
        if (card) {
            describe_card(self, card, described);
            json_object_set_new(described, "pcie_distances", read_distances(self, card, cards));
        }
    }
}

/* Adds "processes", a count; and if `in_full`, their ids and the memory that each holds. */
static void read_processes(const nvml *self, nvmlDevice_t card, bool in_full, json_t *readings)
{
    nvmlProcessInfo_t processes[MOST_PROCESSES];
    unsigned count = MOST_PROCESSES;
    json_t *ids = in_full ? json_array() : NULL;
    json_t *held = in_full ? json_array() : NULL;
    json_object_set_new(readings, "process_ids", ids);
    json_object_set_new(readings, "process_bytes", held);
    if (!self->nvmlDeviceGetComputeRunningProcesses_v3) {
        return;
    }
    const nvmlReturn_t code =
        self->nvmlDeviceGetComputeRunningProcesses_v3(card, &count, processes);
    if (code == NVML_SUCCESS || code == NVML_ERROR_INSUFFICIENT_SIZE) {
        set_integer(readings, "processes", count);
    }
    for (unsigned i = 0; in_full && code == NVML_SUCCESS && i < count; i++) {
        /* All bits are set where the driver does not know. */
        const double bytes = (double)processes[i].usedGpuMemory;
        json_array_append_new(ids, json_integer(processes[i].pid));
        json_array_append_new(held, json_count(bytes < 0x1p53 ? bytes : 0));
    }
}

json_t *nvml_sample(const nvml *self, nvmlDevice_t card)
{
    json_t *sample = json_object();
    unsigned value = 0;
    unsigned long long reasons = 0;
    nvmlPstates_t state;
    nvmlUtilization_t busy;
    if (ASK(self, nvmlDeviceGetClockInfo, card, NVML_CLOCK_SM, &value)) {
        set_integer(sample, "clock", value);
    }
    if (ASK(self, nvmlDeviceGetClockInfo, card, NVML_CLOCK_MEM, &value)) {
        set_integer(sample, "memory_clock", value);
    }
    if (ASK(self, nvmlDeviceGetTemperature, card, NVML_TEMPERATURE_GPU, &value)) {
        set_integer(sample, "temperature", value);
    }
    if (ASK(self, nvmlDeviceGetPerformanceState, card, &state) && state != NVML_PSTATE_UNKNOWN) {
        set_integer(sample, "pstate", state);
    }
    if (ASK(self, nvmlDeviceGetUtilizationRates, card, &busy)) {
        set_integer(sample, "utilisation", busy.gpu);
    }
    if (ASK(self, nvmlDeviceGetCurrentClocksEventReasons, card, &reasons) ||
        ASK(self, nvmlDeviceGetCurrentClocksThrottleReasons, card, &reasons)) {
        set_integer(sample, "throttle_reasons", reasons);
    }
    read_watts(sample, "power", self->nvmlDeviceGetPowerUsage, card);
    read_integer(sample, "pcie_generation", self->nvmlDeviceGetCurrPcieLinkGeneration, card);
    read_integer(sample, "pcie_width", self->nvmlDeviceGetCurrPcieLinkWidth, card);
    read_processes(self, card, false, sample);
    return sample;
}

json_t *nvml_health(const nvml *self, nvmlDevice_t card)
{
    static const char *const row_keys[] = {"rows_corrected", "rows_uncorrected", "remap_pending",
                                           "remap_failed"};
    unsigned rows[COUNT_OF(row_keys)] = {0};
    unsigned long long errors = 0;
    nvmlPstates_t state;
    if (self->nvmlDeviceGetPerformanceState &&
        self->nvmlDeviceGetPerformanceState(card, &state) == NVML_ERROR_GPU_IS_LOST) {
        return json_pack("{sb}", "lost", true);
    }
    json_t *health = json_object();
    if (ASK(self, nvmlDeviceGetTotalEccErrors, card, NVML_MEMORY_ERROR_TYPE_CORRECTED,
            NVML_VOLATILE_ECC, &errors)) {
        set_integer(health, "ecc_corrected", errors);
    }
    if (ASK(self, nvmlDeviceGetTotalEccErrors, card, NVML_MEMORY_ERROR_TYPE_UNCORRECTED,
            NVML_VOLATILE_ECC, &errors)) {
        set_integer(health, "ecc_uncorrected", errors);
    }
    if (ASK(self, nvmlDeviceGetRemappedRows, card, &rows[0], &rows[1], &rows[2], &rows[3])) {
        for (size_t i = 0; i < COUNT_OF(row_keys); i++) {
            set_integer(health, row_keys[i], rows[i]);
        }
    }
    read_integer(health, "pcie_replays", self->nvmlDeviceGetPcieReplayCounter, card);
    json_object_set_new(health, "nvlinks", read_nvlinks(self, card));
    read_processes(self, card, true, health);
    return health;
}

nvmlEventSet_t nvml_listen(const nvml *self, nvmlDevice_t card)
{
    nvmlEventSet_t events = NULL;
    return ASK(self, nvmlEventSetCreate, &events) &&
                   ASK(self, nvmlDeviceRegisterEvents, card, nvmlEventTypeXidCriticalError, events)
               ? events
               : NULL;
}

void nvml_collect_xids(const nvml *self, nvmlEventSet_t events, json_t *xids)
{
    nvmlEventData_t event;
    for (int i = 0; events && i < MOST_XIDS && ASK(self, nvmlEventSetWait_v2, events, &event, 0);
         i++) {
        if (event.eventType == nvmlEventTypeXidCriticalError) {
            json_array_append_new(xids, json_integer((json_int_t)event.eventData));
        }
    }
}
