/* The verdict on one part of a machine, as a run saves it. */
#pragma once

#include "model/finding.h"
#include "model/result.h"

typedef struct {
    const char *host;
    const char *kind; /* "host", "cpu", "memory", "gpu", "link", "port" or "disk" */
    const char
        *name; /* unique on its host, such as "cpu", "memory" or "cuda:3"; a host's own name */

    /* Each is NULL where it is unknown. */
    const char *id; /* a GPU's PCI address */
    const char *model;
    const char *serial;

    /* Of "answers", "compute", "memory", "links", "storage" and "health". */
    string_list judged;
    string_list inspected; /* those that were judged from its facts, with no load */
    string_list unjudged;  /* those that a pass needs, and the run lacks */
    string_list failed;    /* those in which it failed */

    string_list findings; /* their codes */
    const char *extra;
    verdict verdict;
} part_verdict;

typedef LIST(part_verdict) part_verdict_list;
extern const schema part_verdict_schema;

#define CPU_PART "cpu"
#define MEMORY_PART "memory"

/* All the links that a collective uses, where no single one is to blame. */
#define INTERCONNECT_PART "interconnect"

/* The name of the part that a result counts for, on the result's host. The caller frees it. */
char *part_name_of(const result *measured);

/* What a finding does to its part, after --fail-on and --ignore: VERDICT_NONE for nothing. */
verdict finding_verdict(const finding *found);
