/* The networks' sizes, the check of their layers, and the GPU's small kernels, which run on PoCL.
 */
#include "backends/backend_table.h"
#include "backends/cpu/cpu.h"
#include "backends/gpu/layers.h"
#include "check.h"
#include "model/gpu.h"
#include "nets/inputs.h"
#include "nets/reference.h"
#include "util/alloc.h"
#include "workloads/workload.h"

#include <stdlib.h>

TEST(the_networks_have_their_known_sizes)
{
    network resnet = resnet50_network(1);
    network bert = bert_network(1, 128);
    /* Folding a batch norm leaves one number of its two for each channel. */
    assert_near(network_weight_count(&resnet), 25557032 - 26560);
    assert_near(network_operations(&resnet), 2 * 4089184256.0);
    /* The second token type is never used. */
    assert_near(network_weight_count(&bert), 109482240 - 768);
    network_free(&bert);
    network_free(&resnet);
}

static void assert_caught(layer_record record, const weight_source *weights, float *out,
                          float planted, size_t at)
{
    error problem;
    const float kept = out[at];
    out[at] = planted;
    assert_false(check_layer_output(&record, weights, 1, &problem));
    assert_int_equal(problem.kind, ERROR_WRONG);
    assert_contains(problem.message, record.of->name);
    out[at] = kept;
}

static void walk_through(network model, device *cpu)
{
    float *slots[MOST_SLOTS] = {0};
    weight_source weights;
    network_engine *engine = NULL;
    error problem = {0};
    assert_true(weights_open(&model, NULL, 7, &weights, &problem) &&
                make_input(&model, NULL, 7, slots, &problem));
    assert_true(cpu_network_ops.open(
        &(network_request){cpu, &model, &weights, slots[0], DTYPE_FP32, ISA_UNCAPPED}, &engine,
        &problem));
    for (size_t i = 0; i < model.count; i++) {
        const layer *of = &model.layers[i];
        const size_t count = shape_elements(of->out);
        float *out = allocate(count, sizeof *out);
        const layer_record record = {of, DTYPE_FP32, slots[of->from], slots[of->to], out};
        double squares = 0;
        engine->ops->run_layer(engine, i);
        assert_true(engine->ops->read(engine, i, out, &problem) &&
                    check_layer_output(&record, &weights, i, &problem));
        for (size_t j = 0; j < count; j++) {
            squares += (double)out[j] * out[j] / (double)count;
        }
        assert_true(squares > 0.05 && squares < 100);
        assert_caught(record, &weights, out, NAN, count / 3);
        assert_caught(record, &weights, out, out[count - 1] + 0.02F, count - 1);
        free(slots[of->to]);
        slots[of->to] = out;
    }
    for (size_t i = 0; i < MOST_SLOTS; i++) {
        free(slots[i]);
    }
    engine->ops->close(engine);
    weights_close(&weights);
    network_free(&model);
}

TEST(seeded_activations_stay_in_range_and_a_wrong_one_is_caught_in_every_layer)
{
    cpu_machine machine;
    device *cpu = NULL;
    error problem;
    assert_true(cpu_machine_discover(&machine, &problem));
    cpu_placement placement = cpu_place_threads(&machine, machine.slots, machine.default_threads);
    assert_true(cpu_open(&placement, &cpu, &problem));
    walk_through(resnet50_network(1), cpu);
    walk_through(bert_network(2, 9), cpu);
    walk_through(mlp_network(3, 50, 128, 50), cpu);
    cpu->ops->close(cpu);
    SCHEMA_FREE(cpu_placement, &placement);
    cpu_machine_free(&machine);
}

static gpu_buffer send(gpu_device *on, dtype type, const float *values, size_t count)
{
    const gpu_buffer staged = on->ops->allocate(on, count * sizeof *values);
    const gpu_buffer sent = on->ops->allocate(on, count * dtype_bytes(type));
    gpu_send(on, staged, values, count * sizeof *values);
    gpu_convert(on, (gpu_rows){sent, type, 1}, (gpu_rows){staged, DTYPE_FP32, 1}, count);
    gpu_release(on, staged);
    return sent;
}

/* Releases the buffer. */
static float *receive(gpu_device *on, dtype type, gpu_buffer buffer, size_t count)
{
    const gpu_buffer staged = on->ops->allocate(on, count * sizeof(float));
    gpu_convert(on, (gpu_rows){staged, DTYPE_FP32, 1}, (gpu_rows){buffer, type, 1}, count);
    float *values = gpu_fetch(on, staged, count * sizeof(float));
    gpu_release(on, staged);
    gpu_release(on, buffer);
    return values;
}

static void try_on_gpu(gpu_device *on, layer of, dtype type)
{
    const network alone = {"", &of, 1};
    const size_t count = shape_elements(of.out);
    const size_t weight_count = weight_rows(&of) * weight_columns(&of);
    float *values = allocate(weight_count + count + 1, sizeof *values);
    float *in = NULL;
    weight_source weights;
    error problem = {0};
    assert_true(weights_open(&alone, NULL, 3, &weights, &problem) &&
                make_input(&alone, NULL, 3, &in, &problem));
    gpu_layer placed = {
        on,
        &of,
        type,
        send(on, of.kind == LAYER_EMBEDDING ? DTYPE_FP32 : type, in, shape_elements(of.in)),
        send(on, type, values, count),
        .sums = on->ops->allocate(on, gpu_sums_bytes(shape_rows(of.in)))};
    weights_read(&weights, &of, 0, weight_rows(&of), values, &problem);
    placed.weights = send(on, DTYPE_FP32, values, weight_count + 1);
    weights_read_bias(&weights, &of, values, &problem);
    placed.bias = send(on, DTYPE_FP32, values, bias_count(&of) + 1);
    gpu_run_layer(&placed);
    free(in);
    in = receive(on, of.kind == LAYER_EMBEDDING ? DTYPE_FP32 : type, placed.in,
                 shape_elements(of.in));
    float *out = receive(on, type, placed.out, count);
    (void)(gpu_finish(on, &problem) &&
           check_layer_output(&(layer_record){&of, type, in, NULL, out}, &weights, 1, &problem));
    assert_string_equal(problem.message, "");
    gpu_release(on, placed.weights);
    gpu_release(on, placed.bias);
    gpu_release(on, placed.sums);
    weights_close(&weights);
    free(out);
    free(in);
    free(values);
}

static void try_softmax_and_finish(gpu_device *on, dtype type)
{
    /* A row of three scores in a stride of four, and a bias for two channels. */
    static const float scores[] = {1, 3, 2, 9, -50, 50, 50, 9};
    static const float bias[] = {0.5F, -4};
    static const double weights[] = {0.090031, 0.665241, 0.244728, 9, 0, 0.5, 0.5, 9};
    static const double finished[][2] = {
        {1.5, -1}, {1.5, 0}, {1.399789, -0.158655}, {1.399572, -0.158808}, {0.905148, -0.761594}};
    const double allowed = type == DTYPE_FP32 ? 2e-6 : 5e-3;
    layer of = {.out = {1, 1, 1, 2}, .sequence = 3};
    gpu_layer placed = {on,
                        &of,
                        type,
                        .out = send(on, type, scores, 8),
                        .bias = send(on, type, bias, 2),
                        .sums = on->ops->allocate(on, gpu_sums_bytes(2))};
    gpu_softmax(&placed, placed.out, 2, 4);
    float *found = receive(on, type, placed.out, 8);
    for (size_t i = 0; i < COUNT_OF(weights); i++) {
        assert_true(fabs(found[i] - weights[i]) < allowed);
    }
    for (of.activation = ACTIVATION_NONE; of.activation <= ACTIVATION_TANH; of.activation++) {
        placed.out = send(on, type, scores, 2);
        gpu_finish_layer(&placed, true);
        free(found);
        found = receive(on, type, placed.out, 2);
        assert_true(fabs(found[0] - finished[of.activation][0]) +
                        fabs(found[1] - finished[of.activation][1]) <
                    allowed);
    }
    free(found);
    gpu_release(on, placed.bias);
    gpu_release(on, placed.sums);
}

TEST(the_gpus_small_layers_are_right_on_opencl)
{
    static const layer layers[] = {
        {LAYER_MAX_POOL, .in = {2, 6, 6, 5}, .out = {2, 3, 3, 5}, .window = 3, .stride = 2},
        {LAYER_AVERAGE_POOL, .in = {2, 3, 3, 5}, .out = {2, 1, 1, 5}},
        {LAYER_EMBEDDING, .in = {1, 6, 1, 1}, .out = {1, 6, 1, 8}, .sequence = 3},
        {LAYER_NORM, .in = {1, 5, 1, 100}, .out = {1, 5, 1, 100}},
        {LAYER_ROWS, .in = {1, 6, 1, 7}, .out = {1, 2, 1, 7}, .sequence = 3},
    };
    gpu_discovery found = back_ends[BACK_END_OPENCL].discover(NULL);
    gpu_device *on = NULL;
    error problem;
    if (found.gpus.count == 0) {
        SCHEMA_FREE(gpu_discovery, &found);
        skip_without("PoCL");
    }
    assert_true(gpu_open(&found.gpus.items[0], &on, &problem));
    for (dtype type = DTYPE_FP32; type <= DTYPE_FP16; type++) {
        for (size_t i = 0; i < COUNT_OF(layers); i++) {
            try_on_gpu(on, layers[i], type);
        }
        try_softmax_and_finish(on, type);
    }
    on->base.ops->close(&on->base);
    SCHEMA_FREE(gpu_discovery, &found);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_networks_have_their_known_sizes),
        cmocka_unit_test(the_gpus_small_layers_are_right_on_opencl),
        cmocka_unit_test(seeded_activations_stay_in_range_and_a_wrong_one_is_caught_in_every_layer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
