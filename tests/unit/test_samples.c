/* Every stored run of format 1 loads into the typed run, and is written back unchanged. */
#include "check.h"
#include "model/run_json.h"
#include "util/json.h"
#include "util/random.h"

#include <glob.h>

static glob_t find_samples(void)
{
    glob_t found;
    assert_int_equal(glob(SOURCE_FOLDER "/tests/samples/format-1/{,*/,*/*/,*/*/*/*/}*.json",
                          GLOB_BRACE, NULL, &found),
                     0);
    assert_true(found.gl_pathc >= 14);
    return found;
}

/* Returns whether the document was accepted as a run. */
static bool assert_comes_back(const json_t *document)
{
    char *text = json_document(document);
    run loaded;
    error problem;
    const bool accepted = run_read(text, (run_reading){0}, &loaded, &problem);
    if (accepted) {
        run copy = SCHEMA_COPY(run, &loaded);
        char *written = run_write(&copy);
        size_t same = 0;
        while (text[same] && text[same] == written[same]) {
            same++;
        }
        if (text[same] != written[same]) {
            const size_t from = same < 60 ? 0 : same - 60;
            fail_msg("this:\n%.140s\nbecame:\n%.140s", text + from, written + from);
        }
        free(written);
        run_free(&copy);
    }
    run_free(&loaded);
    free(text);
    return accepted;
}

/* Every object in the document, itself included. */
static json_t *list_objects(json_t *document)
{
    json_t *all = json_pack("[O]", document);
    json_t *objects = json_array();
    for (size_t i = 0; i < json_array_size(all); i++) {
        json_t *each = json_array_get(all, i);
        const char *key = NULL;
        json_t *value = NULL;
        json_array_extend(all, each);
        json_object_foreach (each, key, value) {
            json_array_append(all, value);
        }
        if (json_object_size(each) > 0) {
            json_array_append(objects, each);
        }
    }
    json_decref(all);
    return objects;
}

TEST(each_sample_is_written_back_unchanged)
{
    glob_t samples = find_samples();
    for (size_t i = 0; i < samples.gl_pathc; i++) {
        json_t *document = json_load_file(samples.gl_pathv[i], 0, NULL);
        assert_true(assert_comes_back(document));
        json_decref(document);
    }
    globfree(&samples);
}

TEST(an_unknown_key_in_every_object_is_written_back_too)
{
    glob_t samples = find_samples();
    for (size_t i = 0; i < samples.gl_pathc; i++) {
        json_t *document = json_load_file(samples.gl_pathv[i], 0, NULL);
        json_t *objects = list_objects(document);
        for (size_t j = 0; j < json_array_size(objects); j++) {
            json_object_set_new(json_array_get(objects, j), "later",
                                json_pack("{s[if]}", "deep", 1, 2.5));
        }
        assert_true(assert_comes_back(document));
        json_decref(objects);
        json_decref(document);
    }
    globfree(&samples);
}

/* Removes one member of the object, or gives it a value of any kind. */
static void damage(json_t *object, random_source *source)
{
    static const char *const values[] = {"null", "true",  "false", "0",    "-1",  "2.5",
                                         "\"\"", "\"x\"", "[]",    "[{}]", "[3]", "{}"};
    void *at = json_object_iter(object);
    for (size_t skipped = random_next(source) % json_object_size(object); skipped > 0; skipped--) {
        at = json_object_iter_next(object, at);
    }
    const size_t pick = random_next(source) % (COUNT_OF(values) + 1);
    if (pick == COUNT_OF(values)) {
        json_object_del(object, json_object_iter_key(at));
    } else {
        json_object_iter_set_new(object, at, json_loads(values[pick], JSON_DECODE_ANY, NULL));
    }
}

TEST(a_damaged_sample_is_refused_or_written_back_with_its_damage)
{
    enum { TRIES = 100 };
    glob_t samples = find_samples();
    random_source source = {1};
    size_t accepted = 0;
    for (size_t i = 0; i < samples.gl_pathc * TRIES; i++) {
        json_t *document = json_load_file(samples.gl_pathv[i / TRIES], 0, NULL);
        json_t *objects = list_objects(document);
        damage(json_array_get(objects, random_next(&source) % json_array_size(objects)), &source);
        accepted += assert_comes_back(document);
        json_decref(objects);
        json_decref(document);
    }
    assert_true(accepted > samples.gl_pathc * TRIES / 2);
    globfree(&samples);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_sample_is_written_back_unchanged),
        cmocka_unit_test(an_unknown_key_in_every_object_is_written_back_too),
        cmocka_unit_test(a_damaged_sample_is_refused_or_written_back_with_its_damage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
