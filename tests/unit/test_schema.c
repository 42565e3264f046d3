/* A struct with a schema: its blank, its copy, and its way to JSON and back. */
#include "check.h"
#include "util/schema.h"

typedef struct {
    const char *name;
    double size;
} inner;

typedef enum { COLOUR_NONE, COLOUR_RED } colour;

typedef struct {
    const char *text;
    double real, whole;
    size_t index;
    string_list words;
    inner *optional;
    LIST(inner) named;
    const char *extra;
    colour shade;
    bool flag;
} outer;

static const char *const colour_names[] = {NULL, "red", NULL};

PRIVATE_SCHEMA(inner, FIELD(inner, name, NULL, 0), FIELD(inner, size, "size", FIELD_WHOLE));

PRIVATE_SCHEMA(outer, FIELD(outer, text, "text", FIELD_ALWAYS), FIELD(outer, real, "real", 0),
               FIELD(outer, whole, "whole", FIELD_WHOLE),
               FIELD(outer, index, "index", FIELD_NO_INDEX), FIELD(outer, words, "words", 0),
               STRUCT_FIELD(outer, optional, "optional", 0, inner),
               LIST_FIELD(outer, named, "named", FIELD_KEYED, inner),
               ENUM_FIELD(outer, shade, "shade", 0, colour_names), FIELD(outer, flag, "flag", 0),
               EXTRA_FIELD(outer));

static outer read_outer(const char *text)
{
    outer item;
    error problem;
    assert_true(SCHEMA_READ(outer, text, &item, &problem));
    return item;
}

/* Frees the item. */
static void assert_written(outer *item, const char *expected)
{
    char *text = SCHEMA_WRITE(outer, item, ONE_LINE);
    text[strlen(text) - 1] = '\0';
    assert_string_equal(text, expected);
    free(text);
    SCHEMA_FREE(outer, item);
}

static const char full[] =
    "{\"text\":\"a\",\"real\":2.0,\"whole\":3,\"index\":0,\"words\":[\"x\",null],"
    "\"optional\":{\"size\":4},\"named\":{\"n\":{\"size\":5}},\"shade\":\"red\",\"flag\":true}";

TEST(a_blank_knows_nothing_and_writes_only_what_it_must)
{
    outer item = SCHEMA_BLANK(outer);
    assert_true(isnan(item.real) && isnan(item.whole));
    assert_int_equal(item.index, NO_INDEX);
    assert_written(&item, "{\"text\":null}");
}

TEST(every_kind_of_member_is_read_and_needs_no_extra_text)
{
    outer item = read_outer(full);
    assert_near(item.real * item.whole * item.optional->size * item.named.items[0].size, 120);
    assert_string_equal(item.named.items[0].name, "n");
    assert_true(item.index == 0 && item.shade == COLOUR_RED && item.flag && !item.words.items[1]);
    assert_null(item.extra);
    assert_written(&item, full);
}

TEST(a_copy_outlives_its_original)
{
    outer original = read_outer(full);
    outer copy = SCHEMA_COPY(outer, &original);
    SCHEMA_FREE(outer, &original);
    assert_written(&copy, full);
}

TEST(odd_objects_are_written_back_as_they_were)
{
    static const char *const odd[] = {
        "{}",
        "{\"flag\":true,\"text\":\"a\"}",
        "{\"text\":\"a\",\"later\":{\"deep\":[1,2.5]},\"real\":1.5}",
        "{\"text\":7,\"real\":\"fast\",\"words\":[1],\"optional\":[],\"shade\":\"green\"}",
        "{\"text\":null,\"real\":2,\"whole\":3.0,\"index\":null,\"words\":[],\"flag\":false}",
        "[1]",
    };
    for (size_t i = 0; i < COUNT_OF(odd); i++) {
        outer item = read_outer(odd[i]);
        assert_written(&item, odd[i]);
    }
}

TEST(changes_after_reading_are_written_beside_the_unknown_keys)
{
    outer item = read_outer("{\"later\":1,\"real\":1.5,\"whole\":\"?\",\"text\":\"a\"}");
    item.real = NAN;
    item.whole = 2;
    item.flag = true;
    replace_string(&item.text, NULL);
    assert_written(&item, "{\"later\":1,\"whole\":2,\"text\":null,\"flag\":true}");
}

TEST(a_number_that_is_unset_after_reading_is_gone_however_it_was_spelt)
{
    outer item = read_outer("{\"text\":null,\"real\":2,\"whole\":3.0}");
    item.real = item.whole = NAN;
    assert_written(&item, "{\"text\":null}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_blank_knows_nothing_and_writes_only_what_it_must),
        cmocka_unit_test(every_kind_of_member_is_read_and_needs_no_extra_text),
        cmocka_unit_test(a_copy_outlives_its_original),
        cmocka_unit_test(odd_objects_are_written_back_as_they_were),
        cmocka_unit_test(changes_after_reading_are_written_beside_the_unknown_keys),
        cmocka_unit_test(a_number_that_is_unset_after_reading_is_gone_however_it_was_spelt),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
