/* Recording what the judge found. docs/findings.md lists every code. */
#pragma once

#include "model/run.h"

/* What a finding does to the verdict. */
typedef enum {
    EFFECT_NOTE,       /* severity "info" */
    EFFECT_WARN,       /* severity "warn" */
    EFFECT_NO_VERDICT, /* severity "warn", and the run cannot pass */
    EFFECT_FAIL,       /* severity "fail" */
} finding_effect;

/* A message says what, gives the evidence, and says what to try. */
__attribute__((format(printf, 5, 6))) void add_finding(run *whole, const char *device,
                                                       const char *code, finding_effect effect,
                                                       const char *format, ...);

/* The same, about one host of several. */
__attribute__((format(printf, 6, 7))) void add_host_finding(run *whole, const char *host,
                                                            const char *device, const char *code,
                                                            finding_effect effect,
                                                            const char *format, ...);

/* Adds a phrase to the run's "judged" or "measured_only", unless it is there. */
void add_scope(json_t *list, const char *phrase);

static inline void worsen(verdict *current, verdict other)
{
    *current = other > *current ? other : *current;
}
