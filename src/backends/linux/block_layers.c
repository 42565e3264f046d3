#include "backends/linux/block_layers.h"

#include "backends/cpu/procfs.h"
#include "backends/linux/sysfs.h"
#include "util/file.h"
#include "util/text.h"

#include <libgen.h>
#include <stdlib.h>

/* The kernel counts in these, whatever a drive's own sectors. */
enum { SECTOR_BYTES = 512 };

static const char *last_name(const char *path)
{
    return strrchr(path, '/') + 1;
}

/* With multipath, a namespace belongs to a subsystem, which links to each of its controllers. */
static void describe_controllers(drive_info *drive, const char *folder)
{
    string_list files = sysfs_glob("%s/device/nvme*/transport", folder);
    if (files.count == 0) {
        string_list_free(&files);
        files = sysfs_glob("%s/device/transport", folder);
    }
    FOR_EACH (file, &files) {
        char *transport = sysfs_text("%s", *file);
        char *path = copy_string(*file);
        char *controller = realpath(dirname(path), NULL);
        drive->is_remote = drive->is_remote || !text_is(transport, "pcie");
        if (files.count == 1 && controller) {
            drive->controller = copy_string(last_name(controller));
            drive->pci = drive->is_remote ? NULL : sysfs_pci_address("%s/device", controller);
        }
        free(controller);
        free(path);
        free(transport);
    }
    string_list_free(&files);
}

/* iSCSI's disks are in a session, and Fibre Channel's behind a remote port. */
static bool is_on_network(const char *folder)
{
    static const char *const volumes[] = {"rbd", "nbd", "drbd"};
    return text_starts_with_any(last_name(folder), volumes, COUNT_OF(volumes)) ||
           strstr(folder, "/session") || strstr(folder, "/rport-");
}

static void add_drive(block_layers *self, const char *folder)
{
    drive_info *drive = SCHEMA_ADD(drive_info, &self->drives);
    name_set_add(&self->drive_names, last_name(folder));
    drive->model = sysfs_text("%s/device/model", folder);
    drive->size_bytes = SECTOR_BYTES * procfs_number("", "%s/size", folder);
    drive->is_remote = is_on_network(folder);
    drive->is_rotating = procfs_number("", "%s/queue/rotational", folder) == 1;
    describe_controllers(drive, folder);
}

static void add_array(block_layers *self, const char *folder, const char *level)
{
    static const char *const plain[] = {"raid0", "raid1", "linear"}; /* raid10 too */
    char *action = sysfs_text("%s/md/sync_action", folder);
    name_set_add(&self->layers, level);
    self->has_costly_layer |= !text_starts_with_any(level, plain, COUNT_OF(plain));
    if (action && !text_is(action, "idle") && !text_is(action, "frozen")) {
        replace_string(&self->syncing, last_name(folder));
    }
    free(action);
}

/* LVM builds its thin, cached and RAID volumes of others. */
static void add_mapped(block_layers *self, const char *uuid, bool is_under_lvm)
{
    static const struct {
        const char *prefix, *name;
    } targets[] = {{"LVM-", "lvm"}, {"CRYPT-", "crypt"}, {"mpath-", "multipath"}, {"", "mapper"}};
    size_t kind = 0;
    while (!text_starts_with_any(uuid, &targets[kind].prefix, 1)) {
        kind++;
    }
    name_set_add(&self->layers, targets[kind].name);
    self->has_costly_layer |= kind > 0 || is_under_lvm;
}

typedef struct {
    char *name;
    bool is_under_lvm;
} waiting_device;

typedef LIST(waiting_device) waiting_list;

static void visit(block_layers *self, const char *folder, bool is_under_lvm, waiting_list *waiting)
{
    string_list below = sysfs_glob("%s/slaves/*", folder);
    char *level = sysfs_text("%s/md/level", folder);
    char *uuid = sysfs_text("%s/dm/uuid", folder);
    if (below.count == 0) {
        add_drive(self, folder);
    } else if (level) {
        add_array(self, folder, level);
    } else {
        add_mapped(self, or_empty(uuid), is_under_lvm);
    }
    FOR_EACH (each, &below) {
        *LIST_ADD(waiting) = (waiting_device){copy_string(last_name(*each)),
                                              strncmp(or_empty(uuid), "LVM-", 4) == 0};
    }
    free(uuid);
    free(level);
    string_list_free(&below);
}

void add_block_device(block_layers *self, const char *sysfs, const char *name)
{
    waiting_list waiting = {0};
    name_set seen = {0};
    *LIST_ADD(&waiting) = (waiting_device){copy_string(name)};
    for (size_t next = 0; next < waiting.count; next++) {
        char *link = format_string("%s/class/block/%s", sysfs, waiting.items[next].name);
        char *real = realpath(link, NULL);
        const char *folder = real && exists_in(real, "partition") ? dirname(real) : real;
        if (folder && !name_set_has(&seen, folder) &&
            !name_set_has(&self->drive_names, last_name(folder))) {
            name_set_add(&seen, folder);
            visit(self, folder, waiting.items[next].is_under_lvm, &waiting);
        }
        free(real);
        free(link);
        free(waiting.items[next].name);
    }
    name_set_free(&seen);
    free(waiting.items);
}

void block_layers_free(block_layers *self)
{
    name_set_free(&self->layers);
    name_set_free(&self->drive_names);
    SCHEMA_FREE_LIST(drive_info, &self->drives);
    free((void *)self->syncing);
}

double bytes_moved_by_drives(const block_layers *self, const char *sysfs)
{
    enum { SECTORS_READ = 2, SECTORS_WRITTEN = 6 };
    double sectors = 0;
    FOR_EACH (name, &self->drive_names.names) {
        char *text = sysfs_text("%s/class/block/%s/stat", sysfs, *name);
        char *rest = text;
        for (int place = 0; rest && place <= SECTORS_WRITTEN; place++) {
            const double count = (double)strtoull(rest, &rest, 10);
            sectors += place == SECTORS_READ || place == SECTORS_WRITTEN ? count : 0;
        }
        free(text);
    }
    return SECTOR_BYTES * sectors;
}
