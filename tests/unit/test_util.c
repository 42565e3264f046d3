/* Units, names, groups, text and number formats. */
#include "check.h"
#include "util/alloc.h"
#include "util/dtype.h"
#include "util/file.h"
#include "util/groups.h"
#include "util/json.h"
#include "util/names.h"
#include "util/random.h"
#include "util/secrets.h"
#include "util/text.h"
#include "util/units.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

TEST(byte_sizes_take_binary_and_decimal_units)
{
    static const struct {
        const char *text;
        int64_t bytes;
    } cases[] = {{"1", 1},        {"16K", 16384},     {"16k", 16384},   {"16 KiB", 16384},
                 {"16kB", 16000}, {"1.5G", 3 << 29},  {"2MB", 2000000}, {"2mib", 2 << 20},
                 {"1e3", 1000},   {"1GB", 1000000000}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t bytes = 0;
        error problem;
        assert_true(parse_bytes(cases[i].text, &bytes, &problem));
        assert_int_equal(bytes, cases[i].bytes);
    }
}

TEST(bad_byte_sizes_name_the_cause)
{
    static const char *const cases[][2] = {
        {"0", "zero or negative"}, {"-4K", "zero or negative"}, {"1e999", "too large"},
        {"9000000T", "too large"}, {"nan", "not a number"},     {"inf", "not a number"},
        {"0x10", "not a number"},  {"", "not a number"},        {"1.5", "whole number"},
        {"1,5G", "comma"},         {"4Q", "unknown unit"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t bytes = 0;
        error problem;
        assert_false(parse_bytes(cases[i][0], &bytes, &problem));
        assert_contains(problem.message, cases[i][1]);
    }
}

TEST(times_take_units)
{
    double seconds = 0;
    error problem;
    assert_true(parse_seconds("250ms", &seconds, &problem));
    assert_near(seconds, 0.25);
    assert_true(parse_seconds("2M", &seconds, &problem));
    assert_near(seconds, 120);
    assert_true(parse_seconds("7", &seconds, &problem));
    assert_near(seconds, 7);
}

TEST(figures_keep_four_digits)
{
    assert_string_equal(figure_label(1.72345).text, "1.723");
    assert_string_equal(figure_label(228.44).text, "228.4");
    assert_string_equal(figure_label(19500.4).text, "19500");
    assert_string_equal(figure_label(0.010204).text, "0.01020");
    assert_string_equal(bytes_label(0x1.8p30).text, "1.5 GiB");
}

TEST(a_near_miss_gets_a_suggestion_and_nonsense_does_not)
{
    static const char *const names[] = {"peak", "gemm", "memory", NULL};
    int index = 0;
    error problem;
    assert_true(find_name("workload", names, "GEMM", &index, &problem));
    assert_int_equal(index, 1);
    assert_false(find_name("workload", names, "mmeory", &index, &problem));
    assert_contains(problem.message, "did you mean 'memory'?");
    assert_false(find_name("workload", names, "xylophone", &index, &problem));
    assert_string_equal(problem.message,
                        "unknown workload 'xylophone'. Choose from: peak, gemm, memory");
}

TEST(printable_text_keeps_letters_and_shows_controls)
{
    char *text = text_printable("n\xc5\x93ud\033[2J\xff\xc2\x9b");
    assert_string_equal(text, "n\xc5\x93ud\\x1b[2J\\xff\\xc2\\x9b");
    free(text);
    assert_int_equal(text_width("n\xc5\x93ud \xe6\xa9\x9f"), 7);
}

TEST(any_bytes_become_valid_text)
{
    random_source source = {1};
    for (int i = 0; i < 2000; i++) {
        char bytes[12] = "";
        random_bytes(&source, (uint8_t *)bytes, sizeof bytes - 1);
        char *text = text_printable(bytes);
        json_t *valid = json_string(text);
        assert_non_null(valid);
        for (const char *at = text; *at; at++) {
            assert_true((unsigned char)*at >= 0x20);
        }
        json_decref(valid);
        free(text);
    }
}

static void assert_reads_as(const char *bytes, size_t length, const char *expected)
{
    const int file = memfd_create("text", 0);
    assert_true(write_all(file, bytes, length));
    char *path = format_string("/proc/self/fd/%d", file);
    char *text = NULL;
    error problem;
    assert_true(file_read_text(path, &text, &problem));
    assert_string_equal(text, expected);
    free(text);
    free(path);
    close(file);
}

TEST(a_lone_letter_in_utf_8_is_not_taken_for_a_code_page)
{
    static const char *const texts[] = {"unit: µs\n", "# Müller\n", "ö", "# 机\n"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        assert_reads_as(texts[i], strlen(texts[i]), texts[i]);
    }
}

TEST(utf_16_and_windows_1252_read_as_utf_8_does)
{
    assert_reads_as("\xff\xfe\xb5\0s\0", 6, "µs");
    assert_reads_as("\xfe\xff\0\xb5\0s", 6, "µs");
    assert_reads_as("\xef\xbb\xbfµs", 6, "µs");
    assert_reads_as("# caf\xe9 \x96 rack 4", 15, "# café – rack 4");
}

TEST(groups_keep_the_order_in_which_keys_first_came)
{
    static const char *const keys[] = {"b", "a", "b", "c", "a", "b"};
    index_groups groups = {0};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        groups_add(&groups, keys[i], i);
    }
    assert_int_equal(groups.count, 3);
    assert_string_equal(groups.items[0].key, "b");
    assert_int_equal(groups.items[0].members.count, 3);
    assert_int_equal(groups_find(&groups, "a")->members.items[1], 4);
    assert_null(groups_find(&groups, "d"));
    groups_free(&groups);
}

TEST(half_formats_have_their_standard_bits)
{
    static const struct {
        double value;
        dtype type;
        uint16_t bits;
    } cases[] = {{1, DTYPE_FP16, 0x3c00},           {-2, DTYPE_FP16, 0xc000},
                 {65504, DTYPE_FP16, 0x7bff},       {0x1p-24, DTYPE_FP16, 0x0001},
                 {1 + 0x1p-11, DTYPE_FP16, 0x3c00}, {1 + 0x3p-11, DTYPE_FP16, 0x3c02},
                 {1, DTYPE_BF16, 0x3f80},           {-3.14159, DTYPE_BF16, 0xc049},
                 {1 + 0x1p-8, DTYPE_BF16, 0x3f80}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint16_t bits = 0;
        dtype_store(cases[i].type, &bits, 0, cases[i].value);
        assert_int_equal(bits, cases[i].bits);
    }
}

TEST(every_finite_half_survives_a_round_trip)
{
    for (uint16_t bits = 0; bits < 0x7c00; bits++) {
        for (dtype type = DTYPE_BF16; type <= DTYPE_FP16; type++) {
            double value = 0;
            uint16_t again = 0;
            dtype_load(type, &bits, 1, &value);
            dtype_store(type, &again, 0, value);
            assert_int_equal(again, bits);
        }
    }
}

TEST(a_secrets_value_is_redacted_as_far_as_a_shell_would_take_it)
{
    static const char *const cases[][2] = {
        {"A=1 my_token=x B=2", "A=1 my_token=REDACTED B=2"},
        {"run --api-key=x\nnext", "run --api-key=REDACTED\nnext"},
        {"KEY='x y'z B=2", "KEY=REDACTED B=2"},
        {"KEY=\"x \\\" y\" B=2", "KEY=REDACTED B=2"},
        {"KEY=x\\ y B=2", "KEY=REDACTED B=2"},
        {"env 'KEY=x y' B=2", "env 'KEY=REDACTED' B=2"},
        {"in 'env KEY=x'; see", "in 'env KEY=REDACTED'; see"},
        {"KEY='cut sho", "KEY=REDACTED"},
        {"OPTIONS=a=1,password=x", "OPTIONS=a=1,password=REDACTED"},
        {"INFO NCCL_SECRET set by environment to x y\n1",
         "INFO NCCL_SECRET set by environment to REDACTED\n1"},
        {"NCCL_ALGO set by environment to Ring", "NCCL_ALGO set by environment to Ring"},
        {"KEY= ALGO=key unknown key 'x'", "KEY= ALGO=key unknown key 'x'"},
        {"", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *once = redact_text(cases[i][0]);
        char *twice = redact_text(once);
        assert_string_equal(once, cases[i][1]);
        assert_string_equal(twice, once);
        free(twice);
        free(once);
    }
    char *argument = redact_argument("KEY=x y");
    assert_string_equal(argument, "KEY=REDACTED");
    free(argument);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(byte_sizes_take_binary_and_decimal_units),
        cmocka_unit_test(bad_byte_sizes_name_the_cause),
        cmocka_unit_test(times_take_units),
        cmocka_unit_test(figures_keep_four_digits),
        cmocka_unit_test(a_near_miss_gets_a_suggestion_and_nonsense_does_not),
        cmocka_unit_test(printable_text_keeps_letters_and_shows_controls),
        cmocka_unit_test(any_bytes_become_valid_text),
        cmocka_unit_test(a_secrets_value_is_redacted_as_far_as_a_shell_would_take_it),
        cmocka_unit_test(a_lone_letter_in_utf_8_is_not_taken_for_a_code_page),
        cmocka_unit_test(utf_16_and_windows_1252_read_as_utf_8_does),
        cmocka_unit_test(groups_keep_the_order_in_which_keys_first_came),
        cmocka_unit_test(half_formats_have_their_standard_bits),
        cmocka_unit_test(every_finite_half_survives_a_round_trip),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
