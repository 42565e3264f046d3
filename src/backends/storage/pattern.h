/* The data of test files. No compressor shrinks it, no two sectors are alike, and each sector holds
 * its own label, so that data in the wrong place tells where it belongs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Every address, position and size below is a multiple of this. */
enum { SECTOR_BYTES = 4096 };

typedef struct {
    uint64_t stamp;    /* random, and new for each set of files */
    uint64_t position; /* in bytes, within the set */
} sector_label;

/* `first` is the label of the first sector. */
void pattern_fill(void *data, size_t size_bytes, sector_label first);
bool pattern_matches(const void *data, size_t size_bytes, sector_label first);

typedef enum {
    DAMAGE_CHANGED,
    DAMAGE_ZEROS,     /* from the first wrong byte to the end of its sector */
    DAMAGE_MISPLACED, /* an intact sector of the same set */
    DAMAGE_STALE,     /* an intact sector of another set */
} damage_kind;

typedef struct {
    damage_kind kind; /* of the first wrong sector */
    size_t first_byte;
    size_t wrong_bytes, wrong_bits;
    uint64_t expected, found; /* eight bytes around the first, in the file's order */
    uint64_t true_position;   /* of a misplaced sector */
} pattern_damage;

/* For data that does not match. */
pattern_damage pattern_diagnose(const void *data, size_t size_bytes, sector_label first);
