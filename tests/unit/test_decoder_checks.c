/* The decoder's sizes and types, and whether its verification catches a faulty engine. The linker
 * hands the workload the engine below in place of the CPU's own. */
#include "backends/cpu/cpu.h"
#include "backends/cpu/decoder_layers.h"
#include "check.h"
#include "nets/decoder_shapes.h"
#include "nets/decoder_shards.h"
#include "util/file.h"
#include "util/halves.h"
#include "util/tensor_file.h"
#include "workloads/decoder_case.h"

#include <unistd.h>

typedef enum {
    HEALTHY,
    SKIPS_LAYER,
    SKIPS_LAYER_WHEN_TIMED,
    DOES_NOTHING_WHEN_TIMED,
    SWAPS_MATRICES,
    TURNS_THE_WRONG_WAY,
    MISSES_NEWEST_TOKEN,
    KEEPS_STALE_CACHE,
    MIXES_UP_SEQUENCES,
    LOADS_A_WRONG_BIT,
    FLIPS_A_WEIGHT,
    FLIPS_A_KEY,
} fault;

/* The layers of the second block. */
enum { QKV = 6, ATTENTION, PROJECTION, SWIGLU, DOWN, LAYERS = 17 };

static const char *const types[] = {"fp32", "bf16", "fp16", "int8"};

static struct {
    fault kind;
    size_t layer;
    decoder_engine *engine;
    decoder_engine_ops ops;
} planted;

static char folder[] = "/tmp/truepeak-decoder-XXXXXX";
static device *cpu;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names. */
extern const decoder_engine_ops __real_cpu_decoder_ops, __wrap_cpu_decoder_ops;
#define REAL __real_cpu_decoder_ops

static void flip_weight(void)
{
    ((cpu_decoder *)planted.engine)->weights.memory[1000] ^= 1;
}

/* Leaves the step's last position of its last sequence as the previous position is. */
static void make_stale(decoder_engine *engine, const decoder_step *step, size_t block)
{
    float keys[LARGEST_HEAD_SIZE];
    float values[LARGEST_HEAD_SIZE];
    error problem;
    cache_span span = {block, step->sequences - 1, step->position + step->tokens - 2, 1};
    assert_true(REAL.read_cache(engine, &span, keys, values, &problem));
    span.position++;
    assert_true(REAL.write_cache(engine, &span, keys, values, &problem));
}

static void run_faulty_layer(decoder_engine *engine, const decoder_step *step, size_t index)
{
    const fault kind = index == planted.layer ? planted.kind : HEALTHY;
    decoder_step taken = *step;
    taken.position -= kind == MISSES_NEWEST_TOKEN;
    if (kind == MIXES_UP_SEQUENCES) {
        taken = (decoder_step){1, 1, step->position, step->tokens, true};
        REAL.run_layer(engine, step, index);
    }
    if (kind != SKIPS_LAYER) {
        REAL.run_layer(engine, &taken, index);
    }
    if (kind == KEEPS_STALE_CACHE) {
        make_stale(engine, step, engine->request.model->layers[index].block);
    }
}

static void run_faultily(decoder_engine *engine, const decoder_step *step)
{
    for (size_t i = 0; planted.kind != DOES_NOTHING_WHEN_TIMED && i < LAYERS; i++) {
        if (planted.kind != SKIPS_LAYER_WHEN_TIMED || i != planted.layer) {
            run_faulty_layer(engine, step, i);
        }
    }
}

static void swap_last_matrices(decoder_layer *of)
{
    decoder_tensor *last = &of->matrices[of->matrix_count - 1];
    const decoder_tensor kept = *last;
    *last = last[-1];
    last[-1] = kept;
}

static bool open_faulty(const decoder_request *request, decoder_engine **opened, error *problem)
{
    if (planted.kind == SWAPS_MATRICES) {
        swap_last_matrices(&request->model->layers[planted.layer]);
    }
    assert_true(REAL.open(request, opened, problem));
    if (planted.kind == SWAPS_MATRICES) {
        swap_last_matrices(&request->model->layers[planted.layer]);
    }
    planted.engine = *opened;
    planted.ops = REAL;
    planted.ops.run = planted.kind == HEALTHY ? REAL.run : run_faultily;
    planted.ops.run_layer = run_faulty_layer;
    (*opened)->ops = &planted.ops;
    const size_t sines = request->positions * request->model->shape.head_size / 2;
    for (size_t i = 0; planted.kind == TURNS_THE_WRONG_WAY && i < sines; i++) {
        ((cpu_decoder *)*opened)->sines[i] *= -1;
    }
    if (planted.kind == LOADS_A_WRONG_BIT) {
        flip_weight();
    }
    return true;
}

static bool write_tokens(decoder_engine *engine, const uint32_t *tokens, error *problem)
{
    return REAL.write_tokens(engine, tokens, problem);
}

static bool hash_weights(decoder_engine *engine, uint64_t *hash, error *problem)
{
    return REAL.hash_weights(engine, hash, problem);
}

const decoder_engine_ops __wrap_cpu_decoder_ops = {
    .open = open_faulty, .write_tokens = write_tokens, .hash_weights = hash_weights};
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void flip_key(void)
{
    uint16_t keys[2 * LARGEST_HEAD_SIZE];
    uint16_t values[2 * LARGEST_HEAD_SIZE];
    const cache_span span = {1, 1, 3, 1};
    error problem;
    assert_true(REAL.read_cache(planted.engine, &span, keys, values, &problem));
    keys[6] ^= 1;
    assert_true(REAL.write_cache(planted.engine, &span, keys, values, &problem));
}

/* Returns the round's fingerprint, or 0 where it fails. */
static uint64_t make_round(const char *phase, const char *type, fault kind, size_t layer,
                           error *problem)
{
    const workload *work = workload_named("decoder");
    const workload_form *form = work->forms[DEVICE_CPU];
    properties params = PROPERTIES({"phase", scalar_text(phase)}, {"batch", scalar_count(2)},
                                   {"seq", scalar_count(9)}, {"dtype", scalar_text(type)},
                                   {"weights", scalar_text(folder)});
    const workload_job job = {
        cpu, &params, {.threads = 1, .work = work}, .seed = 5, .cap = ISA_UNCAPPED};
    void *state = allocate(1, form->state_bytes);
    planted.kind = kind;
    planted.layer = layer;
    assert_int_equal(form->setup(state, &job, problem), 1);
    form->run(state, 0, 1);
    form->poison(state);
    form->run(state, 0, 2);
    if (kind == FLIPS_A_WEIGHT || kind == FLIPS_A_KEY) {
        (kind == FLIPS_A_WEIGHT ? flip_weight : flip_key)();
    }
    const uint64_t fingerprint = form->verify(state, 0, problem) ? form->fingerprint(state) : 0;
    form->teardown(state);
    free(state);
    properties_free(&params);
    return fingerprint;
}

static void assert_caught(const char *phase, fault kind, size_t layer, const char *words)
{
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        error problem = {0};
        if (make_round(phase, types[i], kind, layer, &problem)) {
            fail_msg("%s in %s passed with fault %d in layer %zu", phase, types[i], kind, layer);
        }
        assert_contains(problem.message, words);
        assert_int_equal(problem.kind, ERROR_WRONG);
    }
}

static void assert_caught_in_both(fault kind, size_t layer, const char *words)
{
    assert_caught("prefill", kind, layer, words);
    assert_caught("decode", kind, layer, words);
}

TEST(a_healthy_engine_passes_with_the_same_fingerprint_and_one_wrong_bit_changes_it)
{
    for (size_t i = 0; i < 2 * COUNT_OF(types); i++) {
        const char *phase = i % 2 ? "decode" : "prefill";
        error problem = {0};
        const uint64_t first = make_round(phase, types[i / 2], HEALTHY, 0, &problem);
        assert_string_equal(problem.message, "");
        assert_true(first && make_round(phase, types[i / 2], HEALTHY, 0, &problem) == first);
        assert_true(make_round(phase, types[i / 2], LOADS_A_WRONG_BIT, 0, &problem) != first);
    }
}

TEST(a_wrong_layer_is_named)
{
    assert_caught_in_both(SKIPS_LAYER, 0, "layer embed_tokens");
    assert_caught_in_both(SKIPS_LAYER, QKV, "layer layers.1.qkv");
    assert_caught_in_both(SKIPS_LAYER, ATTENTION, "layer layers.1.attention");
    assert_caught_in_both(SKIPS_LAYER, PROJECTION, "layer layers.1.o_proj");
    assert_caught_in_both(SKIPS_LAYER, SWIGLU, "layer layers.1.gate_up");
    assert_caught_in_both(SKIPS_LAYER, DOWN, "layer layers.1.down_proj");
    assert_caught_in_both(SKIPS_LAYER, LAYERS - 2, "layer layers.2.down_proj");
    assert_caught_in_both(SKIPS_LAYER, LAYERS - 1, "layer lm_head");
    assert_caught_in_both(SWAPS_MATRICES, SWIGLU, "layer layers.1.gate_up");
    assert_caught_in_both(TURNS_THE_WRONG_WAY, 0, "layer layers.0.qkv");
}

TEST(a_timed_run_that_saves_work_is_caught)
{
    assert_caught_in_both(SKIPS_LAYER_WHEN_TIMED, PROJECTION, "the timed run's logits differ");
    assert_caught_in_both(DOES_NOTHING_WHEN_TIMED, 0, "the timed run's logits differ");
}

TEST(one_flipped_bit_of_a_weight_or_of_the_context_is_caught)
{
    assert_caught_in_both(FLIPS_A_WEIGHT, 0, "the weights in memory changed");
    assert_caught("decode", FLIPS_A_KEY, 0, "the key-value cache of layers.1");
}

TEST(a_stale_cache_is_caught)
{
    assert_caught_in_both(KEEPS_STALE_CACHE, QKV, "layer layers.1.qkv");
    assert_caught("decode", MISSES_NEWEST_TOKEN, ATTENTION, "layer layers.1.attention");
    assert_caught("decode", MIXES_UP_SEQUENCES, ATTENTION, "layer layers.1.attention");
}

TEST(the_built_in_models_have_their_published_sizes)
{
    static const double parameters[] = {134515008, 1235814400, 8030261248, 70553706496};
    static const double cache_bytes[] = {23040, 32768, 131072, 327680};
    for (size_t i = 0; decoder_model_names[i]; i++) {
        decoder_shape shape;
        error problem;
        assert_true(decoder_shape_for(decoder_model_names[i], NULL, &shape, &problem));
        assert_near(decoder_matrix_weights(&shape) + decoder_gain_count(&shape), parameters[i]);
        assert_near(decoder_cache_bytes(&shape, DTYPE_BF16), cache_bytes[i]);
    }
}

static double operations_of(const decoder *model, const step_list *steps)
{
    double operations = 0;
    FOR_EACH (step, steps) {
        for (size_t i = 0; i < model->count; i++) {
            operations += decoder_layer_operations(&model->shape, &model->layers[i], step);
        }
    }
    return operations;
}

TEST(the_steps_of_a_prefill_add_up_to_its_cost)
{
    static const double sizes[][2] = {{1, 1}, {7, 100}, {3, 512}, {2, 1300}, {40, 300}, {2, 8000}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        properties params =
            PROPERTIES({"model", scalar_text("smollm2-135m")}, {"batch", scalar_count(sizes[i][0])},
                       {"seq", scalar_count(sizes[i][1])}, {"dtype", scalar_text("bf16")});
        const double operations = decoder_cost(&params, &(case_site){.threads = 1}).operations;
        for (size_t on_gpu = 0; on_gpu < 2; on_gpu++) {
            decoder_case own;
            error problem;
            const case_site site = {.gpu = on_gpu ? &(gpu_info){0} : NULL};
            assert_true(decoder_case_of(&params, &site, &own, &problem));
            decoder model = decoder_of(&own.shape);
            const step_list steps = timed_steps(&own);
            FOR_EACH (step, &steps) {
                assert_true(step->sequences * step->tokens <= own.most_rows);
                assert_true(!on_gpu || step->position == 0);
            }
            assert_near(operations_of(&model, &steps), operations);
            free(steps.items);
            decoder_free(&model);
        }
        properties_free(&params);
    }
}

static double allowed_seconds(const char *key, const char *model, const char *type)
{
    properties params = PROPERTIES({key, scalar_text(model)}, {"dtype", scalar_text(type)});
    const double seconds = decoder_cost(&params, &(case_site){.threads = 1}).wait_seconds;
    properties_free(&params);
    return seconds;
}

TEST(the_deadline_allows_for_reading_a_folder_whatever_type_is_held)
{
    assert_true(allowed_seconds("model", "smollm2-135m", "int8") == 0);
    assert_true(allowed_seconds("weights", folder, "int8") > 0);
    assert_near(allowed_seconds("weights", folder, "int8"),
                allowed_seconds("weights", folder, "fp32"));
}

TEST(every_fp16_survives_a_round_trip_and_ties_go_to_even)
{
    for (uint16_t half = 0; half < 0x7bff; half++) {
        const double value =
            half < 0x400 ? ldexp(half, -24) : ldexp(0x400 + (half & 0x3ff), (half >> 10) - 25);
        const float middle = (fp16_to_float(half) + fp16_to_float(half + 1)) / 2;
        assert_true(fp16_to_float(half) == value && fp16_to_float(half | 0x8000) == -value);
        assert_int_equal(float_to_fp16((float)-value), half | 0x8000);
        assert_int_equal(float_to_fp16(middle), half + half % 2);
        assert_int_equal(float_to_fp16(nextafterf(middle, 0)), half);
    }
    assert_int_equal(float_to_fp16(65519), 0x7bff);
    assert_int_equal(float_to_fp16(65520), 0x7c00);
    assert_int_equal(float_to_fp16(1e30F), 0x7c00);
    assert_true(isinf(fp16_to_float(0x7c00)) && isnan(fp16_to_float(0x7e00)));
}

TEST(int8_has_a_scale_for_each_group_and_rounds_halves_away_from_zero)
{
    const float numbers[2 * SCALE_GROUP] = {-254, 1, -1, 3, 0.9F, 100.2F};
    const int8_t expected[2 * SCALE_GROUP] = {-127, 1, -1, 2, 0, 50};
    matrix_rows rows = matrix_rows_allocate(DTYPE_INT8, COUNT_OF(numbers));
    narrow_numbers(DTYPE_INT8, numbers, COUNT_OF(numbers), rows);
    assert_memory_equal(rows.values, expected, sizeof expected);
    assert_true(fp16_to_float(rows.scales[0]) == 2 && rows.scales[1] == 0);
    matrix_rows_free(&rows);
}

typedef LIST(named_tensor) named_tensor_list;

static void add_seeded(const decoder_weights *weights, const decoder_tensor *tensor,
                       named_tensor_list *list)
{
    float *values = allocate(tensor->rows * tensor->columns, sizeof *values);
    const bool is_norm = tensor->rows == 1;
    error problem;
    assert_true(is_norm ? decoder_read_gains(weights, tensor, values, &problem)
                        : decoder_read_numbers(weights, tensor, 0, tensor->rows, values, &problem));
    *LIST_ADD(list) = (named_tensor){decoder_tensor_name(tensor),
                                     is_norm ? (dimensions){1, {tensor->columns}}
                                             : (dimensions){2, {tensor->rows, tensor->columns}},
                                     values};
}

static void write_model(const char *config_path, const char *weights_path)
{
    decoder_shape shape;
    decoder_weights weights;
    named_tensor_list tensors = {0};
    error problem;
    assert_true(file_replace(config_path,
                             "{\"model_type\": \"llama\", \"num_hidden_layers\": 3, "
                             "\"hidden_size\": 64, \"intermediate_size\": 96, \"vocab_size\": 51, "
                             "\"num_attention_heads\": 4, \"num_key_value_heads\": 2}",
                             &problem));
    assert_true(decoder_shape_for(NULL, folder, &shape, &problem));
    decoder model = decoder_of(&shape);
    assert_true(decoder_weights_open(&model, NULL, DTYPE_FP32, 3, &weights, &problem));
    for (const decoder_layer *of = model.layers; of < model.layers + model.count; of++) {
        if (of->norm.role != TENSOR_NONE) {
            add_seeded(&weights, &of->norm, &tensors);
        }
        for (size_t i = 0; i < of->matrix_count; i++) {
            add_seeded(&weights, &of->matrices[i], &tensors);
        }
    }
    assert_true(tensors_write(weights_path, tensors.items, tensors.count, &problem));
    FOR_EACH (each, &tensors) {
        free((void *)each->name);
        free((void *)each->values);
    }
    free(tensors.items);
    decoder_weights_close(&weights);
    decoder_free(&model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            a_healthy_engine_passes_with_the_same_fingerprint_and_one_wrong_bit_changes_it),
        cmocka_unit_test(a_wrong_layer_is_named),
        cmocka_unit_test(a_timed_run_that_saves_work_is_caught),
        cmocka_unit_test(one_flipped_bit_of_a_weight_or_of_the_context_is_caught),
        cmocka_unit_test(a_stale_cache_is_caught),
        cmocka_unit_test(the_built_in_models_have_their_published_sizes),
        cmocka_unit_test(the_steps_of_a_prefill_add_up_to_its_cost),
        cmocka_unit_test(the_deadline_allows_for_reading_a_folder_whatever_type_is_held),
        cmocka_unit_test(every_fp16_survives_a_round_trip_and_ties_go_to_even),
        cmocka_unit_test(int8_has_a_scale_for_each_group_and_rounds_halves_away_from_zero),
    };
    cpu_machine machine;
    error problem;
    assert_true(cpu_machine_discover(&machine, &problem) && mkdtemp(folder));
    cpu_placement placement = cpu_place_threads(&machine, machine.slots, 1);
    assert_true(cpu_open(&placement, &cpu, &problem));
    char *config_path = format_string("%s/config.json", folder);
    char *weights_path = format_string("%s/model.safetensors", folder);
    write_model(config_path, weights_path);
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    unlink(config_path);
    unlink(weights_path);
    rmdir(folder);
    free(weights_path);
    free(config_path);
    cpu->ops->close(cpu);
    SCHEMA_FREE(cpu_placement, &placement);
    cpu_machine_free(&machine);
    return failures;
}
