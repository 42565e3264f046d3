/* Reads the space and the state of each local file system. No other kind is touched, since a call
 * to a network or FUSE file system may never return. */
#include "backends/cpu/procfs.h"
#include "backends/linux/disks.h"
#include "backends/linux/mounts.h"
#include "backends/linux/sysfs.h"
#include "backends/linux/system_root.h"
#include "model/facts.h"
#include "util/file.h"
#include "util/groups.h"
#include "util/text.h"

#include <sys/stat.h>
#include <sys/statvfs.h>

#include <errno.h>
#include <stdlib.h>

static void read_space(properties *facts, const char *path)
{
    struct statvfs space;
    if (statvfs(path, &space) != 0) {
        return;
    }
    const double block_bytes = (double)space.f_frsize;
    const double used = (double)space.f_blocks - (double)space.f_bfree;
    set_fact_number(facts, FACT_SIZE_BYTES, (used + (double)space.f_bavail) * block_bytes);
    set_fact_number(facts, FACT_FREE_BYTES, (double)space.f_bavail * block_bytes);
}

/* ext4 has options for that from Linux 6.15 on. Before, it only counts the error, and may still be
 * listed as writable, so that its state is unknown until it is repaired. */
static void read_state(properties *facts, const mount_entry *mount, const char *sysfs)
{
    const bool had_errors = procfs_number("", "%s/fs/ext4/%s/errors_count", sysfs,
                                          fact_text(facts, FACT_KERNEL_NAME)) > 0;
    const bool is_writable = mount_has_option(mount, "rw");
    if (mount_has_option(mount, "emergency_ro") || mount_has_option(mount, "shutdown") ||
        (had_errors && !is_writable && mount_has_option(mount, "errors=remount-ro"))) {
        set_fact_flag(facts, FACT_IS_STOPPED, true);
    } else if (is_writable && !had_errors) {
        set_fact_flag(facts, FACT_IS_STOPPED, false);
    }
}

/* Returns false for a mount of a single file, as a container has, or one that is out of reach. */
static bool read_file_system(snapshot *into, const mount_entry *mount, const char *root,
                             const char *sysfs)
{
    char *path = format_string("%s%s", root, mount->point);
    struct stat status;
    const int cause = stat(path, &status) == 0 ? 0 : errno;
    /* XFS answers so once it is shut down. */
    const bool is_shut_down = cause == EIO;
    const bool is_reached = is_shut_down || (cause == 0 && S_ISDIR(status.st_mode));
    if (is_reached) {
        char *device = sysfs_link_name("%s/dev/block/%s", sysfs, mount->device);
        properties *facts = &snapshot_part(into, PART_DISK, mount->point)->facts;
        set_fact_text(facts, FACT_FILE_SYSTEM, mount->type);
        set_fact_text(facts, FACT_KERNEL_NAME, device ? device : basename(mount->source));
        if (is_shut_down) {
            set_fact_flag(facts, FACT_IS_STOPPED, true);
        } else {
            read_state(facts, mount, sysfs);
        }
        if (!fact_is_true(facts, FACT_IS_STOPPED) && mount_has_option(mount, "rw")) {
            read_space(facts, path);
        }
        free(device);
    } else if (cause == EACCES) {
        snapshot_add_unread(into, "some file systems", "their folders are closed to this user");
    }
    free(path);
    return is_reached;
}

static void read_file_systems(const source_request *request, snapshot *into)
{
    char *root = system_root();
    char *sysfs = sysfs_folder();
    char *text = file_read_system("%s/proc/self/mountinfo", root);
    if (!text && errno != ENOENT) {
        snapshot_add_unread(into, "the file systems", "the table of mounts cannot be read");
    }
    const mount_list mounts = parse_mounts(text);
    name_set devices = {0};
    FOR_EACH (mount, &mounts) {
        if (!name_set_has(&devices, mount->device) && is_inspected_mount(&mounts, mount) &&
            read_file_system(into, mount, root, sysfs)) {
            name_set_add(&devices, mount->device);
            request->publish(request, into);
        }
    }
    name_set_free(&devices);
    free(mounts.items);
    free(text);
    free(sysfs);
    free(root);
}

const fact_source file_system_source = {
    .name = "mounts", .title = "the file systems", .read = read_file_systems};
