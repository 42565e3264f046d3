#include "backends/cpu/modules.h"

#include "util/alloc.h"
#include "util/file.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_SLOTS = 512, UNKNOWN = 0xffff };

/* An empty slot has no size. Flash chips are listed too, and are narrower than any module. */
static void add_module(memory_modules *all, double size, double width_bits, double megatransfers)
{
    if (size > 0 && width_bits >= 16 && width_bits < UNKNOWN && megatransfers > 0 &&
        megatransfers < UNKNOWN) {
        all->megatransfers = all->count ? fmin(all->megatransfers, megatransfers) : megatransfers;
        all->width_bits += width_bits;
        all->count++;
    }
}

static double property(const char *database, int slot, const char *name)
{
    char key[64];
    snprintf(key, sizeof key, "E:MEMORY_DEVICE_%d_%s=", slot, name);
    return system_number(database, key);
}

static memory_modules from_udev(const char *root)
{
    memory_modules all = {0};
    char *database = file_read_system("%s/run/udev/data/+dmi:id", root);
    for (int slot = 0; database && slot < MOST_SLOTS; slot++) {
        const double size = property(database, slot, "SIZE");
        if (size > 0) {
            add_module(&all, size, property(database, slot, "DATA_WIDTH"),
                       property(database, slot, "CONFIGURED_SPEED_MTS"));
        }
    }
    free(database);
    return all;
}

static double word_at(const unsigned char *bytes)
{
    return bytes[0] | bytes[1] << 8;
}

/* SMBIOS has a structure of type 17 for each slot. */
static memory_modules from_smbios(const char *root)
{
    enum { LENGTH = 0x01, DATA_WIDTH = 0x0a, SIZE = 0x0c, CONFIGURED_SPEED = 0x20, END = 0x22 };
    memory_modules all = {0};
    for (int slot = 0; slot < MOST_SLOTS; slot++) {
        char *path = format_string("%s/sys/firmware/dmi/entries/17-%d/raw", root, slot);
        FILE *file = fopen(path, "rbe");
        free(path);
        if (!file) {
            break;
        }
        unsigned char raw[END];
        if (fread(raw, 1, END, file) == END && raw[LENGTH] >= END) {
            add_module(&all, word_at(raw + SIZE), word_at(raw + DATA_WIDTH),
                       word_at(raw + CONFIGURED_SPEED));
        }
        fclose(file);
    }
    return all;
}

memory_modules read_memory_modules(const char *root)
{
    const memory_modules listed = from_udev(root);
    return listed.count > 0 ? listed : from_smbios(root);
}
