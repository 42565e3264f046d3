/* A sector is one fixed random sector, with each word XORed by a hash of the label. That costs no
 * more than a copy, and leaves a compressor no repeated bytes to find. */
#include "backends/storage/pattern.h"

#include "util/random.h"

#include <endian.h>
#include <pthread.h>
#include <string.h>

/* Every x86-64 and aarch64 CPU has vectors of this size, and they outrun memory. */
typedef uint64_t word_pair __attribute__((vector_size(16), may_alias));

enum {
    SECTOR_PAIRS = SECTOR_BYTES / sizeof(word_pair),
    LINE_PAIRS = 64 / sizeof(word_pair),
};

/* It is written once, and is the same in every process. */
static word_pair base[SECTOR_PAIRS];

static void make_base(void)
{
    random_source source = {0};
    random_bytes(&source, (uint8_t *)base, sizeof base);
}

static void need_base(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_base);
}

static word_pair key_of(sector_label label)
{
    const uint64_t key = random_stream(label.stamp, label.position).state;
    return (word_pair){key, key};
}

/* The first pair also holds the label. */
static word_pair first_pair(sector_label label, word_pair key)
{
    return base[0] ^ key ^ (word_pair) { label.stamp, label.position };
}

static void fill_sector(word_pair *sector, sector_label label)
{
    const word_pair key = key_of(label);
#pragma GCC unroll 8
    for (size_t i = 0; i < SECTOR_PAIRS; i++) {
        sector[i] = base[i] ^ key;
    }
    sector[0] = first_pair(label, key);
}

/* It prefetches the sector `next`, since a CPU's own prefetching may stop at each 4 KiB. */
static bool sector_matches(const word_pair *sector, sector_label label, const word_pair *next)
{
    const word_pair key = key_of(label);
    word_pair even = sector[0] ^ first_pair(label, key);
    word_pair odd = sector[1] ^ base[1] ^ key;
#pragma GCC unroll 16
    for (size_t i = 2; i < SECTOR_PAIRS; i += 2) {
        if (i % LINE_PAIRS == 2) {
            __builtin_prefetch(next + i);
        }
        even |= sector[i] ^ base[i] ^ key;
        odd |= sector[i + 1] ^ base[i + 1] ^ key;
    }
    return (even[0] | even[1] | odd[0] | odd[1]) == 0;
}

void pattern_fill(void *data, size_t size_bytes, sector_label first)
{
    need_base();
    for (size_t at = 0; at < size_bytes; at += SECTOR_BYTES) {
        fill_sector((word_pair *)data + at / sizeof(word_pair),
                    (sector_label){first.stamp, first.position + at});
    }
}

bool pattern_matches(const void *data, size_t size_bytes, sector_label first)
{
    need_base();
    for (size_t at = 0; at < size_bytes; at += SECTOR_BYTES) {
        const word_pair *sector = (const word_pair *)data + at / sizeof(word_pair);
        const word_pair *next = at + SECTOR_BYTES < size_bytes ? sector + SECTOR_PAIRS : sector;
        if (!sector_matches(sector, (sector_label){first.stamp, first.position + at}, next)) {
            return false;
        }
    }
    return true;
}

static bool ends_in_zeros(const uint8_t *sector, size_t from)
{
    enum { LEAST_ZEROS = 16 }; /* fewer may be chance */
    size_t end = from;
    while (end < SECTOR_BYTES && sector[end] == 0) {
        end++;
    }
    return end == SECTOR_BYTES && end - from >= LEAST_ZEROS;
}

static void classify(const word_pair *sector, size_t first_byte, uint64_t stamp,
                     pattern_damage *damage)
{
    const word_pair tag = sector[0] ^ base[0] ^ sector[1] ^ base[1];
    const sector_label held = {tag[0], tag[1]};
    if (sector_matches(sector, held, sector)) {
        damage->kind = held.stamp == stamp ? DAMAGE_MISPLACED : DAMAGE_STALE;
        damage->true_position = held.position;
    } else if (ends_in_zeros((const uint8_t *)sector, first_byte)) {
        damage->kind = DAMAGE_ZEROS;
    }
}

static uint64_t word_around(const uint8_t *sector, size_t byte)
{
    uint64_t word = 0;
    memcpy(&word, sector + byte / sizeof word * sizeof word, sizeof word);
    return be64toh(word);
}

pattern_damage pattern_diagnose(const void *data, size_t size_bytes, sector_label first)
{
    pattern_damage damage = {DAMAGE_CHANGED};
    word_pair right[SECTOR_PAIRS];
    const uint8_t *expected = (const uint8_t *)right;
    for (size_t at = 0; at < size_bytes; at += SECTOR_BYTES) {
        const word_pair *sector = (const word_pair *)data + at / sizeof(word_pair);
        const uint8_t *found = (const uint8_t *)sector;
        pattern_fill(right, SECTOR_BYTES, (sector_label){first.stamp, first.position + at});
        for (size_t i = 0; i < SECTOR_BYTES; i++) {
            if (found[i] != expected[i] && damage.wrong_bytes == 0) {
                damage.first_byte = at + i;
                damage.expected = word_around(expected, i);
                damage.found = word_around(found, i);
                classify(sector, i, first.stamp, &damage);
            }
            damage.wrong_bytes += found[i] != expected[i];
            damage.wrong_bits += (size_t)__builtin_popcount(found[i] ^ expected[i]);
        }
    }
    return damage;
}
