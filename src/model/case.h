/* A planned case as data. It is all that judging needs to know of the plan, and the body of the
 * journal's "case" event. */
#pragma once

#include "util/schema.h"

typedef enum { HIGHER_IS_BETTER, LOWER_IS_BETTER } better_direction;

typedef enum {
    PEAK_UNKNOWN,
    PEAK_PROFILE,
    PEAK_MEASURED,
    PEAK_ROOFLINE,
    PEAK_ARCHITECTURE,
    PEAK_ESTIMATE,
    PEAK_DATASHEET,
    PEAK_LINK,
    PEAK_PORT,
} peak_source;

/* What a transfer goes over. A direct link joins two GPUs, as NVLink does. */
typedef enum { WIRING_NONE, WIRING_PCIE, WIRING_DIRECT } link_wiring;

/* Which siblings within the CPU a case can compare. */
typedef enum { SIBLINGS_NONE, SIBLINGS_CORES, SIBLINGS_NUMA_NODES } cpu_siblings;

/* Each has a name for every value; that of "none" and "unknown" is NULL. */
extern const char *const better_names[], *const peak_source_names[], *const link_wiring_names[];

/* A core or a NUMA node. */
typedef struct {
    const char *name;
    int64_t peer_group; /* the same for those that should be as fast */
    index_list threads; /* of the case, that ran on it */
} cpu_part;

typedef struct {
    const char *workload;
    const char *host; /* NULL for the run's own */
    const char *device;
    const char *peer; /* the other GPU of a link between two */
    properties params;
    const char *unit;
    double work;       /* in one call */
    double operations; /* in one call of a network, whatever its unit */

    double floor;       /* in the case's unit */
    double floor_share; /* of each round's own peak */
    const char *floor_source;
    double pass_mark;  /* over a floor from a weak source: a figure between them gets no verdict */
    double hard_floor; /* under an advisory floor: a figure under it fails */
    double most_rounds;

    double peak;
    const char *peak_reference;
    size_t ceiling;      /* the case that bounds this one, or NO_INDEX */
    size_t read_ceiling; /* the read of memory that bounds it too, or NO_INDEX */
    double operations_a_cycle;
    double operations_a_byte;
    double arithmetic, bandwidth; /* the two roofs, where a fixed peak is a roofline */
    double nominal_mhz;
    double clock_floor_mhz;

    const char *peer_group;  /* the same for cases on GPUs that should be as fast */
    const char *adapter;     /* of a port's case: its model and rates, the same for like adapters */
    const char *drives;      /* of a folder's case: the same for storage that should be as fast */
    const char *held_back;   /* as in folder_info */
    string_list controllers; /* the NVMe drives behind its folder, by their names as parts */
    LIST(cpu_part) cpu_parts;
    double bus_factor;
    string_list members; /* the devices of a collective among one host's GPUs */

    size_t matchup; /* in `versus`: truepeak's own case of the same work; otherwise NO_INDEX */

    better_direction better;
    peak_source peak_source;
    link_wiring wiring;
    cpu_siblings siblings;
    bool required;       /* it may not be skipped */
    bool advisory;       /* missing its floor only warns */
    bool helper;         /* nobody asked for it; it is another case's ceiling */
    bool lacks_peak;     /* its floor is a share of a peak that is unknown */
    bool is_virtual;     /* it runs on a virtual machine's CPUs */
    bool is_provisioned; /* the speed of its storage may be a quota */
    bool is_shared;      /* its folder is on a file system that other hosts may mount too */
    bool lacks_folder;   /* its host cannot use a folder that at least half of the hosts can */
    bool distributed;    /* several ranks or GPUs perform it together */
    bool infiniband;     /* both ends of its link have InfiniBand up */
    bool favoured;       /* in `versus`: it is the baseline of its matchup */
} case_description;

extern const schema cpu_part_schema, case_description_schema;
