/* The kernel's table of mounts. */
#pragma once

#include "util/list.h"

/* A line of mountinfo. It points into that text. */
typedef struct {
    const char *device; /* as in "259:2" */
    const char *point;
    const char *type;
    const char *source;
    const char *options; /* of the file system, which a read-only view of it does not change */
} mount_entry;

typedef LIST(mount_entry) mount_list;

/* Cuts up `text`, which may be NULL. The caller frees `items`. */
mount_list parse_mounts(char *text);

bool mount_has_option(const mount_entry *mount, const char *option);

/* What follows "NAME=" in its options, or NULL. The caller frees it. */
char *mount_option_value(const mount_entry *mount, const char *name);

/* Whether an inspection may list it: it is local, jobs use it, and no other mount hides it. */
bool is_inspected_mount(const mount_list *mounts, const mount_entry *mount);

/* The mount that an absolute path with no links in it leads to, or NULL. */
const mount_entry *mount_of_path(const mount_list *mounts, const char *path);
