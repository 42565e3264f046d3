/* The data, the order, the room and the media of the storage workload. */
#include "check.h"

#include "backends/storage/blocks.h"
#include "backends/storage/pattern.h"
#include "backends/storage/room.h"
#include "tree_builder.h"

#include <zlib.h>

enum { SECTORS = 16, DATA_BYTES = SECTORS * SECTOR_BYTES };

static const sector_label first = {.stamp = 7, .position = 1 << 20};
static const double gib = 0x1p30;

static uint8_t *new_data(void)
{
    uint8_t *data = require_memory(aligned_alloc(SECTOR_BYTES, DATA_BYTES));
    pattern_fill(data, DATA_BYTES, first);
    return data;
}

TEST(every_byte_of_a_sector_is_checked)
{
    uint8_t *data = new_data();
    assert_true(pattern_matches(data, DATA_BYTES, first));
    for (size_t at = SECTOR_BYTES; at < (size_t)2 * SECTOR_BYTES; at++) {
        data[at] ^= (uint8_t)(1U << at % 8);
        assert_false(pattern_matches(data, DATA_BYTES, first));
        data[at] ^= (uint8_t)(1U << at % 8);
    }
    data[DATA_BYTES - 1] ^= 3;
    const pattern_damage damage = pattern_diagnose(data, DATA_BYTES, first);
    assert_int_equal(damage.kind, DAMAGE_CHANGED);
    assert_int_equal(damage.first_byte, DATA_BYTES - 1);
    assert_int_equal(damage.wrong_bytes, 1);
    assert_int_equal(damage.wrong_bits, 2);
    assert_int_equal(damage.expected ^ damage.found, 3);
    free(data);
}

TEST(a_wrong_sector_tells_where_it_came_from)
{
    uint8_t *data = new_data();
    memcpy(data, data + SECTOR_BYTES, SECTOR_BYTES);
    const pattern_damage moved = pattern_diagnose(data, DATA_BYTES, first);
    assert_int_equal(moved.kind, DAMAGE_MISPLACED);
    assert_int_equal(moved.true_position, first.position + SECTOR_BYTES);
    pattern_fill(data, SECTOR_BYTES, (sector_label){first.stamp + 1, first.position});
    assert_int_equal(pattern_diagnose(data, DATA_BYTES, first).kind, DAMAGE_STALE);
    memset(data, 0, SECTOR_BYTES);
    assert_int_equal(pattern_diagnose(data, DATA_BYTES, first).kind, DAMAGE_ZEROS);
    free(data);
}

TEST(no_word_that_is_left_from_another_block_is_right)
{
    uint8_t *data = new_data();
    for (size_t at = SECTOR_BYTES; at < DATA_BYTES; at += sizeof(uint64_t)) {
        assert_true(memcmp(data + at, data + at % SECTOR_BYTES, sizeof(uint64_t)) != 0);
    }
    free(data);
}

TEST(the_data_does_not_compress)
{
    uint8_t *data = new_data();
    uLongf packed_bytes = compressBound(DATA_BYTES);
    uint8_t *packed = allocate(packed_bytes, 1);
    assert_int_equal(compress2(packed, &packed_bytes, data, DATA_BYTES, Z_BEST_COMPRESSION), Z_OK);
    assert_true(packed_bytes >= DATA_BYTES);
    free(packed);
    free(data);
}

TEST(random_reads_take_each_block_once_and_have_no_stride)
{
    static const uint64_t counts[] = {1, 2, 3, 513, 1024, 5000};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        const uint64_t count = counts[i];
        bool *seen = allocate(count, sizeof *seen);
        size_t *strides = allocate(count, sizeof *strides);
        uint64_t last = 0;
        for (uint64_t index = 0; index < count; index++) {
            const uint64_t block = shuffled_index(index, count, 11);
            assert_true(block < count && !seen[block]);
            seen[block] = true;
            assert_true(++strides[(block + count - last) % count] <= 12);
            last = block;
        }
        free(strides);
        free(seen);
    }
}

TEST(stripes_go_round_the_files)
{
    const file_set files = {.stripe_bytes = 100, .count = 3};
    assert_int_equal(file_set_place(&files, 250).file, 2);
    assert_int_equal(file_set_place(&files, 250).offset, 50);
    assert_int_equal(file_set_place(&files, 410).file, 1);
    assert_int_equal(file_set_place(&files, 410).offset, 110);
}

/* In GiB; or 0 where it is refused as full, in those words. */
static double granted(storage_room room, room_request wanted, const char *words)
{
    storage_fault fault = {0};
    uint64_t bytes = 0;
    if (!grant_room(room, wanted, "/data", &bytes, &fault)) {
        assert_int_equal(fault.kind, STORAGE_FULL);
        assert_contains(fault.problem.message, words);
    }
    properties_free(&fault.figures);
    return (double)bytes / gib;
}

TEST(a_test_leaves_room_on_the_disk)
{
    const uint64_t one = UINT64_C(1) << 30;
    const storage_room ten = {10 * gib, 100};
    assert_near(granted(ten, (room_request){9 * one, 9 * one, 1, 1}, ""), 9);
    assert_near(granted(ten, (room_request){10 * one, 10 * one, 1, 1}, "at most size=9216M"), 0);
    assert_near(granted(ten, (room_request){3 * one, 3 * one, 1, 3}, ""), 3);
    assert_near(granted(ten, (room_request){3 * one, 3 * one, 1, 4}, "12 GiB for 4 ranks"), 0);
    assert_near(granted(ten, (room_request){one, one, 16, 6}, "only 100 more files"), 0);
    assert_near(granted(ten, (room_request){4096, 2 * one, 1, 1}, ""), 2);
    assert_near(granted(ten, (room_request){4096, 2 * one, 1, 10}, ""), 0.25);
    const storage_room unknown = {INFINITY, INFINITY};
    assert_near(granted(unknown, (room_request){4096, 2 * one, 1, 1}, ""), 2);
}

static medium_kind medium_beside_a_drive(const char *sysfs, const char *name)
{
    const char *names[] = {"nvme0n1", name};
    return medium_of(sysfs, &(string_list){names, COUNT_OF(names)});
}

TREE_TEST(one_ram_disk_among_the_drives_is_enough)
{
    put(*root, "class/block/loop0/loop/dio", "0\n");
    put(*root, "class/block/loop1/loop/dio", "1\n");
    assert_int_equal(medium_beside_a_drive(*root, "sda"), MEDIUM_DISK);
    assert_int_equal(medium_beside_a_drive(*root, "ram0"), MEDIUM_MEMORY);
    assert_int_equal(medium_beside_a_drive(*root, "zram0"), MEDIUM_MEMORY);
    assert_int_equal(medium_beside_a_drive(*root, "loop0"), MEDIUM_CACHED_FILE);
    assert_int_equal(medium_beside_a_drive(*root, "loop1"), MEDIUM_DISK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_byte_of_a_sector_is_checked),
        cmocka_unit_test(a_wrong_sector_tells_where_it_came_from),
        cmocka_unit_test(no_word_that_is_left_from_another_block_is_right),
        cmocka_unit_test(the_data_does_not_compress),
        cmocka_unit_test(random_reads_take_each_block_once_and_have_no_stride),
        cmocka_unit_test(stripes_go_round_the_files),
        cmocka_unit_test(a_test_leaves_room_on_the_disk),
        cmocka_unit_test_setup_teardown(one_ram_disk_among_the_drives_is_enough, make_root,
                                        remove_root),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
