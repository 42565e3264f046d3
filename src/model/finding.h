/* Something that a check found. checks/finding_table.h lists every type of finding. */
#pragma once

#include "util/schema.h"

typedef enum {
    SEVERITY_UNKNOWN, /* a saved run has a name that this version does not know */
    SEVERITY_INFO,
    SEVERITY_WARN,
    SEVERITY_NO_VERDICT, /* it keeps the run from passing; see `blocks_pass` */
    SEVERITY_FAIL,
} finding_severity;

/* The name of SEVERITY_UNKNOWN is NULL. */
extern const char *const severity_names[];

/* `code`, `host`, `device` and `message` are never NULL; what a saved run lacks is "". */
typedef struct {
    const char *code;
    const char *host;
    const char *device;
    const char *part;    /* the name of one of the host's parts; NULL if it is about the run */
    const char *message; /* what is wrong, and the evidence */
    const char *action;  /* what to try; NULL if there is nothing to do */
    const char *cause;   /* the code of another finding on the part that explains it, or NULL */
    properties details;  /* the message's figures, where a workload gave them; otherwise unknown */
    const char *extra;
    finding_severity severity;
    bool blocks_pass; /* how SEVERITY_NO_VERDICT is saved, since its name is "warn" */
    bool fails;       /* it is a warning that --fail-on made a failure */
    bool ignored;     /* by --ignore: it changes no verdict */
} finding;

typedef LIST(finding) finding_list;
extern const schema finding_schema;
