#include "backends/storage/corruption.h"

#include "backends/storage/cache.h"
#include "backends/storage/pattern.h"
#include "util/text.h"
#include "util/units.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static label file_label(const file_set *files, size_t file)
{
    label name = {"a test file"};
    if (files->count > 1) {
        snprintf(name.text, sizeof name.text, "test file %u", (unsigned)file);
    }
    return name;
}

place_name name_place(const file_set *files, file_place place, storage_fault *fault)
{
    place_name name;
    snprintf(name.text, sizeof name.text, "offset %" PRIu64 " of %s in %.400s", place.offset,
             file_label(files, place.file).text, files->folder->path);
    property_set(&fault->figures, "file", scalar_integer((int64_t)place.file));
    property_set(&fault->figures, "offset", scalar_integer((int64_t)place.offset));
    return name;
}

/* The caller frees it. */
static char *explain(const file_set *files, const pattern_damage *damage, storage_fault *fault)
{
    static const char *const kinds[] = {[DAMAGE_CHANGED] = "changed",
                                        [DAMAGE_ZEROS] = "zeros",
                                        [DAMAGE_MISPLACED] = "misplaced",
                                        [DAMAGE_STALE] = "stale"};
    property_set(&fault->figures, "damage", scalar_text(kinds[damage->kind]));
    const file_place home = file_set_place(files, damage->true_position);
    switch (damage->kind) {
    case DAMAGE_ZEROS:
        return copy_string("Zeros follow, as after a short or lost write");
    case DAMAGE_MISPLACED:
        property_set(&fault->figures, "written_at_offset", scalar_integer((int64_t)home.offset));
        return format_string("That data was written at offset %" PRIu64 " of %s", home.offset,
                             files->count > 1 ? file_label(files, home.file).text : "the file");
    case DAMAGE_STALE:
        return copy_string("That data was written to another test file");
    default:
        return format_string("%zu bit%s changed", damage->wrong_bits,
                             plural_ending((double)damage->wrong_bits));
    }
}

static bool is_wrong_again(const file_set *files, uint64_t position, uint8_t *data,
                           size_t size_bytes)
{
    const file_place place = file_set_place(files, position);
    const int file = files->files[place.file];
    cache_evict(file);
    memset(data, 0, size_bytes);
    return pread(file, data, size_bytes, (off_t)place.offset) != (ssize_t)size_bytes ||
           !pattern_matches(data, size_bytes, (sector_label){files->stamp, position});
}

static label word_label(uint64_t word)
{
    label digits;
    snprintf(digits.text, sizeof digits.text, "%016" PRIx64, word);
    return digits;
}

void report_corruption(const file_set *files, uint64_t position, uint8_t *data, size_t size_bytes,
                       storage_fault *fault)
{
    const pattern_damage damage =
        pattern_diagnose(data, size_bytes, (sector_label){files->stamp, position});
    const place_name where =
        name_place(files, file_set_place(files, position + damage.first_byte), fault);
    const label expected = word_label(damage.expected);
    const label found = word_label(damage.found);
    const bool repeats = is_wrong_again(files, position, data, size_bytes);
    char *explanation = explain(files, &damage, fault);
    storage_fail(
        fault, STORAGE_CORRUPT,
        "%zu byte%s of a %s block read back wrong, from %s: expected %s, found %s. %s, and "
        "a second read was %s",
        damage.wrong_bytes, plural_ending((double)damage.wrong_bytes),
        bytes_label((double)size_bytes).text, where.text, expected.text, found.text, explanation,
        repeats ? "wrong too" : "right");
    free(explanation);
    properties *figures = &fault->figures;
    property_set(figures, "expected", scalar_text(expected.text));
    property_set(figures, "found", scalar_text(found.text));
    property_set(figures, "wrong_bytes", scalar_integer((int64_t)damage.wrong_bytes));
    property_set(figures, "wrong_bits", scalar_integer((int64_t)damage.wrong_bits));
    property_set(figures, "repeats", scalar_flag(repeats));
}
