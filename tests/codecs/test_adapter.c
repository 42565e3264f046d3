/* The model of an exchange, and the adapter, on made-up costs and links. Nothing here is timed. */
#include "workers.h"

enum { COUNT = 1000, DENSE = 0, BF16, BYTES, TOPK, OPTIONS };

static const truepeak_link fast_link = {1e11, 1e-6};
static const truepeak_link slow_link = {1e7, 1e-6};

static void make_options(uint32_t workers, truepeak_option options[OPTIONS])
{
    static const truepeak_method methods[] = {TRUEPEAK_NONE, TRUEPEAK_BF16, TRUEPEAK_QUANTIZE,
                                              TRUEPEAK_TOPK};
    static const double costs[][3] = {
        {0, 1e8, 0}, {0.01, 5e7, 0.0001}, {0.02, 2.5e7, 0.001}, {0.04, 1.5e6, 0.04}};
    for (size_t i = 0; i < OPTIONS; i++) {
        options[i] = (truepeak_option){truepeak_default_settings(methods[i]), costs[i][0],
                                       .payload_bytes = costs[i][1], .error = costs[i][2]};
        options[i].settings.workers = workers;
        options[i].settings.feedback = i > BF16;
    }
}

static truepeak_adapter *make_adapter(uint32_t workers, double error_budget)
{
    truepeak_option options[OPTIONS];
    truepeak_adapter *adapter = NULL;
    make_options(workers, options);
    EXPECT(truepeak_adapter_create(options, OPTIONS, COUNT, error_budget, &adapter) == TRUEPEAK_OK);
    return adapter;
}

static size_t observe(truepeak_adapter *adapter, truepeak_link link,
                      const truepeak_signals *signals, size_t steps)
{
    for (size_t i = 0; i < steps; i++) {
        EXPECT(truepeak_adapter_observe(adapter, NULL, link, signals) == TRUEPEAK_OK);
    }
    return truepeak_adapter_choice(adapter);
}

static void the_model_is_the_ring_and_the_gather(void)
{
    truepeak_option options[OPTIONS];
    make_options(8, options);
    options[TOPK].add_seconds = 0.001;
    const truepeak_link link = {1e9, 1e-3};
    EXPECT(fabs(truepeak_predict_seconds(&options[DENSE], link) - (0.014 + 0.175)) < 1e-12);
    EXPECT(fabs(truepeak_predict_seconds(&options[TOPK], link) - (0.047 + 0.007 + 0.0105)) < 1e-12);
    EXPECT(truepeak_option_cost(&options[BYTES]).wire_bytes ==
           truepeak_option_cost(&options[DENSE]).wire_bytes);
}

static void a_slower_link_never_gets_more_bytes(void)
{
    for (uint32_t workers = 2; workers <= 256; workers *= 2) {
        truepeak_option options[OPTIONS];
        make_options(workers, options);
        truepeak_adapter *following = make_adapter(workers, 1);
        const truepeak_option *before = options;
        for (int step = 0; step < 60; step++) {
            const truepeak_link link = {1e12 * pow(0.8, step), 1e-5};
            trying("%u workers at %g B/s", workers, link.bytes_per_second);
            const truepeak_option *chosen = &options[observe(following, link, NULL, 300)];
            EXPECT(truepeak_option_cost(chosen).wire_bytes <=
                   truepeak_option_cost(before).wire_bytes);
            EXPECT(chosen->payload_bytes <= before->payload_bytes);
            for (size_t i = 0; i < OPTIONS; i++) {
                EXPECT(truepeak_predict_seconds(chosen, link) <
                       1.07 * truepeak_predict_seconds(&options[i], link));
            }
            before = chosen;
        }
        EXPECT(before != options);
        truepeak_adapter_destroy(following);
    }
}

static void it_follows_the_link_within_its_budget(void)
{
    truepeak_adapter *adapter = make_adapter(2, 0.05);
    EXPECT(observe(adapter, slow_link, NULL, 1) == TOPK);
    EXPECT(observe(adapter, fast_link, NULL, 1) == TOPK);
    EXPECT(observe(adapter, slow_link, NULL, 20) == TOPK);
    EXPECT(observe(adapter, fast_link, NULL, 5) == DENSE);
    EXPECT(observe(adapter, slow_link, NULL, 5) == TOPK);
    EXPECT(observe(adapter, fast_link, NULL, 5) == TOPK);
    truepeak_adapter_destroy(adapter);
    adapter = make_adapter(2, 0.01);
    EXPECT(observe(adapter, slow_link, NULL, 9) == BYTES);
    truepeak_adapter_destroy(adapter);
}

typedef enum { NOISY, DRIFTING, FLATTERING } link_habit;

/* Round the rate at which 8 bits and top-k are level, or letting small payloads through at once. */
static size_t count_changes(link_habit habit)
{
    truepeak_adapter *adapter = make_adapter(2, 1);
    random_source source = {1};
    size_t changes = 0;
    for (size_t step = 0, before = DENSE; step < 3000; step++) {
        const double drift = habit == DRIFTING ? pow(3, sin((double)step / 10)) : 1;
        const truepeak_link level = {1.175e9 * drift * (0.8 + 0.4 * random_uniform(&source)), 1e-6};
        const truepeak_link bursty = before == TOPK ? fast_link : slow_link;
        const size_t now = observe(adapter, habit == FLATTERING ? bursty : level, NULL, 1);
        changes += now != before;
        before = now;
    }
    truepeak_adapter_destroy(adapter);
    return changes;
}

static void it_compresses_less_when_training_falters(void)
{
    static const truepeak_signals trouble[] = {{NAN, 10, NAN}, {NAN, NAN, 0.01}};
    truepeak_adapter *adapter = make_adapter(2, 1);
    double loss = 10;
    for (size_t which = 0; which <= COUNT_OF(trouble); which++) {
        trying("trouble %zu", which);
        for (size_t step = 0; step < 100; step++) {
            loss *= 0.99;
            const size_t now = observe(adapter, slow_link, &(truepeak_signals){loss, 1, 0.1}, 1);
            EXPECT(now == TOPK || (which > 0 && step < 60));
        }
        const bool stalls = which == COUNT_OF(trouble);
        EXPECT(observe(adapter, slow_link,
                       stalls ? &(truepeak_signals){loss, 1, 0.1} : &trouble[which],
                       stalls ? 120 : 1) == BYTES);
    }
    truepeak_adapter_destroy(adapter);
}

/* Each worker sees a link and signals of its own, and the residual goes with the choice. */
static void agree(const truepeak_group *group, uint32_t worker, void *shared)
{
    (void)shared;
    truepeak_adapter *adapter = make_adapter(WORKERS, 1);
    random_source source = {worker};
    float *gradient = make_input(NORMAL, COUNT, worker);
    float received[COUNT] = {0};
    float sent[COUNT] = {0};
    float sum[COUNT];
    unsigned used = 0;
    for (size_t step = 0; step < 300; step++) {
        const double rate = 1e9 * pow(300, sin((double)step / 15) + random_uniform(&source) / 2);
        const truepeak_signals signals = {NAN, worker == 2 && step == 70 ? 100 : 1, NAN};
        EXPECT(truepeak_adapter_observe(adapter, group, (truepeak_link){rate, 1e-6}, &signals) ==
               TRUEPEAK_OK);
        const size_t own = truepeak_adapter_choice(adapter);
        size_t all[WORKERS];
        group->gather(group->context, &own, sizeof own, all);
        EXPECT(all[0] == own && (step != 70 || own != TOPK));
        used |= 1U << own;
        EXPECT((step % 10 ? truepeak_exchange(truepeak_adapter_codec(adapter), group, gradient, sum,
                                              COUNT, NULL)
                          : truepeak_adapter_exchange(adapter, group, gradient, sum, COUNT, NULL,
                                                      NULL)) == TRUEPEAK_OK);
        truepeak_add_terms(TRUEPEAK_FP32_TERMS, received, sum, COUNT);
        truepeak_add_terms(TRUEPEAK_FP32_TERMS, sent, gradient, COUNT);
    }
    const float *residual = truepeak_residual(truepeak_adapter_codec(adapter));
    for (size_t i = 0; residual && i < COUNT; i++) {
        sent[i] -= residual[i];
    }
    group->sum(group->context, sent, COUNT, TRUEPEAK_FP32_TERMS);
    EXPECT(used & 1 << DENSE && used & 1 << TOPK);
    EXPECT(relative_error(received, sent, COUNT) < 0.003);
    truepeak_adapter_destroy(adapter);
    free(gradient);
}

static void feedback_pays_back_the_error_of_one_step(void)
{
    enum { LARGE = 100000 };
    float *gradient = make_input(NORMAL, LARGE, 1);
    truepeak_settings settings = truepeak_default_settings(TRUEPEAK_TOPK);
    double error = 0;
    EXPECT(truepeak_accumulated_error(&settings, gradient, LARGE, &error) == TRUEPEAK_OK);
    EXPECT(error > 0.9);
    settings.feedback = true;
    EXPECT(truepeak_accumulated_error(&settings, gradient, LARGE, &error) == TRUEPEAK_OK);
    EXPECT(error > 0.02 && error < 0.06);
    free(gradient);
}

int main(void)
{
    the_model_is_the_ring_and_the_gather();
    a_slower_link_never_gets_more_bytes();
    it_follows_the_link_within_its_budget();
    EXPECT(count_changes(NOISY) <= 2);
    EXPECT(count_changes(DRIFTING) <= 8);
    EXPECT(count_changes(FLATTERING) <= 13);
    it_compresses_less_when_training_falters();
    run_workers(agree, NULL);
    feedback_pays_back_the_error_of_one_step();
    return EXIT_SUCCESS;
}
