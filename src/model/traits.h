/* What shared code needs to know of a workload, so that it never tests a workload's name. Each
 * workload declares its traits. A saved run holds only names, so its reader looks the traits up. */
#pragma once

#include <stdbool.h>

/* The kinds of part that a run can measure or blame. */
typedef enum {
    PART_HOST,
    PART_CPU,
    PART_CORE,
    PART_NUMA,
    PART_GPU,
    PART_LINK,
    PART_PORT,
    PART_MEMORY, /* all of a host's */
    PART_DISK,   /* a drive or a file system */
} part_kind;

extern const char *const part_kind_names[];

/* Who takes part in one call. */
typedef enum {
    TOPOLOGY_SINGLE,    /* one device, or the GPUs of one host */
    TOPOLOGY_PAIR,      /* two hosts: it measures the link between them */
    TOPOLOGY_ALL_RANKS, /* a collective, whose figure is a bus bandwidth */
} workload_topology;

typedef enum {
    ROOFLINE_NONE,
    ROOFLINE_PRODUCT,    /* a matrix product: a point under the roofs */
    ROOFLINE_ARITHMETIC, /* it measures the roof of arithmetic */
    ROOFLINE_BANDWIDTH,  /* it measures the roof of memory */
} roofline_role;

/* All are 0 for a plain workload, and for a name that is unknown. */
typedef struct {
    workload_topology topology;
    roofline_role roofline;
    bool compares_codecs;  /* its results are set side by side in the summary of compression */
    bool measures_ports;   /* it has a case for each RDMA port, which is that case's device */
    bool measures_storage; /* its part is the disk behind its `path` */
    bool is_decoder;       /* a language model, whose `phase` is prefill or decode */
    bool follows_clock;    /* on the CPU, its speed is in proportion to the clock */
    bool tests_answers;    /* it looks for wrong answers, so its speed gets no verdict */
    bool tests_memory;     /* on the CPU, its part is the host's memory */
} workload_traits;

typedef workload_traits traits_lookup(const char *workload);
