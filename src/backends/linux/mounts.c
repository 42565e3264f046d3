#include "backends/linux/mounts.h"

#include "util/text.h"

#include <stdlib.h>

/* The kernel writes a space as \040. */
static char *unescape(char *text)
{
    char *to = text;
    for (const char *from = text; *from; to++) {
        if (*from == '\\' && strspn(from + 1, "01234567") >= 3) {
            *to = (char)((from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0'));
            from += 4;
        } else {
            *to = *from++;
        }
    }
    *to = '\0';
    return text;
}

mount_list parse_mounts(char *text)
{
    enum { DEVICE_FIELD = 2, POINT_FIELD = 4 };
    mount_list mounts = {0};
    while (text) {
        char *line = strsep(&text, "\n");
        char *rest = strstr(line, " - ");
        if (!rest) {
            continue;
        }
        *rest = '\0';
        rest += strlen(" - ");
        char *fields[POINT_FIELD + 1];
        for (size_t i = 0; i < COUNT_OF(fields); i++) {
            fields[i] = strsep(&line, " ");
        }
        const char *type = strsep(&rest, " ");
        char *source = strsep(&rest, " ");
        if (fields[POINT_FIELD] && rest) {
            *LIST_ADD(&mounts) = (mount_entry){fields[DEVICE_FIELD], unescape(fields[POINT_FIELD]),
                                               type, unescape(source), rest};
        }
    }
    return mounts;
}

static bool has_word(const char *list, const char *word)
{
    const size_t length = strlen(word);
    for (const char *at = list; *word && (at = strstr(at, word)); at++) {
        if ((at == list || at[-1] == ',') && (at[length] == ',' || !at[length])) {
            return true;
        }
    }
    return false;
}

bool mount_has_option(const mount_entry *mount, const char *option)
{
    return has_word(mount->options, option);
}

char *mount_option_value(const mount_entry *mount, const char *name)
{
    char *padded = format_string(",%s", mount->options);
    char *key = format_string(",%s=", name);
    const char *at = strstr(padded, key);
    at = at ? at + strlen(key) : NULL;
    char *value = at ? unescape(format_string("%.*s", (int)strcspn(at, ","), at)) : NULL;
    free(key);
    free(padded);
    return value;
}

/* /boot is small by design, and the rest hold containers' layers and volumes. */
static bool is_for_jobs(const mount_entry *mount)
{
    static const char *const others[] = {"/boot/",
                                         "/snap/",
                                         "/var/snap/",
                                         "/run/containerd/",
                                         "/var/lib/docker/",
                                         "/var/lib/containerd/",
                                         "/var/lib/kubelet/",
                                         "/var/lib/containers/"};
    return has_word("ext2,ext3,ext4,xfs,btrfs,f2fs,zfs,bcachefs", mount->type) &&
           !text_is(mount->point, "/boot") &&
           !text_starts_with_any(mount->point, others, COUNT_OF(others));
}

static bool holds(const char *folder, const char *path)
{
    const size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || !path[length]);
}

/* A later mount on the same folder, or on one above it, is what its path leads to. The table may
 * list the root after what is mounted in it. */
static bool is_covered(const mount_list *mounts, const mount_entry *mount)
{
    for (const mount_entry *later = mount + 1; later < mounts->items + mounts->count; later++) {
        if (holds(later->point, mount->point)) {
            return true;
        }
    }
    return false;
}

bool is_inspected_mount(const mount_list *mounts, const mount_entry *mount)
{
    return is_for_jobs(mount) && !is_covered(mounts, mount);
}

const mount_entry *mount_of_path(const mount_list *mounts, const char *path)
{
    const mount_entry *found = NULL;
    FOR_EACH (mount, mounts) {
        if ((text_is(mount->point, "/") || holds(mount->point, path)) &&
            (!found || strlen(mount->point) > strlen(found->point)) && !is_covered(mounts, mount)) {
            found = mount;
        }
    }
    return found;
}
