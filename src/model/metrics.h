/* A result's metrics are figures for display, under names that each workload chooses. Those that
 * checks also read or write are listed here, so that the compiler checks their names. */
#pragma once

#include "util/schema.h"

typedef enum {
    METRIC_LIBRARY,
    METRIC_LIBRARY_PATH, /* only a BLAS has one */
    METRIC_LIBRARY_VERSION,
    METRIC_LIBRARIES,      /* how each fared in tuning: a keyed list of library_trial */
    METRIC_UNIT_UNUSED,    /* why a library left the matrix units idle, for all or some work */
    METRIC_SELF_TIMED,     /* another program timed it, and nobody checked the answer */
    METRIC_FALLBACK,       /* why its external program was given up */
    METRIC_OUTPUT_UNSAVED, /* why --save-output failed */
    METRIC_FAULT,          /* a case_fault */
    METRIC_COVERED_BYTES,  /* of the memory that a test of memory checked */
    METRIC_COVERED_SHARE,  /* the same, over all the memory of its host or GPU */
    /* Of storage; see docs/storage.md. */
    METRIC_PAGE_CACHE, /* "bypassed", "unproven" or "used" */
    METRIC_FILE_SYSTEM,
    METRIC_SHARED_FILE_SYSTEM, /* other hosts may mount it too */
    METRIC_BLOCK_DEVICE,       /* as in "259:2" */
    METRIC_CPUS,               /* the logical CPUs whose answers were checked, as "0-3,8" */
    METRIC_CPU_COUNT,
    METRIC_MULTIPROCESSORS, /* of a GPU: how many ran every unit; absent where that is unknown */
    METRIC_UNITS,           /* the kinds of circuit that were checked, with commas between */
    METRIC_UNITS_SKIPPED,   /* those that the part lacks */
    METRIC_WANTED_BYTES,    /* what it was to cover */
    METRIC_POSSIBLE_BYTES,  /* the same, if nothing else had used the memory */
    METRIC_DRIVES,          /* as in the case's description */
    METRIC_PROVISIONED,     /* its speed may be a quota, and so may differ by design */
    METRIC_HELD_BACK,       /* why its rate may say little about its drives */
    METRIC_ALONE,           /* a rounds_alone */
    METRIC_WRONG_ELEMENTS,
    METRIC_CULPRITS,  /* of a faulty collective: devices or links "FROM>TO", with commas between */
    METRIC_TRANSPORT, /* MPI's */
    METRIC_NETWORK,   /* that of the GPUs' collective library */
    METRIC_LINK,      /* a name from link_wiring_names */
    /* The path of an exchange between hosts; see docs/network-floors.md. */
    METRIC_FABRIC,     /* the kind of the ports that carried it */
    METRIC_FROM_PORT,  /* of a link: the ports that carried it, with commas between */
    METRIC_TO_PORT,    /* the same, on the receiver */
    METRIC_PORTS,      /* of a collective: the same, on the host where their rates sum to least */
    METRIC_PORTS_GBIT, /* that sum */
    METRIC_IDLE_PORTS, /* "node3: mlx5_2/1", on the first host that left rails idle */
    METRIC_IDLE_HOSTS, /* how many hosts did */
    METRIC_GPUDIRECT,  /* the adapters wrote to the GPUs' memory */
    METRIC_WRONG_PATH, /* the code of the fault of the software that slows it */
    METRIC_SCALING,    /* it is a pool */
    METRIC_FIRST_SHARE,
    METRIC_GPU,          /* the product that an imported log names */
    METRIC_RANKS_A_HOST, /* of an imported collective, where its log lists them */
    METRIC_GROUPS,       /* into which an imported job was split; absent for one */
    METRIC_PASSES_FROM, /* of an imported collective; under it, and over its floor, is no verdict */
    METRIC_ADAPTER,     /* as in the case's description */
    METRIC_FROM_HOST,   /* of an imported copy in a job of several hosts */
    METRIC_TO_HOST,
    METRIC_CONTENDED,
    METRIC_SIBLINGS_MEDIAN,
    METRIC_PAIR_FIGURE,     /* this imported result stands for its pair of hosts in its test */
    METRIC_FINGERPRINT,     /* of a GPU's output, which was the same in every round */
    METRIC_FINGERPRINT_KEY, /* equal for the results that must have the same fingerprint */
    METRIC_ROUNDS_BEFORE_RETEST,
    METRIC_RETEST, /* an estimate, from measuring a suspect host again */
} metric_id;

/* The key, for the functions of util/properties.h. */
const char *metric_name(metric_id id);

/* How one library fared when a case was tuned. */
typedef struct {
    const char *name;
    const char *status; /* one of status_names */
    const char *reason;
    properties figures;
    const char *extra;
} library_trial;

typedef LIST(library_trial) library_trial_list;
extern const schema library_trial_schema;
