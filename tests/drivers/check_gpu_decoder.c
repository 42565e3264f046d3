/* Checks the GPUs' decoder engine against the reference, on small seeded shapes.
 *
 * Usage: check_gpu_decoder BACK_END TESTS [LIBRARY_FOLDER], where TESTS is a pattern of names.
 * Under OpenCL, which has no library, our own kernels do everything. */
#include "backends/backend.h"
#include "backends/gpu/decoder_engine.h"
#include "backends/gpu/decoder_plan.h"
#include "check.h"
#include "workloads/decoder_check.h"
#include "workloads/decoder_context.h"

#define LLAMA_3 .norm_epsilon = 1e-5, .rope_theta = 500000, .scaling = {8, 1, 4, 16}

/* Three query heads share each key, the vocabulary is odd, and heads are not a power of two. */
static const decoder_shape usual = {.blocks = 2,
                                    .hidden = 64,
                                    .intermediate = 96,
                                    .heads = 6,
                                    .kv_heads = 2,
                                    .head_size = 48,
                                    .vocabulary = 61,
                                    .most_positions = 1024,
                                    LLAMA_3};

static const dtype types[] = {DTYPE_FP32, DTYPE_BF16, DTYPE_FP16, DTYPE_INT8};

typedef struct {
    decoder model;
    decoder_weights weights;
    decoder_engine *engine;
    uint32_t *tokens;
} opened_decoder;

static gpu_device *on;
static error problem;

#define assert_ok(call) assert_string_equal((call) ? "" : problem.message, "")

static opened_decoder *open_decoder(const decoder_shape *shape, dtype type, size_t batch,
                                    size_t positions)
{
    opened_decoder *self = allocate(1, sizeof *self);
    self->model = decoder_of(shape);
    self->tokens = allocate(batch * positions, sizeof *self->tokens);
    for (size_t i = 0; i < batch * positions; i++) {
        self->tokens[i] = (uint32_t)((i * i + 7 * i + 60) % shape->vocabulary);
    }
    const decoder_request request = {&on->base, &self->model, &self->weights,
                                     batch,     positions,    batch * positions};
    assert_ok(decoder_weights_open(&self->model, NULL, type, 5, &self->weights, &problem));
    assert_ok(gpu_decoder_ops.open(&request, &self->engine, &problem));
    assert_ok(gpu_decoder_ops.write_tokens(self->engine, self->tokens, &problem));
    gpu_decoder_ops.poison(self->engine, 0);
    return self;
}

static void close_decoder(opened_decoder *self)
{
    gpu_decoder_ops.close(self->engine);
    decoder_weights_close(&self->weights);
    decoder_free(&self->model);
    free(self->tokens);
    free(self);
}

static float *read_logits(const opened_decoder *self, decoder_step step)
{
    float *logits = allocate(step.sequences * self->model.shape.vocabulary, sizeof *logits);
    assert_ok(gpu_decoder_ops.read(self->engine, SLOT_LOGITS, step.first_sequence, step.sequences,
                                   logits, &problem));
    return logits;
}

/* Checks each layer, and that the whole step gives the same bits. Returns its logits. */
static float *check_step(const opened_decoder *self, decoder_step step)
{
    assert_ok(check_decoder_step(self->engine, &step, self->tokens, 1, &problem));
    float *by_layers = read_logits(self, step);
    assert_ok(gpu_decoder_ops.prepare(self->engine, &step, &problem));
    gpu_decoder_ops.poison(self->engine, self->engine->request.positions);
    gpu_decoder_ops.run(self->engine, &step);
    float *whole = read_logits(self, step);
    assert_memory_equal(whole, by_layers,
                        step.sequences * self->model.shape.vocabulary * sizeof *whole);
    free(by_layers);
    return whole;
}

static double relative_error(const float *found, const float *expected, size_t count)
{
    double off = 0;
    double size = 0;
    for (size_t i = 0; i < count; i++) {
        off += pow((double)found[i] - expected[i], 2);
        size += pow(expected[i], 2);
    }
    return sqrt(off / size);
}

/* Prefills all but the first sequence together, decodes a token, and prefills the same tokens. */
static void check_both_phases(const decoder_shape *shape, dtype type, size_t batch, size_t seq)
{
    opened_decoder *self = open_decoder(shape, type, batch, seq + 1);
    free(check_step(self, (decoder_step){0, 1, 0, seq, true}));
    if (batch > 1) {
        free(check_step(self, (decoder_step){1, batch - 1, 0, seq, true}));
    }
    float *decoded = check_step(self, (decoder_step){0, batch, seq, 1, true});
    const decoder_step whole = {0, batch, 0, seq + 1, true};
    gpu_decoder_ops.poison(self->engine, 0);
    gpu_decoder_ops.run(self->engine, &whole);
    float *prefilled = read_logits(self, whole);
    assert_true(relative_error(decoded, prefilled, batch * shape->vocabulary) <
                (type == DTYPE_FP32 ? 1e-5 : 3e-2));
    free(prefilled);
    free(decoded);
    close_decoder(self);
}

TEST(every_type_agrees_in_both_phases)
{
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        decoder_shape shape = usual;
        shape.tied = i % 2;
        /* In int8, the prefills have rows enough to be widened, and too few. */
        check_both_phases(&shape, types[i], 3, 9);
    }
}

/* Several tiles and spans, more query heads than a block takes, and the extremes of heads. */
TEST(long_and_wide_shapes_agree)
{
    decoder_shape shape = usual;
    shape.blocks = 1;
    shape.hidden = shape.intermediate = 32;
    shape.heads = 2;
    shape.kv_heads = 1;
    shape.head_size = 16;
    check_both_phases(&shape, DTYPE_FP32, 1, 130);
    shape.heads = 5;
    shape.head_size = LARGEST_HEAD_SIZE;
    check_both_phases(&shape, DTYPE_FP32, 1, 2);
    shape = usual;
    shape.blocks = 1;
    shape.hidden = 2048 + 32;
    shape.intermediate = 32;
    shape.heads = shape.kv_heads = 2;
    shape.head_size = 16;
    check_both_phases(&shape, DTYPE_INT8, 1, 2);
}

/* The spans are as long as they can be, and more than the threads that join them. */
TEST(a_long_context_agrees)
{
    enum { LENGTH = 17 * 256 + 70, WIDTH = 32 };
    decoder_shape shape = usual;
    shape.blocks = shape.heads = shape.kv_heads = 1;
    shape.head_size = WIDTH;
    opened_decoder *self = open_decoder(&shape, DTYPE_BF16, 2, LENGTH + 1);
    uint64_t hash = 0;
    assert_ok(seed_context(self->engine, LENGTH, 3, &hash, &problem));
    free(check_step(self, (decoder_step){0, 2, LENGTH, 1, true}));
    close_decoder(self);
}

TEST(the_weights_hash_is_repeatable_and_sees_one_bit)
{
    uint64_t hashes[3];
    opened_decoder *first = open_decoder(&usual, DTYPE_INT8, 1, 2);
    opened_decoder *second = open_decoder(&usual, DTYPE_INT8, 1, 2);
    const gpu_buffer scales = ((gpu_decoder *)second->engine)->layers[4].matrix.scales;
    assert_ok(gpu_decoder_ops.hash_weights(first->engine, &hashes[0], &problem));
    assert_ok(gpu_decoder_ops.hash_weights(second->engine, &hashes[1], &problem));
    uint8_t *bytes = gpu_fetch(on, scales, 100);
    bytes[99] ^= 0x80;
    gpu_send(on, scales, bytes, 100);
    assert_ok(gpu_decoder_ops.hash_weights(second->engine, &hashes[2], &problem));
    assert_true(hashes[0] == hashes[1] && hashes[1] != hashes[2]);
    free(bytes);
    close_decoder(second);
    close_decoder(first);
}

TEST(one_small_shape_agrees)
{
    const decoder_shape shape = {.blocks = 1,
                                 .hidden = 32,
                                 .intermediate = 32,
                                 .heads = 2,
                                 .kv_heads = 1,
                                 .head_size = 16,
                                 .vocabulary = 5,
                                 .most_positions = 8,
                                 LLAMA_3};
    opened_decoder *self = open_decoder(&shape, DTYPE_INT8, 1, 4);
    assert_ok(check_decoder_step(self->engine, &(decoder_step){0, 1, 0, 3, true}, self->tokens, 1,
                                 &problem));
    assert_ok(check_decoder_step(self->engine, &(decoder_step){0, 1, 3, 1, true}, self->tokens, 1,
                                 &problem));
    close_decoder(self);
}

/* Opens the back end's last device that is a CPU, or else its first. */
static bool open_gpu(const char *back_end_name, const char *folder)
{
    gpu_discovery found = find_back_end(back_end_name)->discover(folder);
    const gpu_info *chosen = found.gpus.items;
    FOR_EACH (gpu, &found.gpus) {
        chosen = gpu->is_cpu ? gpu : chosen;
    }
    const bool opened = chosen && gpu_open(chosen, &on, &problem);
    SCHEMA_FREE(gpu_discovery, &found);
    return opened;
}

int main(int count, char **arguments)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_agrees_in_both_phases),
        cmocka_unit_test(long_and_wide_shapes_agree),
        cmocka_unit_test(a_long_context_agrees),
        cmocka_unit_test(the_weights_hash_is_repeatable_and_sees_one_bit),
        cmocka_unit_test(one_small_shape_agrees),
    };
    if (count < 3 || !open_gpu(arguments[1], arguments[3])) {
        return EXIT_FAILURE;
    }
    print_message("on %s\n", on->info.name);
    cmocka_set_test_filter(arguments[2]);
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    on->base.ops->close(&on->base);
    return failures;
}
