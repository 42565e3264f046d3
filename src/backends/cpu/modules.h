/* The memory modules that the firmware lists. */
#pragma once

#include <stddef.h>

/* All zero where they cannot be read. */
typedef struct {
    size_t count;
    double width_bits;    /* of data, all modules together */
    double megatransfers; /* a second, as configured; the slowest module's */
} memory_modules;

/* From udev's database, which anyone may read, or else from the SMBIOS tables, which need root.
 * `root` is "" or a folder that replaces "/". */
memory_modules read_memory_modules(const char *root);
