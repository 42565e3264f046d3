#include "backends/linux/accelerators.h"

#include "util/alloc.h"
#include "util/file.h"
#include "util/json.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CLASS_VGA = 0x0300, CLASS_3D = 0x0302, CLASS_DISPLAY = 0x0380, CLASS_ACCELERATOR = 0x1200 };

/* VGA controllers other than NVIDIA's are left out: most are integrated, or a server's console. */
static const struct {
    long vendor;
    long class;
    const char *name;
} known[] = {
    {0x10de, CLASS_VGA, "NVIDIA"},    {0x10de, CLASS_3D, "NVIDIA"},
    {0x1002, CLASS_DISPLAY, "AMD"},   {0x1002, CLASS_ACCELERATOR, "AMD"},
    {0x8086, CLASS_DISPLAY, "Intel"},
};

static long read_code(const char *folder, const char *address, const char *name)
{
    char *text = file_read_system("%s/%s/%s", folder, address, name);
    const long code = text ? strtol(text, NULL, 16) : 0;
    free(text);
    return code;
}

static json_t *read_driver(const char *folder, const char *address)
{
    char *link = format_string("%s/%s/driver", folder, address);
    char target[256] = "";
    const bool bound = readlink(link, target, sizeof target - 1) > 0;
    free(link);
    return json_text(bound ? basename(target) : NULL);
}

json_t *find_accelerators(const char *root)
{
    json_t *found = json_array();
    char *folder = format_string("%s/sys/bus/pci/devices", root);
    struct dirent **entries = NULL;
    const int count = scandir(folder, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        const char *address = entries[i]->d_name;
        const long vendor = read_code(folder, address, "vendor");
        /* Intel's integrated graphics, which some firmware gives the class of a card. */
        const bool integrated = vendor == 0x8086 && strcmp(address, "0000:00:02.0") == 0;
        for (size_t j = 0; !integrated && j < COUNT_OF(known); j++) {
            if (known[j].vendor == vendor &&
                known[j].class == read_code(folder, address, "class") >> 8) {
                json_array_append_new(found, json_pack("{ss sI so so}", "vendor", known[j].name,
                                                       "vendor_id", (json_int_t)vendor, "address",
                                                       json_text(address), "driver",
                                                       read_driver(folder, address)));
            }
        }
        free(entries[i]);
    }
    free((void *)entries);
    free(folder);
    return found;
}
