/* The check of a decoded tensor finds one wrong value, whatever the method. */
#include "check.h"

#include "workloads/codec_check.h"
#include "workloads/gradients.h"

enum { COUNT = 3000 };

static float input[COUNT], decoded[COUNT], payload[2 * COUNT];

static void round_trip(const truepeak_settings *settings)
{
    truepeak_codec *codec = NULL;
    size_t bytes = 0;
    assert_int_equal(truepeak_codec_create(settings, COUNT, &codec), TRUEPEAK_OK);
    assert_int_equal(truepeak_encode(codec, input, COUNT, payload, sizeof payload, &bytes), 0);
    assert_int_equal(truepeak_decode(codec, payload, bytes, decoded, COUNT), TRUEPEAK_OK);
    truepeak_codec_destroy(codec);
}

TEST(a_spoiled_value_is_found)
{
    error problem;
    double lost = 0;
    assert_true(gradient_fill("heavy-tailed", 1, 1, input, COUNT, &problem));
    for (uint32_t which = 0; which < 16 * (TRUEPEAK_POWERSGD + 1); which++) {
        truepeak_settings settings = truepeak_default_settings((truepeak_method)(which / 16));
        settings.bits = 1 + which % 8;
        settings.stochastic = which / 8 % 2;
        round_trip(&settings);
        if (!check_decoded(&settings, input, decoded, 1, COUNT, &lost, &problem)) {
            fail_msg("case %u: %s", which, problem.message);
        }
        size_t largest = 0;
        for (size_t i = 0; i < COUNT; i++) {
            largest = fabsf(decoded[i]) > fabsf(decoded[largest]) ? i : largest;
        }
        const float spoilers[] = {NAN, -2 * decoded[largest]};
        for (size_t i = 0; i < 2; i++) {
            decoded[largest] = spoilers[i];
            assert_false(check_decoded(&settings, input, decoded, 1, COUNT, &lost, &problem));
        }
    }
}

TEST(top_k_must_keep_the_largest)
{
    error problem;
    double lost = 0;
    const truepeak_settings settings = truepeak_default_settings(TRUEPEAK_RANDOMK);
    assert_true(gradient_fill("normal", 1, 1, input, COUNT, &problem));
    round_trip(&settings);
    const truepeak_settings as_top_k = truepeak_default_settings(TRUEPEAK_TOPK);
    assert_false(check_decoded(&as_top_k, input, decoded, 1, COUNT, &lost, &problem));
    assert_contains(problem.message, "larger than one kept");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_spoiled_value_is_found),
        cmocka_unit_test(top_k_must_keep_the_largest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
