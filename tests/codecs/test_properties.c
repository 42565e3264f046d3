/* What each codec promises, on seeded input. Several are what users of other libraries ran into. */
#include "support.h"

enum { HEADER_BYTES = 32, LARGE = 150001 };

static float *round_trip(const truepeak_settings *settings, const float *input, size_t count,
                         size_t *bytes)
{
    sender out = open_sender(settings, count);
    EXPECT(send_step(&out, input) == TRUEPEAK_OK);
    float *decoded = decoded_by(&out);
    *bytes = out.bytes;
    close_sender(&out);
    return decoded;
}

typedef struct {
    float magnitude;
    uint32_t index;
} ranked;

static int by_rank(const void *left, const void *right)
{
    const ranked *a = left;
    const ranked *b = right;
    if (a->magnitude != b->magnitude) {
        return a->magnitude < b->magnitude ? 1 : -1;
    }
    return a->index < b->index ? -1 : 1;
}

static void topk_is_a_stable_sort_past_16_bit_indices(random_source *source)
{
    ranked *order = allocate(LARGE, sizeof *order);
    for (input_kind kind = 0; kind < INPUT_KINDS; kind++) {
        float *input = make_input(kind, LARGE, kind);
        for (uint32_t i = 0; i < LARGE; i++) {
            order[i] = (ranked){fabsf(input[i]), i};
        }
        qsort(order, LARGE, sizeof *order, by_rank);
        for (uint32_t threads = 1; threads <= 4; threads++) {
            truepeak_settings settings = random_settings(TRUEPEAK_TOPK, source);
            settings.threads = threads;
            trying("top-k %g of input %d on %u threads", settings.ratio, kind, threads);
            const size_t kept = (size_t)fmax(1, round(settings.ratio * LARGE));
            size_t bytes = 0;
            float *decoded = round_trip(&settings, input, LARGE, &bytes);
            for (size_t i = 0; i < LARGE; i++) {
                EXPECT(decoded[order[i].index] == (i < kept ? input[order[i].index] : 0));
            }
            EXPECT(bytes >= HEADER_BYTES + 6 * kept && bytes <= HEADER_BYTES + 6 * kept + 60);
            free(decoded);
        }
        free(input);
    }
    free(order);
}

/* Whole lines are large or small, so the sample errs most, and each step draws another. */
static void topk_is_exact_whatever_the_sample_says(random_source *source)
{
    enum { COUNT = 40000 };
    float *input = make_input(NORMAL, COUNT, 1);
    for (size_t line = 0; line < COUNT / 16; line++) {
        const float scale = random_next(source) % 150 ? 1 : 1000;
        for (size_t i = 0; i < 16; i++) {
            input[16 * line + i] *= scale;
        }
    }
    truepeak_settings settings = truepeak_default_settings(TRUEPEAK_TOPK);
    settings.ratio = 0.004;
    sender fast = open_sender(&settings, COUNT);
    settings.form = TRUEPEAK_REFERENCE;
    sender plain = open_sender(&settings, COUNT);
    EXPECT(send_step(&plain, input) == TRUEPEAK_OK);
    for (size_t step = 0; step < 1000; step++) {
        EXPECT(send_step(&fast, input) == TRUEPEAK_OK && same_payload(&fast, &plain));
    }
    close_sender(&fast);
    close_sender(&plain);
    free(input);
}

static void payloads_have_their_real_sizes(random_source *source)
{
    enum { COUNT = 1 << 16 };
    static const struct {
        truepeak_method method;
        size_t body_bytes;
    } expected[] = {{TRUEPEAK_NONE, 4 * COUNT},          {TRUEPEAK_BF16, 2 * COUNT},
                    {TRUEPEAK_RANDOMK, 4 + 4 * 655},     {TRUEPEAK_SIGN, 4 + COUNT / 8},
                    {TRUEPEAK_TERNARY, 512 + COUNT / 4}, {TRUEPEAK_POWERSGD, 4 * 4 * (256 + 256)}};
    float *input = make_input(NORMAL, COUNT, random_next(source));
    size_t bytes = 0;
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        const truepeak_settings settings = truepeak_default_settings(expected[i].method);
        trying("the size of %s", truepeak_method_name(settings.method));
        free(round_trip(&settings, input, COUNT, &bytes));
        EXPECT(bytes == HEADER_BYTES + expected[i].body_bytes);
    }
    truepeak_settings settings = truepeak_default_settings(TRUEPEAK_QUANTIZE);
    for (settings.bits = 1; settings.bits <= 8; settings.bits++) {
        trying("%u bits", settings.bits);
        float *decoded = round_trip(&settings, input, COUNT, &bytes);
        EXPECT(bytes == HEADER_BYTES + 512 + COUNT / 8 * settings.bits);
        /* No value is over 3, so none is more than half a level of 3 away from one. */
        for (size_t i = 0; settings.bits > 1 && i < COUNT; i++) {
            EXPECT(fabsf(decoded[i] - input[i]) <= 1.501 / ((1 << (settings.bits - 1)) - 1));
        }
        EXPECT(relative_error(decoded, input, COUNT) < 0.8);
        free(decoded);
    }
    free(input);
}

static void random_rounding_has_no_bias(random_source *source)
{
    enum { COUNT = 600, STEPS = 4000 };
    float *input = make_input(NORMAL, COUNT, random_next(source));
    truepeak_settings settings = truepeak_default_settings(TRUEPEAK_QUANTIZE);
    settings.stochastic = true;
    for (settings.bits = 1; settings.bits <= 3; settings.bits++) {
        float mean[COUNT] = {0};
        sender out = open_sender(&settings, COUNT);
        for (size_t step = 0; step < STEPS; step++) {
            EXPECT(send_step(&out, input) == TRUEPEAK_OK);
            EXPECT(truepeak_decode_add(NULL, out.payload, out.bytes, 1.0F / STEPS, mean, COUNT) ==
                   TRUEPEAK_OK);
        }
        EXPECT(relative_error(mean, input, COUNT) < 0.055 / settings.bits);
        close_sender(&out);
    }
    free(input);
}

static void zeros_and_constants_come_through(random_source *source)
{
    enum { COUNT = 4096 };
    for (size_t which = 0; which < 2 * 2 * METHODS; which++) {
        truepeak_settings settings = truepeak_default_settings((truepeak_method)(which / 4));
        settings.form = (truepeak_form)(which % 2);
        settings.ratio = 1;
        settings.seed = random_next(source);
        float *input = make_input(which / 2 % 2 ? CONSTANT : ALL_ZERO, COUNT, 1);
        trying("%s on %g", truepeak_method_name(settings.method), input[0]);
        size_t bytes = 0;
        float *decoded = round_trip(&settings, input, COUNT, &bytes);
        EXPECT(relative_error(decoded, input, COUNT) <
               (settings.method == TRUEPEAK_BF16 ? 0.004 : 1e-4));
        free(decoded);
        free(input);
    }
}

static void powersgd_finds_a_low_rank_even_after_zeros(random_source *source)
{
    enum { ROWS = 90, COLUMNS = 130, RANK = 3, COUNT = ROWS * COLUMNS };
    float *factors = make_input(NORMAL, RANK * (ROWS + COLUMNS), random_next(source));
    float *input = allocate(COUNT, sizeof *input);
    truepeak_settings settings = truepeak_default_settings(TRUEPEAK_POWERSGD);
    settings.rank = RANK;
    settings.columns = COLUMNS;
    sender out = open_sender(&settings, COUNT);
    EXPECT(send_step(&out, input) == TRUEPEAK_OK);
    for (size_t i = 0; i < COUNT * RANK; i++) {
        const float *pair = factors + i / COUNT * (ROWS + COLUMNS);
        input[i % COUNT] += 1e-20F * pair[i % COUNT / COLUMNS] * pair[ROWS + i % COLUMNS];
    }
    EXPECT(send_step(&out, input) == TRUEPEAK_OK);
    float *decoded = decoded_by(&out);
    EXPECT(relative_error(decoded, input, COUNT) < 1e-4);
    close_sender(&out);
    free(decoded);
    free(input);
    free(factors);
}

static void feedback_is_what_was_lost_and_decays(random_source *source)
{
    enum { COUNT = 3000 };
    for (truepeak_method method = TRUEPEAK_BF16; method <= TRUEPEAK_POWERSGD; method++) {
        truepeak_settings settings = random_settings(method, source);
        settings.feedback = true;
        settings.decay = 0.75F;
        settings.warmup_steps = 2;
        sender out = open_sender(&settings, COUNT);
        float owed[COUNT] = {0};
        for (size_t step = 0; step < 6; step++) {
            trying("feedback in %s at step %zu", truepeak_method_name(method), step);
            float *input = make_input(NORMAL, COUNT, step);
            EXPECT(send_step(&out, input) == TRUEPEAK_OK);
            float *decoded = decoded_by(&out);
            truepeak_method sent = TRUEPEAK_NONE;
            size_t count = 0;
            EXPECT(truepeak_payload_describe(out.payload, out.bytes, &sent, &count) == TRUEPEAK_OK);
            EXPECT(sent == (step < 2 ? TRUEPEAK_NONE : method) && count == COUNT);
            const float *residual = truepeak_residual(out.codec);
            EXPECT((residual == NULL) == (step < 2));
            for (size_t i = 0; i < COUNT; i++) {
                owed[i] = input[i] + 0.75F * owed[i] - decoded[i];
                EXPECT(fabsf(owed[i] - (residual ? residual[i] : 0)) < 1e-4);
            }
            free(decoded);
            free(input);
        }
        close_sender(&out);
    }
}

static void spoil_one_step(truepeak_settings settings, size_t count, random_source *source)
{
    static const float spoilers[] = {NAN, INFINITY, -INFINITY, -NAN};
    sender out = open_sender(&settings, count);
    sender control = open_sender(&settings, count);
    float *input = make_input(NORMAL, count, settings.seed);
    EXPECT(send_step(&out, input) == TRUEPEAK_OK && send_step(&control, input) == TRUEPEAK_OK);
    for (size_t i = 0; i < COUNT_OF(spoilers); i++) {
        const size_t place = i == 0 ? count - 1 : random_next(source) % count;
        const float was = input[place];
        input[place] = spoilers[i];
        EXPECT(send_step(&out, input) == TRUEPEAK_NOT_FINITE && out.bytes == HEADER_BYTES);
        EXPECT(truepeak_decode(NULL, out.payload, out.bytes, input, count) == TRUEPEAK_NOT_FINITE);
        input[place] = was;
        truepeak_take_back(out.codec);
    }
    float *all_nan = memset(allocate(count, sizeof(float)), 0xff, count * sizeof(float));
    EXPECT(send_step(&out, all_nan) == TRUEPEAK_NOT_FINITE);
    EXPECT(send_step(&out, input) == TRUEPEAK_OK);
    truepeak_take_back(out.codec);
    truepeak_take_back(out.codec);
    EXPECT(send_step(&out, input) == TRUEPEAK_OK && send_step(&control, input) == TRUEPEAK_OK);
    EXPECT(same_payload(&out, &control));
    close_sender(&out);
    close_sender(&control);
    free(all_nan);
    free(input);
}

static void a_step_that_is_not_finite_changes_nothing(random_source *source)
{
    for (size_t which = 0; which < 4 * METHODS; which++) {
        truepeak_settings settings = random_settings((truepeak_method)(which / 4), source);
        settings.feedback = true;
        settings.form = which % 4 ? TRUEPEAK_FAST : TRUEPEAK_REFERENCE;
        settings.threads = which % 4 == 3 ? 2 : 1;
        trying("a NaN in %s, case %zu", truepeak_method_name(settings.method), which % 4);
        spoil_one_step(settings, which % 4 < 2 ? 1001 : 70001, source);
    }
}

static void a_new_size_is_refused(random_source *source)
{
    float *input = make_input(NORMAL, 200, 1);
    for (truepeak_method method = 0; method <= TRUEPEAK_POWERSGD; method++) {
        truepeak_settings settings = random_settings(method, source);
        settings.feedback = true;
        sender out = open_sender(&settings, 100);
        sender control = open_sender(&settings, 100);
        EXPECT(send_step(&out, input) == TRUEPEAK_OK && send_step(&control, input) == TRUEPEAK_OK);
        EXPECT(truepeak_decode(NULL, out.payload, out.bytes, input, 99) == TRUEPEAK_SIZE_CHANGED);
        EXPECT(truepeak_encode(out.codec, input, 200, out.payload, SIZE_MAX, &out.bytes) ==
               TRUEPEAK_SIZE_CHANGED);
        EXPECT(truepeak_encode(out.codec, input, 100, out.payload, 32, &out.bytes) ==
               TRUEPEAK_NO_ROOM);
        EXPECT(send_step(&out, input) == TRUEPEAK_OK && send_step(&control, input) == TRUEPEAK_OK);
        EXPECT(same_payload(&out, &control));
        close_sender(&out);
        close_sender(&control);
    }
    EXPECT(strstr(truepeak_status_text(TRUEPEAK_SIZE_CHANGED), "refused") != NULL);
    free(input);
}

static void a_restored_codec_gives_the_same_payloads(random_source *source)
{
    enum { COUNT = 2500 };
    for (size_t which = 0; which < 4 * METHODS; which++) {
        truepeak_settings settings = random_settings((truepeak_method)(which / 4), source);
        settings.feedback = which % 4 > 0;
        settings.warmup_steps = which % 4 == 3 ? 4 : 0;
        trying("the state of %s, case %zu", truepeak_method_name(settings.method), which % 4);
        sender out = open_sender(&settings, COUNT);
        sender later = open_sender(&settings, COUNT);
        for (size_t step = 0; step < 6; step++) {
            float *input = make_input(NORMAL, COUNT, step);
            if (step == 3) {
                size_t bytes = truepeak_state_capacity(out.codec);
                void *state = allocate(bytes, 1);
                EXPECT(truepeak_state_save(out.codec, state, bytes, &bytes) == TRUEPEAK_OK);
                EXPECT(truepeak_state_restore(later.codec, state, bytes) == TRUEPEAK_OK);
                free(state);
            }
            EXPECT(send_step(&out, input) == TRUEPEAK_OK);
            EXPECT(step < 3 ||
                   (send_step(&later, input) == TRUEPEAK_OK && same_payload(&out, &later)));
            free(input);
        }
        close_sender(&out);
        close_sender(&later);
    }
}

static void limits_are_stated(random_source *source)
{
    truepeak_settings settings = random_settings(TRUEPEAK_TOPK, source);
    truepeak_codec *codec = NULL;
    EXPECT(!truepeak_settings_fault(&settings, TRUEPEAK_MOST_ELEMENTS));
    EXPECT(strstr(truepeak_settings_fault(&settings, (size_t)TRUEPEAK_MOST_ELEMENTS + 1),
                  "4,294,967,295") != NULL);
    EXPECT(truepeak_codec_create(&settings, 0, &codec) == TRUEPEAK_BAD_ARGUMENT && !codec);
    settings.ratio = NAN;
    EXPECT(strstr(truepeak_settings_fault(&settings, 1), "ratio") != NULL);
}

int main(void)
{
    static void (*const tests[])(random_source *) = {
        topk_is_a_stable_sort_past_16_bit_indices,
        topk_is_exact_whatever_the_sample_says,
        payloads_have_their_real_sizes,
        random_rounding_has_no_bias,
        zeros_and_constants_come_through,
        powersgd_finds_a_low_rank_even_after_zeros,
        feedback_is_what_was_lost_and_decays,
        a_step_that_is_not_finite_changes_nothing,
        a_new_size_is_refused,
        a_restored_codec_gives_the_same_payloads,
        limits_are_stated,
    };
    for (size_t i = 0; i < COUNT_OF(tests); i++) {
        trying("test %zu", i);
        tests[i](&(random_source){i});
    }
    return EXIT_SUCCESS;
}
