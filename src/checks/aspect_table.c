#include "checks/aspect_table.h"

#include "util/text.h"

/* A type with no row is about its device's health. */
static const struct {
    unsigned aspects;
    finding_home home;
} placing[FINDING_TYPES + 1] = {
    [FINDING_WRONG_ANSWER] = {ASPECT_ANSWERS, HOME_RESULT},
    [FINDING_CRASHED] = {ASPECT_ANSWERS, HOME_RESULT},
    [FINDING_TIMED_OUT] = {ASPECT_ANSWERS, HOME_RESULT},
    [FINDING_STORAGE_CORRUPT] = {ASPECT_ANSWERS},
    [FINDING_STORAGE_IO_ERROR] = {ASPECT_ANSWERS},
    [FINDING_SLOW_DISK] = {ASPECT_STORAGE},
    [FINDING_SLOW_CLIENT] = {ASPECT_STORAGE},
    [FINDING_UNEVEN_CLIENTS] = {ASPECT_STORAGE},
    [FINDING_PAGE_CACHE] = {ASPECT_STORAGE},
    [FINDING_CUT_OFF] = {ASPECT_ANSWERS},
    [FINDING_BELOW_FLOOR] = {SPEED_ASPECTS, HOME_RESULT},
    [FINDING_SAG] = {SPEED_ASPECTS, HOME_RESULT},
    [FINDING_SLOW_NODE] = {SPEED_ASPECTS, HOME_NODE},
    [FINDING_SLOW_ROUNDS] = {SPEED_ASPECTS},
    [FINDING_FAST_OUTLIER] = {SPEED_ASPECTS},
    [FINDING_WEAK_FLOOR] = {SPEED_ASPECTS},
    [FINDING_TOO_CLOSE] = {SPEED_ASPECTS},
    [FINDING_SLOW_GUEST_LINKS] = {ASPECT_LINKS},
    [FINDING_SLOW_BLAS] = {ASPECT_COMPUTE},
    [FINDING_SHARED_CORE] = {ASPECT_COMPUTE},
    [FINDING_ANSWERS_DIFFER] = {ASPECT_ANSWERS},
    [FINDING_SLOWER] = {SPEED_ASPECTS},
    [FINDING_SLOW_GPU] = {ASPECT_COMPUTE | ASPECT_MEMORY},
    [FINDING_SLOW_CLOCK] = {ASPECT_COMPUTE},
    [FINDING_SLOW_CORE] = {ASPECT_COMPUTE},
    [FINDING_SLOW_NUMA_NODE] = {ASPECT_MEMORY, HOME_MEMORY},
    [FINDING_SLOW_LINK] = {ASPECT_LINKS},
    [FINDING_PCIE_DEGRADED] = {ASPECT_LINKS},
    [FINDING_PCIE_REPLAYS] = {ASPECT_LINKS},
    [FINDING_NVLINK_DOWN] = {ASPECT_LINKS},
    [FINDING_NVLINK_ERRORS] = {ASPECT_LINKS},
    [FINDING_FABRIC_UNHEALTHY] = {ASPECT_LINKS},
    [FINDING_PCIE_ERRORS] = {ASPECT_LINKS},
    [FINDING_SXID] = {ASPECT_LINKS},
    [FINDING_SLOW_PORT] = {ASPECT_LINKS},
    [FINDING_PORT_DOWN] = {ASPECT_LINKS},
    [FINDING_ADAPTER_UNTESTED] = {ASPECT_LINKS},
    [FINDING_SLOW_NODE_LINK] = {ASPECT_LINKS, HOME_HOST},
    [FINDING_SLOW_PATH] = {ASPECT_LINKS, HOME_NETWORK},
    [FINDING_SLOW_FABRIC] = {ASPECT_LINKS, HOME_NETWORK},
    [FINDING_SOCKET_FALLBACK] = {ASPECT_LINKS, HOME_NETWORK},
    [FINDING_NO_PEER_ACCESS] = {ASPECT_LINKS, HOME_NETWORK},
    [FINDING_FALLS_WITH_SIZE] = {ASPECT_LINKS, HOME_NETWORK},
    [FINDING_LINKS_UNTESTED] = {ASPECT_LINKS, HOME_NETWORK},
    [FINDING_IDLE_RAIL] = {ASPECT_LINKS, HOME_NETWORK},
    [FINDING_INCOMPLETE] = {0, HOME_RUN},
    [FINDING_OUT_OF_TIME] = {0, HOME_RUN},
    [FINDING_NOTHING_JUDGED] = {0, HOME_RUN},
    [FINDING_OUTPUT_UNSAVED] = {0, HOME_RUN},
    [FINDING_NO_CONTENDER] = {0, HOME_RUN},
    [FINDING_POWER_LOSS] = {0, HOME_RUN},
    [FINDING_NO_GPU] = {0, HOME_RUN},
    [FINDING_SHARED_CORES] = {0, HOME_RUN},
    [FINDING_MPI_TRANSPORT] = {0, HOME_RUN},
};

finding_id finding_type_of(const char *code)
{
    finding_id type = 0;
    while (type < FINDING_TYPES && !text_is(finding_types[type].code, code)) {
        type++;
    }
    return type;
}

unsigned aspects_of_type(finding_id type)
{
    return placing[type].aspects ? placing[type].aspects : ASPECT_HEALTH;
}

finding_home home_of_type(finding_id type)
{
    return placing[type].home;
}

static const char *const aspect_names[] = {"answers", "compute", "memory", "links",
                                           "storage", "health",  NULL};

string_list name_aspects(unsigned aspects)
{
    string_list names = {0};
    for (size_t i = 0; aspect_names[i]; i++) {
        if (aspects & 1U << i) {
            string_list_add(&names, aspect_names[i]);
        }
    }
    return names;
}

unsigned aspects_named(const string_list *names)
{
    unsigned aspects = 0;
    for (size_t i = 0; aspect_names[i]; i++) {
        aspects |= string_list_has(names, aspect_names[i]) ? 1U << i : 0;
    }
    return aspects;
}
