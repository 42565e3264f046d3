/* The CPU's decoder and attention on more threads than this machine may have, and whether the
 * attention workload's check catches a wrong output. */
#include "backends/cpu/attention_tasks.h"
#include "backends/cpu/barrier.h"
#include "backends/cpu/cpu.h"
#include "backends/cpu/machine.h"
#include "backends/cpu/matrix_unit.h"
#include "check.h"
#include "kernels/peak.h"
#include "model/metrics.h"
#include "util/alloc.h"
#include "util/word_hash.h"
#include "workloads/attention_case.h"
#include "workloads/decoder_check.h"

#include <stdatomic.h>

enum { MOST_THREADS = 384, BATCH = 4, CONTEXT = 263, VOCABULARY = 203 };

static cpu_machine machine;

typedef struct {
    size_t cpus[MOST_THREADS];
    cpu_placement placement;
    device *on;
} team;

/* Where there are too few CPUs, the threads take turns on them. */
static void open_team(team *self, size_t threads)
{
    const cpu_placement all = cpu_place_threads(&machine, machine.slots, machine.slot_count);
    for (size_t i = 0; i < threads; i++) {
        self->cpus[i] = all.cpus.items[i % all.cpus.count];
    }
    free(all.cpus.items);
    free(all.shared.items);
    self->placement = (cpu_placement){.cpus = {.items = self->cpus, .count = threads}};
    error problem;
    device *opened = NULL;
    assert_true(cpu_open(&self->placement, &opened, &problem));
    self->on = opened;
}

typedef struct {
    barrier *meeting;
    size_t threads;
    atomic_size_t arrivals, early;
} meetings;

static void meet_often(void *argument, size_t thread)
{
    meetings *self = argument;
    for (size_t round = 1; round <= 12; round++) {
        self->arrivals++;
        barrier_wait(self->meeting, thread, &(upcoming_reads){{argument}, thread % 2});
        self->early += self->arrivals < round * self->threads;
    }
}

TEST(no_thread_passes_a_barrier_before_all_arrive)
{
    static const size_t sizes[] = {1, 2, 3, 8, 9, 19};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        team own = {0};
        open_team(&own, sizes[i]);
        meetings all = {barrier_new(sizes[i]), sizes[i]};
        cpu_launch(own.on, meet_often, &all);
        assert_int_equal(all.arrivals, 12 * sizes[i]);
        assert_int_equal(all.early, 0);
        free(all.meeting);
        own.on->ops->close(own.on);
    }
}

static uint64_t hash_logits(decoder_engine *engine, const decoder_step *step)
{
    float logits[BATCH * VOCABULARY];
    error problem;
    assert_true(engine->ops->read(engine, SLOT_LOGITS, step->first_sequence, step->sequences,
                                  logits, &problem));
    return hash_words(1, logits, step->sequences * VOCABULARY * sizeof *logits);
}

static void check_step(decoder_engine *engine, const decoder_step *step, const uint32_t *tokens)
{
    error problem;
    engine->ops->run(engine, step);
    const uint64_t whole = hash_logits(engine, step);
    if (!check_decoder_step(engine, step, tokens, 1, &problem)) {
        fail_msg("on %zu threads: %s", cpu_threads(engine->request.on), problem.message);
    }
    assert_true(hash_logits(engine, step) == whole);
}

/* No size is a multiple of the threads, and one sequence's heads have to be split among them. */
static void check_decoder(size_t threads, dtype type, const decoder_step *steps, size_t count)
{
    static const decoder_shape shape = {2, 96, 160, 6, 3, 16, VOCABULARY, 512, 1e-5, 1e4};
    uint32_t tokens[BATCH * (CONTEXT + 1)];
    for (size_t i = 0; i < COUNT_OF(tokens); i++) {
        tokens[i] = (uint32_t)(i * 37 % VOCABULARY);
    }
    team own = {0};
    open_team(&own, threads);
    decoder model = decoder_of(&shape);
    decoder_weights weights;
    decoder_engine *engine = NULL;
    error problem;
    assert_true(decoder_weights_open(&model, NULL, type, 1, &weights, &problem));
    assert_true(cpu_decoder_ops.open(&(decoder_request){own.on, &model, &weights, BATCH,
                                                        CONTEXT + 1, BATCH * CONTEXT, ISA_UNCAPPED},
                                     &engine, &problem));
    assert_true(engine->ops->write_tokens(engine, tokens, &problem));
    engine->ops->poison(engine, 0);
    for (size_t i = 0; i < count; i++) {
        check_step(engine, &steps[i], tokens);
    }
    engine->ops->close(engine);
    decoder_weights_close(&weights);
    decoder_free(&model);
    own.on->ops->close(own.on);
}

TEST(the_decoder_is_right_on_any_number_of_threads)
{
    static const decoder_step steps[] = {{0, BATCH, 0, CONTEXT - 7, false},
                                         {0, BATCH, CONTEXT - 7, 7, true},
                                         {0, BATCH, CONTEXT, 1, true},
                                         {1, 3, CONTEXT, 1, true},
                                         {2, 1, CONTEXT, 1, true}};
    check_decoder(1, DTYPE_FP16, steps, COUNT_OF(steps));
    check_decoder(2, DTYPE_INT8, steps, COUNT_OF(steps));
    check_decoder(5, DTYPE_BF16, steps, COUNT_OF(steps));
    check_decoder(11, DTYPE_FP32, steps, COUNT_OF(steps));
    /* More threads than rows, panels or heads. */
    check_decoder(37, DTYPE_INT8, &(decoder_step){0, BATCH, 0, 7, true}, 1);
}

typedef struct {
    key_value_cache cache;
    attention_step step;
} attending;

static void attend(void *argument, size_t thread)
{
    const attending *self = argument;
    attend_share(&self->cache, &self->step, thread);
}

/* All but the last token are a prompt, and the last is decoded. The second turn finds the counters
 * as the first left them. */
static void check_attention(size_t threads)
{
    enum { SEQ = 3 * PAGE_TOKENS + 6, HEADS = 2, SIZE = 16, WIDTH = HEADS * SIZE };
    const attention_shape shape = {1, SEQ, HEADS, 1, SIZE, DTYPE_FP32};
    static float held[4][SEQ][WIDTH];
    const attention_inputs inputs = {held[0], held[1], held[2]};
    fill_attention_inputs(&shape, 1, inputs);
    team own = {0};
    open_team(&own, threads);
    attending task;
    error problem;
    assert_true(cache_open(&task.cache, own.on, best_decoder_kernel(DTYPE_FP32, ISA_UNCAPPED),
                           (cache_shape){1, 1, SEQ, HEADS, 1, SIZE}, &problem));
    cache_write(&task.cache, &(cache_rows){0, 0, 1, 0, SEQ, inputs.keys, inputs.values});
    uint64_t hashes[2];
    for (size_t turn = 0; turn < COUNT_OF(hashes); turn++) {
        memset(held[3], 0xff, sizeof held[3]);
        for (size_t at = 0; at < SEQ; at += task.step.tokens) {
            const size_t tokens = at ? 1 : SEQ - 1;
            task.step = (attention_step){0,           0,     1,     at,     tokens,    held[0][at],
                                         held[3][at], WIDTH, WIDTH, tokens, DTYPE_FP32};
            cpu_launch(own.on, attend, &task);
        }
        if (!check_attention_output(&shape, inputs, held[3], 1, &hashes[turn], &problem)) {
            fail_msg("on %zu threads: %s", threads, problem.message);
        }
    }
    assert_true(hashes[0] == hashes[1]);
    cache_close(&task.cache);
    own.on->ops->close(own.on);
}

TEST(attention_gives_the_same_right_bits_on_more_threads_than_it_has_tasks)
{
    check_attention(7);
    check_attention(MOST_THREADS);
}

typedef enum { HEALTHY, SEES_NEXT_TOKEN, MISSES_OWN_TOKEN, WRONG_SCALE, WRONG_HEAD, ONE_NAN } fault;

static void attend_plainly(const attention_shape *shape, const double *const in[3], size_t row,
                           size_t head, fault kind, void *out)
{
    const size_t size = shape->head_size;
    const size_t first = row - row % shape->seq;
    const size_t used =
        kind == WRONG_HEAD ? head % shape->kv_heads : head / (shape->heads / shape->kv_heads);
    const size_t last = row + (kind == SEES_NEXT_TOKEN && (row + 1) % shape->seq) -
                        (kind == MISSES_OWN_TOKEN && row > first);
    double sums[LARGEST_HEAD_SIZE] = {0};
    double total = 0;
    for (size_t token = first; token <= last; token++) {
        const size_t at = (token * shape->kv_heads + used) * size;
        double score = 0;
        for (size_t i = 0; i < size; i++) {
            score += in[0][(row * shape->heads + head) * size + i] * in[1][at + i];
        }
        const double weight = exp(score / sqrt((double)size) * (kind == WRONG_SCALE ? M_LN2 : 1));
        total += weight;
        for (size_t i = 0; i < size; i++) {
            sums[i] += weight * in[2][at + i];
        }
    }
    for (size_t i = 0; i < size; i++) {
        const bool spoiled = kind == ONE_NAN && row == 77 && head == 2 && i == 5;
        dtype_store(shape->type, out, (row * shape->heads + head) * size + i,
                    spoiled ? NAN : sums[i] / total);
    }
}

static bool passes_check(dtype type, fault kind)
{
    enum { ROWS = 2 * 70, HEADS = 4, SIZE = 16, COUNT = ROWS * HEADS * SIZE };
    const attention_shape shape = {2, 70, HEADS, 2, SIZE, type};
    static float held[4][COUNT];
    static double numbers[3][COUNT];
    const attention_inputs inputs = {held[0], held[1], held[2]};
    fill_attention_inputs(&shape, 1, inputs);
    for (size_t i = 0; i < 3; i++) {
        dtype_load(type, held[i], COUNT, numbers[i]);
    }
    for (size_t i = 0; i < ROWS * HEADS; i++) {
        attend_plainly(&shape, (const double *const[]){numbers[0], numbers[1], numbers[2]},
                       i / HEADS, i % HEADS, kind, held[3]);
    }
    uint64_t hash = 0;
    error problem = {0};
    const bool ok = check_attention_output(&shape, inputs, held[3], 1, &hash, &problem);
    assert_true(ok || problem.kind == ERROR_WRONG);
    return ok;
}

TEST(the_check_of_attention_catches_each_fault)
{
    for (dtype type = DTYPE_FP32; type <= DTYPE_FP16; type++) {
        for (fault kind = HEALTHY; kind <= ONE_NAN; kind++) {
            assert_int_equal(passes_check(type, kind), kind == HEALTHY);
        }
    }
}

TEST(any_flipped_bit_changes_the_hash_of_words)
{
    unsigned char bytes[140] = {0};
    const uint64_t plain = hash_words(1, bytes, sizeof bytes);
    for (size_t bit = 0; bit < 8 * sizeof bytes; bit++) {
        bytes[bit / 8] = (unsigned char)(1 << bit % 8);
        assert_true(hash_words(1, bytes, sizeof bytes) != plain);
        bytes[bit / 8] = 0;
    }
}

TEST(a_matrix_unit_is_called_unused_only_where_there_is_one)
{
    for (dtype type = DTYPE_FP32; type <= DTYPE_INT8; type++) {
        const peak_kernel *widest = peak_widest_kernel(type, ISA_UNCAPPED);
        properties metrics = {0};
        note_unused_matrix_unit(best_decoder_kernel(type, ISA_C), ISA_UNCAPPED, &metrics);
        assert_int_equal(property_has(&metrics, metric_name(METRIC_UNIT_UNUSED)),
                         widest && peak_uses_matrix_unit(widest));
        properties_free(&metrics);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_thread_passes_a_barrier_before_all_arrive),
        cmocka_unit_test(the_decoder_is_right_on_any_number_of_threads),
        cmocka_unit_test(attention_gives_the_same_right_bits_on_more_threads_than_it_has_tasks),
        cmocka_unit_test(the_check_of_attention_catches_each_fault),
        cmocka_unit_test(any_flipped_bit_changes_the_hash_of_words),
        cmocka_unit_test(a_matrix_unit_is_called_unused_only_where_there_is_one),
    };
    error problem;
    assert_true(cpu_machine_discover(&machine, &problem));
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    cpu_machine_free(&machine);
    return failures;
}
