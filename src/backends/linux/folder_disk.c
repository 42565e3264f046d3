#include "backends/linux/folder_disk.h"

#include "backends/cpu/cgroup.h"
#include "backends/linux/block_layers.h"
#include "backends/linux/mounts.h"
#include "backends/linux/sysfs.h"
#include "backends/linux/system_root.h"
#include "util/file.h"
#include "util/text.h"

#include <libgen.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>

/* Logs and journals move less than this. */
static const double busy_bytes_per_second = 50e6;
enum { WATCH_MILLISECONDS = 100 };

typedef struct {
    char *root; /* with no links in it */
    char *sysfs;
    char *mount_table;
    mount_list mounts;
} host_view;

static host_view open_view(void)
{
    char *root = system_root();
    char *text = file_read_system("%s/proc/self/mountinfo", root);
    char *real_root = *root ? realpath(root, NULL) : NULL;
    if (real_root) {
        free(root);
        root = real_root;
    }
    return (host_view){root, sysfs_folder(), text, parse_mounts(text)};
}

static void close_view(const host_view *host)
{
    free(host->mounts.items);
    free(host->mount_table);
    free(host->sysfs);
    free(host->root);
}

static const mount_entry *mount_at(const host_view *host, const char *path)
{
    char *real = realpath(path, NULL);
    const size_t length = strlen(host->root);
    const char *inside = real && strncmp(real, host->root, length) == 0 ? real + length : real;
    const mount_entry *found = inside ? mount_of_path(&host->mounts, inside) : NULL;
    free(real);
    return found;
}

/* An overlay writes to its upper folder, which a container usually cannot reach. */
static const mount_entry *mount_written_to(const host_view *host, const mount_entry *mount)
{
    char *upper = text_is(mount->type, "overlay") ? mount_option_value(mount, "upperdir") : NULL;
    char *path = upper && *upper == '/' ? format_string("%s%s", host->root, upper) : NULL;
    const mount_entry *below = path ? mount_at(host, path) : NULL;
    free(path);
    free(upper);
    return below ? below : mount;
}

/* An inspection lists a file system once, however many folders it is bound to. */
static const char *listed_point(const host_view *host, const mount_entry *mount)
{
    FOR_EACH (each, &host->mounts) {
        if (!text_is(each->device, mount->device) || !is_inspected_mount(&host->mounts, each)) {
            continue;
        }
        char *path = format_string("%s%s", host->root, each->point);
        struct stat status;
        const bool is_folder = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
        free(path);
        if (is_folder) {
            return each->point;
        }
    }
    return mount->point;
}

/* btrfs has a device number of its own, and its mount names only one of its members. */
static void add_btrfs_members(block_layers *found, const host_view *host, const char *source)
{
    char *path = format_string("%s%s", host->root, source);
    char *real = realpath(path, NULL);
    string_list own =
        sysfs_glob("%s/fs/btrfs/*/devices/%s", host->sysfs, strrchr(real ? real : path, '/') + 1);
    char *folder = own.count > 0 ? copy_string(own.items[0]) : NULL;
    string_list members = folder ? sysfs_glob("%s/*", dirname(folder)) : (string_list){0};
    FOR_EACH (member, &members) {
        add_block_device(found, host->sysfs, strrchr(*member, '/') + 1);
    }
    string_list_free(&members);
    free(folder);
    string_list_free(&own);
    free(real);
    free(path);
}

static block_layers layers_under(const host_view *host, const mount_entry *mount)
{
    block_layers found = {0};
    name_set_add(&found.layers, mount->type);
    char *name = sysfs_link_name("%s/dev/block/%s", host->sysfs, mount->device);
    if (name) {
        add_block_device(&found, host->sysfs, name);
    } else if (text_is(mount->type, "btrfs") && *mount->source == '/') {
        add_btrfs_members(&found, host, mount->source);
    }
    free(name);
    return found;
}

/* The lesser of two looks, so that one flush of a journal does not count. */
static double other_rate(const host_view *host, const block_layers *found)
{
    double rate = 0;
    for (int look = 0; look < 2 && (look == 0 || rate >= busy_bytes_per_second); look++) {
        const double before = bytes_moved_by_drives(found, host->sysfs);
        poll(NULL, 0, WATCH_MILLISECONDS);
        rate = (bytes_moved_by_drives(found, host->sysfs) - before) * 1000 / WATCH_MILLISECONDS;
    }
    return rate;
}

static char *why_held_back(const host_view *host, const block_layers *found)
{
    if (found->drives.count == 0) {
        return NULL;
    }
    if (found->syncing) {
        return format_string("%s is being rebuilt or checked", found->syncing);
    }
    if (cgroup_limits_io(host->root)) {
        return copy_string("truepeak's cgroup has a limit on I/O");
    }
    const double rate = other_rate(host, found);
    return rate >= busy_bytes_per_second
               ? format_string("other work moved %.0f MB/s on its drives", rate / 1e6)
               : NULL;
}

/* The part is the drive where that is one NVMe drive, and otherwise the file system. */
static void describe_local(folder_info *folder, const host_view *host, const mount_entry *mount)
{
    static const char *const plain[] = {"ext4", "xfs"};
    block_layers found = layers_under(host, mount);
    const char *drive = found.drives.count == 1 ? found.drives.items[0].controller : NULL;
    folder->device = disk_device(drive ? drive : listed_point(host, mount));
    folder->layers = string_list_join(&found.layers.names, " on ");
    folder->held_back = why_held_back(host, &found);
    folder->is_plain =
        !found.has_costly_layer && text_starts_with_any(mount->type, plain, COUNT_OF(plain));
    SCHEMA_COPY_LIST(drive_info, &folder->drives, &found.drives);
    block_layers_free(&found);
}

block_layers layers_of_folder(const char *path)
{
    const host_view host = open_view();
    const mount_entry *mount = mount_at(&host, path);
    const block_layers found =
        mount ? layers_under(&host, mount_written_to(&host, mount)) : (block_layers){0};
    close_view(&host);
    return found;
}

void find_disk_of_folder(folder_info *folder)
{
    const host_view host = open_view();
    const mount_entry *mount = mount_at(&host, folder->path);
    if (!mount) {
        folder->device = disk_device_of_path(folder->path);
    } else if (folder->is_shared) {
        folder->device = disk_device(mount->point);
        folder->layers = copy_string(mount->type);
    } else {
        describe_local(folder, &host, mount_written_to(&host, mount));
    }
    close_view(&host);
}
