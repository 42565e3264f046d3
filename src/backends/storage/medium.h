/* What lies behind a folder: the kind of file system, and whether it is really memory. */
#pragma once

#include "util/list.h"

#include <sys/types.h>

typedef struct {
    const char *name;
    uint32_t magic; /* as statfs() gives it */
    bool is_shared; /* other hosts may mount it too */
    bool is_memory;
    bool is_layered;    /* it keeps its files in another file system, which it does not name */
    bool has_own_cache; /* which neither mincore() nor /proc/self/io shows */
    bool skips_fsync;   /* of a file with no name, and it may accept O_DIRECT and ignore it */
} file_system_type;

/* For a number that is unknown it is "other", and shared unless it has a block device. */
file_system_type file_system_of(uint32_t magic, dev_t device);

typedef enum {
    MEDIUM_DISK,        /* or unknown */
    MEDIUM_CACHED_FILE, /* a loop device that reads its file through the page cache */
    MEDIUM_MEMORY,
} medium_kind;

/* The worst among drives with these kernel's names, and among those behind a folder. */
medium_kind medium_of(const char *sysfs, const string_list *drives);
medium_kind medium_of_folder(const char *path);
