#include "backends/storage/medium.h"

#include "backends/cpu/procfs.h"
#include "backends/linux/sysfs.h"

#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

static const file_system_type types[] = {
    {"ext4", 0xef53},
    {"xfs", 0x58465342},
    {"btrfs", 0x9123683e},
    {"f2fs", 0xf2f52010},
    {"bcachefs", 0xca451a4e},
    {"zfs", 0x2fc12fc1, .has_own_cache = true},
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

static medium_kind medium_of_loop(const char *folder)
{
    char *file = sysfs_text("%s/loop/backing_file", folder);
    struct statfs about;
    const bool in_memory =
        file && statfs(file, &about) == 0 && file_system_of((uint32_t)about.f_type, 0).is_memory;
    free(file);
    if (in_memory) {
        return MEDIUM_MEMORY;
    }
    return procfs_number("", "%s/loop/dio", folder) == 0 ? MEDIUM_CACHED_FILE : MEDIUM_DISK;
}

/* `folder` is a device's own, under /sys/devices. A partition's lies within its disk's. */
static medium_kind medium_of_one(char *folder)
{
    static const char software_devices[] = "/virtual/block/";
    char *name = strstr(folder, software_devices);
    if (!name) {
        return MEDIUM_DISK;
    }
    name += strlen(software_devices);
    *strchrnul(name, '/') = '\0';
    return strncmp(name, "ram", 3) == 0 || strncmp(name, "zram", 4) == 0 ? MEDIUM_MEMORY
                                                                         : medium_of_loop(folder);
}

medium_kind medium_of(const char *sysfs, dev_t device)
{
    enum { MOST_DEVICES = 1024 };
    string_list links = {0};
    *LIST_ADD(&links) = format_string("%s/dev/block/%u:%u", sysfs, major(device), minor(device));
    medium_kind worst = MEDIUM_DISK;
    for (size_t i = 0; i < links.count && i < MOST_DEVICES; i++) {
        char *folder = realpath(links.items[i], NULL);
        if (folder) {
            const medium_kind kind = medium_of_one(folder);
            worst = kind > worst ? kind : worst;
            string_list below = sysfs_glob("%s/slaves/*", folder);
            FOR_EACH (link, &below) {
                string_list_add(&links, *link);
            }
            string_list_free(&below);
        }
        free(folder);
    }
    string_list_free(&links);
    return worst;
}
