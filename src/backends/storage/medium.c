#include "backends/storage/medium.h"

#include "backends/cpu/procfs.h"
#include "backends/linux/folder_disk.h"
#include "backends/linux/sysfs.h"
#include "backends/linux/system_root.h"
#include "util/text.h"

#include <stdlib.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

static const file_system_type types[] = {
    {"ext4", 0xef53},
    {"xfs", 0x58465342},
    {"btrfs", 0x9123683e},
    {"f2fs", 0xf2f52010},
    {"bcachefs", 0xca451a4e},
    {"zfs", 0x2fc12fc1, .has_own_cache = true, .skips_fsync = true},
    {"overlay", 0x794c7630, .is_layered = true},
    {"tmpfs", 0x01021994, .is_memory = true},
    {"ramfs", 0x858458f6, .is_memory = true},
    {"hugetlbfs", 0x958458f6, .is_memory = true},
    {"nfs", 0x6969, .is_shared = true},
    {"lustre", 0x0bd00bd0, .is_shared = true},
    {"gpfs", 0x47504653, .is_shared = true, .has_own_cache = true},
    {"beegfs", 0x19830326, .is_shared = true, .has_own_cache = true},
    {"ceph", 0x00c36400, .is_shared = true},
    {"smb", 0xff534d42, .is_shared = true},
    {"smb", 0xfe534d42, .is_shared = true},
    {"panfs", 0xaad7aaea, .is_shared = true},
    {"gfs2", 0x01161970, .is_shared = true},
    {"ocfs2", 0x7461636f, .is_shared = true},
    {"9p", 0x01021997, .is_shared = true},
    {"fuse", 0x65735546, .is_shared = true, .has_own_cache = true},
};

file_system_type file_system_of(uint32_t magic, dev_t device)
{
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (types[i].magic == magic) {
            return types[i];
        }
    }
    return (file_system_type){"other", magic, .is_shared = major(device) == 0};
}

static medium_kind medium_of_drive(const char *sysfs, const char *name)
{
    static const char *const ram_disks[] = {"ram", "zram"};
    char *file = sysfs_text("%s/class/block/%s/loop/backing_file", sysfs, name);
    struct statfs about;
    const bool is_file_in_memory =
        file && statfs(file, &about) == 0 && file_system_of((uint32_t)about.f_type, 0).is_memory;
    free(file);
    if (is_file_in_memory || text_starts_with_any(name, ram_disks, COUNT_OF(ram_disks))) {
        return MEDIUM_MEMORY;
    }
    const double is_direct = procfs_number("", "%s/class/block/%s/loop/dio", sysfs, name);
    return is_direct == 0 ? MEDIUM_CACHED_FILE : MEDIUM_DISK;
}

medium_kind medium_of(const char *sysfs, const string_list *drives)
{
    medium_kind worst = MEDIUM_DISK;
    FOR_EACH (name, drives) {
        const medium_kind kind = medium_of_drive(sysfs, *name);
        worst = kind > worst ? kind : worst;
    }
    return worst;
}

medium_kind medium_of_folder(const char *path)
{
    char *sysfs = sysfs_folder();
    block_layers found = layers_of_folder(path);
    const medium_kind kind = medium_of(sysfs, &found.drive_names.names);
    block_layers_free(&found);
    free(sysfs);
    return kind;
}
