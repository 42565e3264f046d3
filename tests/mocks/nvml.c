/* The stand-in for NVML. It numbers cards by their place on the bus, whatever CUDA is shown. Like
 * an older driver, it lacks nvmlDeviceGetCurrentClocksEventReasons. */
#include "backends/cuda/nvml_api.h"
#include "server.h"

#define INVALID_ARGUMENT ((nvmlReturn_t)2)
#define NOT_SUPPORTED ((nvmlReturn_t)3)
#define NOT_FOUND ((nvmlReturn_t)6)
#define TIMEOUT ((nvmlReturn_t)10)

enum { DOMAIN = 0x7e57, STRANGER = 4242 };

struct nvmlDevice_st {
    int place;
};

struct nvmlEventSet_st {
    nvmlDevice_t card;
    bool delivered;
};

static bool started;
static struct nvmlDevice_st cards[MOST_CARDS];

static bool faulty(nvmlDevice_t card, const char *fault)
{
    return has_fault(card->place, fault);
}

/* The fault, once the run is well under way. */
static bool struck(nvmlDevice_t card, const char *fault)
{
    return faulty(card, fault) && has_mark(card->place, "warm");
}

static bool in_use(nvmlDevice_t card)
{
    return is_locked(card->place, "context");
}

static nvmlReturn_t status(nvmlDevice_t card)
{
    RULE(started && card >= cards && card < cards + MOST_CARDS, "a handle comes from NVML");
    if (faulty(card, "mute")) {
        return NOT_SUPPORTED;
    }
    return has_mark(card->place, "lost") ? NVML_ERROR_GPU_IS_LOST : NVML_SUCCESS;
}

/* A call that fails leaves rubbish behind. */
static nvmlReturn_t give(nvmlDevice_t card, unsigned *value, int reading)
{
    const nvmlReturn_t result = status(card);
    *value = result == NVML_SUCCESS ? (unsigned)reading : 0xdead;
    return result;
}

nvmlReturn_t nvmlInit_v2(void)
{
    for (int i = 0; i < MOST_CARDS; i++) {
        cards[i].place = i;
    }
    started = true;
    has_fault(0, "read before any thread starts");
    return (nvmlReturn_t)server_setting("STAND_IN_NVML_ERROR", 0);
}

const char *nvmlErrorString(nvmlReturn_t code)
{
    return code == NVML_ERROR_GPU_IS_LOST ? "GPU is lost" : "Driver/library version mismatch";
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = (unsigned)server_cards();
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *card)
{
    *card = &cards[index];
    return faulty(*card, "absent") ? NVML_ERROR_GPU_IS_LOST : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByPciBusId_v2(const char *address, nvmlDevice_t *card)
{
    char *rest = NULL;
    const long domain = strtol(address, &rest, 16);
    const long place = strtol(rest + 1, NULL, 16) - bus_of(0);
    return domain == DOMAIN && place >= 0 && place < server_cards()
               ? nvmlDeviceGetHandleByIndex_v2((unsigned)place, card)
               : NOT_FOUND;
}

nvmlReturn_t nvmlSystemGetDriverVersion(char *version, unsigned capacity)
{
    RULE(capacity >= 80, "a version needs 80 bytes");
    snprintf(version, capacity, "0.0-stand-in");
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetIndex(nvmlDevice_t card, unsigned *index)
{
    return give(card, index, card->place);
}

nvmlReturn_t nvmlDeviceGetSerial(nvmlDevice_t card, char *serial, unsigned capacity)
{
    snprintf(serial, capacity, "SN%d", 1000 + card->place);
    return status(card);
}

static nvmlPciInfo_t address_of(int place)
{
    nvmlPciInfo_t address = {.domain = DOMAIN, .bus = (unsigned)bus_of(place)};
    snprintf(address.busId, sizeof address.busId, "%08X:%02X:00.0", DOMAIN, bus_of(place));
    return address;
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t card, nvmlPciInfo_t *address)
{
    *address = address_of(card->place);
    return status(card);
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t card, nvmlClockType_t which, unsigned *megahertz)
{
    return give(card, megahertz, which == NVML_CLOCK_MEM ? 2600 : 1400 + card->place);
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t card, unsigned *milliwatts)
{
    return give(card, milliwatts, in_use(card) ? 699000 : 70000);
}

nvmlReturn_t nvmlDeviceGetEnforcedPowerLimit(nvmlDevice_t card, unsigned *milliwatts)
{
    return give(card, milliwatts, faulty(card, "capped") ? 400000 : 700000);
}

nvmlReturn_t nvmlDeviceGetPowerManagementDefaultLimit(nvmlDevice_t card, unsigned *milliwatts)
{
    return give(card, milliwatts, 700000);
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t card, nvmlTemperatureSensors_t which,
                                      unsigned *celsius)
{
    return which == NVML_TEMPERATURE_GPU ? give(card, celsius, faulty(card, "hot") ? 93 : 60)
                                         : INVALID_ARGUMENT;
}

/* A card sleeps until it is first used, and its link slows down meanwhile. */
static bool is_awake(nvmlDevice_t card)
{
    return has_mark(card->place, "opened");
}

nvmlReturn_t nvmlDeviceGetPerformanceState(nvmlDevice_t card, nvmlPstates_t *state)
{
    *state = (nvmlPstates_t)(is_awake(card) ? 0 : 8);
    return status(card);
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t card, nvmlUtilization_t *percent)
{
    return give(card, &percent->gpu, in_use(card) ? 100 : 0);
}

/* Every card is at its power cap. */
nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t card, unsigned long long *bits)
{
    *bits = 0x4U | (faulty(card, "hot") ? 0x48U : 0) | (faulty(card, "warm") ? 0x20U : 0) |
            (faulty(card, "brake") ? 0x88U : 0);
    return status(card);
}

/* As from inside a container, our own process has an id that we do not know. */
nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t card, unsigned *count,
                                                     nvmlProcessInfo_t *processes)
{
    RULE(*count >= 2, "the count gives the room on the way in");
    *count = (unsigned)faulty(card, "shared") + in_use(card);
    for (unsigned i = 0; i < *count; i++) {
        processes[i] = (nvmlProcessInfo_t){STRANGER + i};
    }
    return status(card);
}

nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t card, nvmlMemoryErrorType_t kind,
                                         nvmlEccCounterType_t counter, unsigned long long *count)
{
    RULE(counter == NVML_VOLATILE_ECC, "the volatile counts are compared");
    *count = kind == NVML_MEMORY_ERROR_TYPE_CORRECTED
                 ? 5U + struck(card, "corrected")
                 : 2U * struck(card, "ecc") + faulty(card, "old-ecc");
    return status(card);
}

nvmlReturn_t nvmlDeviceGetRemappedRows(nvmlDevice_t card, unsigned *corrected,
                                       unsigned *uncorrected, unsigned *pending, unsigned *failed)
{
    *corrected = 1;
    *uncorrected = 0;
    *pending = faulty(card, "remap");
    return give(card, failed, faulty(card, "no-spare"));
}

nvmlReturn_t nvmlDeviceGetMaxPcieLinkGeneration(nvmlDevice_t card, unsigned *generation)
{
    return give(card, generation, faulty(card, "gen4") ? 4 : 5);
}

nvmlReturn_t nvmlDeviceGetCurrPcieLinkGeneration(nvmlDevice_t card, unsigned *generation)
{
    return is_awake(card) ? nvmlDeviceGetMaxPcieLinkGeneration(card, generation)
                          : give(card, generation, 1);
}

nvmlReturn_t nvmlDeviceGetCurrPcieLinkWidth(nvmlDevice_t card, unsigned *lanes)
{
    return give(card, lanes, faulty(card, "x4") ? 4 : 16);
}

nvmlReturn_t nvmlDeviceGetGpuMaxPcieLinkGeneration(nvmlDevice_t card, unsigned *generation)
{
    return give(card, generation, 5);
}

nvmlReturn_t nvmlDeviceGetMaxPcieLinkWidth(nvmlDevice_t card, unsigned *lanes)
{
    return give(card, lanes, 16);
}

nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t card, unsigned link, nvmlEnableState_t *state)
{
    const bool down =
        (faulty(card, "nvlink") && link % 3 == 0) || (struck(card, "nvlink-drops") && link == 7);
    *state = (nvmlEnableState_t)!down;
    if (server_setting("STAND_IN_NO_NVLINK", 0)) {
        return NOT_SUPPORTED;
    }
    return link < NVLINKS ? status(card) : INVALID_ARGUMENT;
}

/* With STAND_IN_MESH the links are shared out among the other cards, and there is no switch. */
nvmlReturn_t nvmlDeviceGetNvLinkRemoteDeviceType(nvmlDevice_t card, unsigned link,
                                                 nvmlIntNvLinkDeviceType_t *type)
{
    *type = server_setting("STAND_IN_MESH", 0) ? 0 : NVML_NVLINK_DEVICE_TYPE_SWITCH;
    return link < NVLINKS ? status(card) : INVALID_ARGUMENT;
}

nvmlReturn_t nvmlDeviceGetNvLinkRemotePciInfo_v2(nvmlDevice_t card, unsigned link,
                                                 nvmlPciInfo_t *address)
{
    *address = address_of((card->place + 1 + (int)link % (server_cards() - 1)) % server_cards());
    return status(card);
}

nvmlReturn_t nvmlEventSetCreate(nvmlEventSet_t *set)
{
    static struct nvmlEventSet_st sets[MOST_CARDS];
    static size_t count;
    *set = &sets[count++ % MOST_CARDS];
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceRegisterEvents(nvmlDevice_t card, unsigned long long types,
                                      nvmlEventSet_t set)
{
    set->card = types & nvmlEventTypeXidCriticalError ? card : NULL;
    return status(card);
}

nvmlReturn_t nvmlEventSetWait_v2(nvmlEventSet_t set, nvmlEventData_t *event, unsigned milliseconds)
{
    RULE(set->card && milliseconds < 100, "waiting for events does not hold up the sampling");
    const bool lost = has_mark(set->card->place, "lost");
    if (set->delivered || !(lost || struck(set->card, "xid"))) {
        return TIMEOUT;
    }
    set->delivered = true;
    *event = (nvmlEventData_t){set->card, nvmlEventTypeXidCriticalError, lost ? 79 : 119};
    return NVML_SUCCESS;
}
