/* What each type of finding is about: which aspect, and of which part. */
#pragma once

#include "checks/finding_table.h"

/* What can be judged of a part. */
enum {
    ASPECT_ANSWERS = 1 << 0,
    ASPECT_COMPUTE = 1 << 1,
    ASPECT_MEMORY = 1 << 2,
    ASPECT_LINKS = 1 << 3,
    ASPECT_STORAGE = 1 << 4,
    ASPECT_HEALTH = 1 << 5,
    SPEED_ASPECTS = ASPECT_COMPUTE | ASPECT_MEMORY | ASPECT_LINKS | ASPECT_STORAGE,
};

/* The caller frees the list. */
string_list name_aspects(unsigned aspects);

/* Which part has a finding that names only a device. */
typedef enum {
    HOME_DEVICE,
    HOME_RESULT,  /* the device, unless only its memory or its collectives failed */
    HOME_NODE,    /* the device, unless only its memory failed */
    HOME_RUN,     /* none: it is about the run as a whole */
    HOME_HOST,    /* the host, unless it names a GPU */
    HOME_MEMORY,  /* the host's memory */
    HOME_NETWORK, /* the interconnect */
} finding_home;

/* FINDING_TYPES for a code that this version does not know. */
finding_id finding_type_of(const char *code);

/* The aspects that a finding of this type can be about. */
unsigned aspects_of_type(finding_id type);
finding_home home_of_type(finding_id type);

/* The other way round. */
unsigned aspects_named(const string_list *names);
