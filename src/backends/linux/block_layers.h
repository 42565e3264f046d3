/* Follows a block device down to its drives: through partitions, device-mapper and md. */
#pragma once

#include "model/folder.h"
#include "util/groups.h"

/* It starts zeroed. */
typedef struct {
    name_set layers;      /* from the top down, such as "crypt", "lvm" and "raid0" */
    name_set drive_names; /* the kernel's, such as "nvme0n1" and "sda" */
    LIST(drive_info) drives;
    const char *syncing;   /* an array that is being rebuilt or checked, or NULL */
    bool has_costly_layer; /* it encrypts, copies on write or computes parity */
} block_layers;

/* Adds the device with that kernel's name, and all that it is built on. */
void add_block_device(block_layers *self, const char *sysfs, const char *name);
void block_layers_free(block_layers *self);

/* What the drives have read and written since they appeared. */
double bytes_moved_by_drives(const block_layers *self, const char *sysfs);
