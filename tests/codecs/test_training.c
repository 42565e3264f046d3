/* Exchanges among four workers, and a classifier that they train together. */
#include "workers.h"

enum { COUNT = 5000, STEPS = 4 };

static truepeak_codec *join(truepeak_settings settings, uint32_t worker, size_t count)
{
    truepeak_codec *codec = NULL;
    settings.workers = WORKERS;
    settings.worker = worker;
    EXPECT(truepeak_codec_create(&settings, count, &codec) == TRUEPEAK_OK);
    return codec;
}

/* Over the steps, all that the workers had is either in the sums or in their residuals. */
static void lose_nothing(const truepeak_group *group, uint32_t worker, void *shared)
{
    const truepeak_settings *settings = shared;
    truepeak_codec *codec = join(*settings, worker, COUNT);
    float sent[COUNT] = {0};
    float received[COUNT] = {0};
    float sum[COUNT];
    trying("an exchange of %s", truepeak_method_name(settings->method));
    for (size_t step = 0; step < STEPS; step++) {
        /* The first worker's payload is empty under a threshold. */
        float *gradient = make_input(worker ? NORMAL : ALL_ZERO, COUNT, step * WORKERS + worker);
        const float was = gradient[77];
        gradient[77] = worker == step ? INFINITY : was;
        EXPECT(truepeak_exchange(codec, group, gradient, sum, COUNT, NULL) == TRUEPEAK_NOT_FINITE);
        gradient[77] = was;
        truepeak_add_terms(TRUEPEAK_FP32_TERMS, sent, gradient, COUNT);
        EXPECT(truepeak_exchange(codec, group, gradient, gradient, COUNT, NULL) == TRUEPEAK_OK);
        truepeak_add_terms(TRUEPEAK_FP32_TERMS, received, gradient, COUNT);
        free(gradient);
    }
    for (size_t i = 0; truepeak_residual(codec) && i < COUNT; i++) {
        sent[i] -= truepeak_residual(codec)[i];
    }
    group->sum(group->context, sent, COUNT, TRUEPEAK_FP32_TERMS);
    EXPECT(relative_error(received, sent, COUNT) <
           (settings->method == TRUEPEAK_BF16 ? 0.01 : 1e-4));
    truepeak_codec_destroy(codec);
}

enum {
    FEATURES = 64,
    CLASSES = 2 * WORKERS,
    WEIGHTS = FEATURES * CLASSES,
    EXAMPLES = 256, /* of each worker, which has two of the classes */
    BATCH = 8,
    TRAINING_STEPS = 1500
};

typedef struct {
    truepeak_settings settings;
    double losses[WORKERS];
} training;

/* Adds the gradient of the cross-entropy to `gradient`, and returns the loss. */
static double learn_from(const float *weights, const float *features, size_t label, float *gradient)
{
    double odds[CLASSES];
    double total = 0;
    for (size_t c = 0; c < CLASSES; c++) {
        float score = 0;
        for (size_t i = 0; i < FEATURES; i++) {
            score += weights[c * FEATURES + i] * features[i];
        }
        odds[c] = exp((double)score);
        total += odds[c];
    }
    for (size_t i = 0; i < WEIGHTS; i++) {
        const double surplus = odds[i / FEATURES] / total - (i / FEATURES == label);
        gradient[i] += (float)surplus * features[i % FEATURES];
    }
    return -log(odds[label] / total);
}

static void train(const truepeak_group *group, uint32_t worker, void *shared)
{
    training *self = shared;
    truepeak_codec *codec = join(self->settings, worker, WEIGHTS);
    float *centres = make_input(NORMAL, WEIGHTS, 100);
    float *examples = make_input(NORMAL, EXAMPLES * FEATURES, worker);
    for (size_t i = 0; i < EXAMPLES * FEATURES; i++) {
        examples[i] += 0.2F * centres[2 * worker * FEATURES + i % (2 * FEATURES)];
    }
    float weights[WEIGHTS] = {0};
    random_source source = {worker};
    for (size_t step = 0; step < TRAINING_STEPS; step++) {
        float gradient[WEIGHTS] = {0};
        for (size_t i = 0; i < BATCH; i++) {
            const size_t chosen = random_next(&source) % EXAMPLES;
            learn_from(weights, examples + chosen * FEATURES, 2 * worker + chosen % 2, gradient);
        }
        EXPECT(truepeak_exchange(codec, group, gradient, gradient, WEIGHTS, NULL) == TRUEPEAK_OK);
        const float rate = 0.003F * (1 - (float)step / TRAINING_STEPS);
        for (size_t i = 0; i < WEIGHTS; i++) {
            weights[i] -= rate * gradient[i];
        }
    }
    float unused[WEIGHTS] = {0};
    for (size_t i = 0; i < EXAMPLES; i++) {
        self->losses[worker] +=
            learn_from(weights, examples + i * FEATURES, 2 * worker + i % 2, unused) / EXAMPLES;
    }
    truepeak_codec_destroy(codec);
    free(examples);
    free(centres);
}

static double final_loss(truepeak_method method, bool feedback)
{
    training job = {truepeak_default_settings(method)};
    job.settings.feedback = feedback;
    run_workers(train, &job);
    double loss = 0;
    for (size_t i = 0; i < WORKERS; i++) {
        loss += job.losses[i] / WORKERS;
    }
    printf("%s %s feedback: loss %.4f\n", truepeak_method_name(method),
           feedback ? "with" : "without", loss);
    return loss;
}

static bool refuse_sum(void *context, void *terms, size_t count, truepeak_terms type)
{
    (void)terms;
    (void)count;
    (void)type;
    return context != NULL;
}

static bool refuse_gather(void *context, const void *own, size_t bytes, void *all)
{
    (void)own;
    (void)bytes;
    (void)all;
    return context != NULL;
}

static void survive_a_failed_link(const truepeak_settings *settings)
{
    truepeak_codec *codec = join(*settings, 0, COUNT);
    float *gradient = make_input(NORMAL, COUNT, 1);
    EXPECT(truepeak_exchange(codec, &(truepeak_group){refuse_sum, refuse_gather}, gradient,
                             gradient, COUNT, NULL) == TRUEPEAK_LINK_FAILED);
    EXPECT(truepeak_residual(codec) == NULL);
    truepeak_codec_destroy(codec);
    free(gradient);
}

int main(void)
{
    random_source source = {1};
    for (size_t which = 0; which < 2 * METHODS; which++) {
        truepeak_settings settings = random_settings((truepeak_method)(which / 2), &source);
        settings.feedback = true;
        settings.warmup_steps = (uint32_t)(which % 2);
        survive_a_failed_link(&settings);
        run_workers(lose_nothing, &settings);
    }
    const double dense = final_loss(TRUEPEAK_NONE, false);
    EXPECT(dense < log(CLASSES) / 2);
    EXPECT(final_loss(TRUEPEAK_TOPK, true) < 1.01 * dense);
    EXPECT(final_loss(TRUEPEAK_SIGN, true) < 1.01 * dense);
    EXPECT(final_loss(TRUEPEAK_TOPK, false) > 1.05 * dense);
    EXPECT(final_loss(TRUEPEAK_SIGN, false) > 1.05 * dense);
    return EXIT_SUCCESS;
}
