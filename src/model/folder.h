/* A folder whose storage is to be tested, and the results of such a test. */
#pragma once

#include "model/result.h"

/* A block device that is built on no other. Each text is NULL where it is unknown. */
typedef struct {
    const char *model;
    const char *controller; /* an NVMe drive's name as a part, where it has only one */
    const char *pci;        /* that controller's address, where it is on this host's bus */
    double size_bytes;
    bool is_remote; /* it is reached over a network */
    bool is_rotating;
} drive_info;

typedef struct {
    const char *path;    /* as the user gave it */
    const char *problem; /* why it cannot be tested, or NULL */
    const char *device;  /* as from disk_device() */
    const char *inode;   /* its number, which a file server and its clients agree on; or NULL */
    const char *layers;  /* from the file system down, as in "xfs on lvm on raid0"; or NULL */
    /* Why its rates may say little about its drives, such as other work on them; or NULL. */
    const char *held_back;
    LIST(drive_info) drives;
    bool is_refused; /* its problem is bad input, and not a failure to answer */
    bool is_shared;  /* other hosts may mount it too */
    bool is_plain;   /* no layer encrypts, copies on write, computes parity or caches all I/O */
} folder_info;

typedef LIST(folder_info) folder_list;

/* The rounds of a client of a shared file system while the other clients were idle. */
typedef struct {
    number_list values;
} rounds_alone;

extern const schema drive_info_schema, folder_info_schema, rounds_alone_schema;

/* `all` may be NULL. Returns NULL where it lacks the path. */
const folder_info *find_folder(const folder_list *all, const char *path);

/* In the description of drives among which is a hard disk. */
#define ROTATING_DRIVES "rotating, "

/* The device of a case whose folder was not looked at. */
#define UNKNOWN_DISK "disk"

/* The device of the results that count for a disk: "disk:nvme0" or "disk:/data". A folder that
 * leads to no known disk stands for itself. The caller frees both. */
char *disk_device(const char *disk);
char *disk_device_of_path(const char *path);

/* The other way round; NULL for any other device. */
const char *disk_of_device(const char *device);

static inline bool result_on_disk(const result *each)
{
    return each->traits.measures_storage;
}

/* Several hosts load a folder at once. Their cases have the first parameter, and the case of their
 * total also has the second. */
#define CLIENTS_PARAM "clients"
#define TOTAL_PARAM "figure"

bool is_client_share(const result *each);
bool is_client_total(const result *each);

/* Whether its reads came from memory, so that its figure says nothing about the storage. */
bool came_from_page_cache(const result *each);

/* The caller frees `items`. */
number_list values_alone(const result *client);
