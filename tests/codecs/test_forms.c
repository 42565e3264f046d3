/* The fast form of every codec against its reference, in every set of vectors and on several
 * threads. */
#include "support.h"

static bool reorders_sums(truepeak_method method)
{
    return method == TRUEPEAK_SIGN || method == TRUEPEAK_POWERSGD;
}

static void compare_decoders(const sender *plain, const sender *fast, const float *start)
{
    const size_t count = plain->count;
    float *sums[2];
    for (size_t i = 0; i < 2; i++) {
        sums[i] = memcpy(allocate(count, sizeof(float)), start, count * sizeof(float));
        EXPECT(truepeak_decode_add((i ? fast : plain)->codec, fast->payload, fast->bytes, -0.25F,
                                   sums[i], count) == TRUEPEAK_OK);
    }
    EXPECT(same_bytes(sums[0], sums[1], count * sizeof(float)));
    free(sums[0]);
    free(sums[1]);
}

static void compare_with(const sender *plain, truepeak_settings settings, input_kind kind,
                         const float *input, const float *expected)
{
    sender fast = open_sender(&settings, plain->count);
    EXPECT(send_step(&fast, input) == TRUEPEAK_OK);
    float *found = decoded_by(&fast);
    if (!reorders_sums(settings.method)) {
        EXPECT(same_payload(plain, &fast));
        EXPECT(same_bytes(found, expected, plain->count * sizeof(float)));
    } else if (kind != DENORMAL) {
        EXPECT(relative_error(found, expected, plain->count) < 2e-3);
    }
    compare_decoders(plain, &fast, input);

    settings.threads = 1;
    sender alone = open_sender(&settings, plain->count);
    EXPECT(send_step(&alone, input) == TRUEPEAK_OK && same_payload(&alone, &fast));
    close_sender(&alone);
    close_sender(&fast);
    free(found);
}

static void compare_forms(truepeak_settings settings, input_kind kind, size_t count)
{
    float *input = make_input(kind, count, settings.seed);
    settings.form = TRUEPEAK_REFERENCE;
    sender plain = open_sender(&settings, count);
    trying("%s, input %d, %zu values", truepeak_method_name(settings.method), kind, count);
    EXPECT(send_step(&plain, input) == TRUEPEAK_OK);
    float *expected = decoded_by(&plain);
    for (size_t i = 0; i < count; i++) {
        EXPECT(isfinite(expected[i]));
    }
    settings.form = TRUEPEAK_FAST;
    for (uint32_t vectors = 0; vectors <= TRUEPEAK_AVX2_VECTORS; vectors++) {
        settings.vectors = (truepeak_vectors)vectors;
        settings.threads = 2 + vectors % 2;
        compare_with(&plain, settings, kind, input, expected);
    }
    close_sender(&plain);
    free(expected);
    free(input);
}

/* The argument is the number of turns. */
int main(int count, char **arguments)
{
    const long turns = count > 1 ? strtol(arguments[1], NULL, 10) : 4;
    random_source source = {1};
    EXPECT(turns > 0);
    for (long turn = 0; turn < turns; turn++) {
        for (size_t which = 0; which < METHODS * INPUT_KINDS; which++) {
            const truepeak_method method = (truepeak_method)(which % METHODS);
            const input_kind kind = (input_kind)(which / METHODS);
            const bool large = ((size_t)turn + kind) % 4 == 0 || method == TRUEPEAK_TOPK;
            /* Products of such values overflow, which is reported as it should be. */
            if (method == TRUEPEAK_POWERSGD && kind == HUGE_VALUES) {
                continue;
            }
            compare_forms(random_settings(method, &source), kind, 1 + random_next(&source) % 70);
            compare_forms(random_settings(method, &source), kind,
                          large ? 65536 + random_next(&source) % 50000
                                : 1 + random_next(&source) % 5000);
        }
    }
    /* Payloads of 4 MiB are written past the cache. */
    static const truepeak_method streamed[] = {TRUEPEAK_BF16, TRUEPEAK_TOPK, TRUEPEAK_THRESHOLD};
    for (size_t i = 0; turns > 1 && i < COUNT_OF(streamed); i++) {
        truepeak_settings settings = truepeak_default_settings(streamed[i]);
        settings.ratio = 0.4;
        compare_forms(settings, NORMAL, 2100003);
    }
    return EXIT_SUCCESS;
}
