#include "model/folder.h"

#include "util/text.h"

#define DISK_PREFIX UNKNOWN_DISK ":"

const folder_info *find_folder(const folder_list *all, const char *path)
{
    for (size_t i = 0; all && i < all->count; i++) {
        if (text_is(all->items[i].path, path)) {
            return &all->items[i];
        }
    }
    return NULL;
}

char *disk_device(const char *disk)
{
    return format_string(DISK_PREFIX "%s", disk);
}

/* A folder named "cpu" must not be taken for that part. */
char *disk_device_of_path(const char *path)
{
    return format_string(DISK_PREFIX "%s%s", *path == '/' || *path == '.' ? "" : "./", path);
}

const char *disk_of_device(const char *device)
{
    const size_t length = strlen(DISK_PREFIX);
    return device && strncmp(device, DISK_PREFIX, length) == 0 ? device + length : NULL;
}

bool is_client_share(const result *each)
{
    return result_on_disk(each) && property_has(&each->params, CLIENTS_PARAM) &&
           !is_client_total(each);
}

bool is_client_total(const result *each)
{
    return result_on_disk(each) && property_has(&each->params, TOTAL_PARAM);
}

/* A write ends with an fsync, so it reaches the storage either way. But ZFS skips the fsync of a
 * file with no name. */
bool came_from_page_cache(const result *each)
{
    return text_is(metric_string(each, METRIC_PAGE_CACHE), "used") &&
           (!property_is(&each->params, "op", "write") ||
            text_is(metric_string(each, METRIC_FILE_SYSTEM), "zfs"));
}

number_list values_alone(const result *client)
{
    rounds_alone found;
    property_decode(&client->metrics, metric_name(METRIC_ALONE), &rounds_alone_schema, &found);
    return found.values;
}
