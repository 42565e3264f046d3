/* That each workload's check accepts right answers and catches wrong ones. */
#include "backends/cpu/cpu.h"
#include "check.h"
#include "kernels/gemm.h"
#include "util/alloc.h"
#include "util/random.h"
#include "workloads/gemm_pool.h"
#include "workloads/workload.h"

#include <stdlib.h>

typedef struct {
    cpu_placement placement;
    device *on;
    case_site site;
    const char *library;
} bench;

static int open_device(void **shared)
{
    cpu_machine machine;
    error problem;
    bench *self = *shared = allocate(1, sizeof *self);
    assert_true(cpu_machine_discover(&machine, &problem));
    self->site = (case_site){.threads = machine.slot_count > 1 ? 2 : 1, .caches = {{0, 1 << 16}}};
    self->library = "onednn";
    self->placement = cpu_place_threads(&machine, machine.slots, self->site.threads);
    cpu_machine_free(&machine);
    return cpu_open(&self->placement, &self->on, &problem) ? 0 : -1;
}

static int close_device(void **shared)
{
    bench *self = *shared;
    self->on->ops->close(self->on);
    SCHEMA_FREE(cpu_placement, &self->placement);
    free(self);
    return 0;
}

static properties stream(const char *op, int64_t size_bytes)
{
    return PROPERTIES({"op", scalar_text(op)}, {"size", scalar_integer(size_bytes)});
}

static properties product(dtype type, const char *shape)
{
    return PROPERTIES({"dtype", scalar_text(dtype_names[type])}, {"size", scalar_text(shape)});
}

/* Frees `params`. False where this CPU cannot run the case. */
static bool try_every_variant_if_supported(const bench *self, const char *name, properties params)
{
    const workload_form *form = workload_named(name)->forms[DEVICE_CPU];
    const workload_job job = {self->on,      &params,   self->site,
                              self->library, .seed = 5, .cap = ISA_UNCAPPED};
    void *state = allocate(1, form->state_bytes);
    error problem;
    const size_t variants = form->setup(state, &job, &problem);
    assert_true(variants > 0 || problem.kind == ERROR_UNSUPPORTED);
    for (size_t variant = 0; variant < variants; variant++) {
        form->poison(state);
        const double done = form->run(state, variant, 3);
        /* `peak` rounds its work up to whole calls of its kernel. */
        assert_true(done > 0 && done <= 3.2 * form->cost(job.params, &job.site).work);
        assert_true(form->verify(state, variant, &problem));
        /* What an earlier call left behind must not pass for a later call's work. */
        form->poison(state);
        assert_false(form->verify(state, variant, &problem));
        assert_int_equal(problem.kind, ERROR_WRONG);
    }
    form->teardown(state);
    free(state);
    properties_free(&params);
    return variants > 0;
}

static void try_every_variant(const bench *self, const char *name, properties params)
{
    assert_true(try_every_variant_if_supported(self, name, params));
}

static void every_variant_is_right_and_poison_is_caught(void **shared)
{
    try_every_variant(*shared, "peak", PROPERTIES({"dtype", scalar_text("fp32")}));
    try_every_variant(*shared, "peak", PROPERTIES({"dtype", scalar_text("fp64")}));
    try_every_variant(*shared, "memory", stream("read", 100001));
    try_every_variant(*shared, "memory", stream("write", 100001));
    try_every_variant(*shared, "memory", stream("copy", 100001));
    try_every_variant(*shared, "memory", stream("triad", 384));
    try_every_variant(*shared, "sha256",
                      PROPERTIES({"size", scalar_integer(1)}, {"streams", scalar_integer(1)}));
    try_every_variant(*shared, "sha256",
                      PROPERTIES({"size", scalar_integer(1015)}, {"streams", scalar_integer(37)}));
    try_every_variant(*shared, "gemm", product(DTYPE_FP32, "33x17x65"));
}

/* On AMX one of them packs B into blocks, which ragged shapes fill only in part. */
static void every_narrow_product_is_right_in_ragged_shapes(void **shared)
{
    static const char *const shapes[] = {"1x1x1",    "1x70x3",    "40x1x301",  "3x200x1",
                                         "33x17x65", "64x64x128", "67x161x129"};
    size_t tried = 0;
    for (dtype type = DTYPE_BF16; type <= DTYPE_INT8; type++) {
        for (size_t i = 0; i < COUNT_OF(shapes); i++) {
            tried += try_every_variant_if_supported(*shared, "gemm", product(type, shapes[i]));
        }
    }
    if (tried == 0) {
        skip();
    }
}

/* The threads all share one CPU, which is enough to show how the work is divided. */
TEST(our_own_product_is_whole_on_any_number_of_threads)
{
    static const char *const shapes[] = {"1x1x1",     "1x100x400", "3x37x251",
                                         "16x70x530", "17x9x30",   "90x130x40"};
    static const size_t counts[] = {1, 3, 7, 12};
    cpu_machine machine;
    error problem;
    assert_true(cpu_machine_discover(&machine, &problem));
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        bench team = {.site = {.threads = counts[i], .caches = {{0, 1}}}, "builtin"};
        for (size_t thread = 0; thread < counts[i]; thread++) {
            *LIST_ADD(&team.placement.cpus) = machine.slots[0].cpu;
        }
        assert_true(cpu_open(&team.placement, &team.on, &problem));
        for (size_t j = 0; j < COUNT_OF(shapes) * (DTYPE_INT8 + 1); j++) {
            const dtype type = (dtype)(j / COUNT_OF(shapes));
            const properties params = product(type, shapes[j % COUNT_OF(shapes)]);
            const gemm_kernel *kernels[MOST_GEMM_KERNELS];
            assert_int_equal(try_every_variant_if_supported(&team, "gemm", params),
                             gemm_usable_kernels(type, ISA_UNCAPPED, kernels) > 0);
        }
        team.on->ops->close(team.on);
        SCHEMA_FREE(cpu_placement, &team.placement);
    }
    cpu_machine_free(&machine);
}

/* One sum after another, in the precision of C: the order that rounds worst. */
static void multiply_plainly(const gemm_pool *pool, size_t set)
{
    const gemm_shape shape = pool->shape;
    const dtype sums = dtype_accumulator(shape.type);
    double *a = allocate(shape.m * shape.k, sizeof *a);
    double *b = allocate(shape.k * shape.n, sizeof *b);
    dtype_load(shape.type, gemm_pool_matrix(pool, MATRIX_A, set), shape.m * shape.k, a);
    dtype_load(shape.type, gemm_pool_matrix(pool, MATRIX_B, set), shape.k * shape.n, b);
    for (size_t at = 0; at < shape.m * shape.n; at++) {
        double sum = 0;
        for (size_t i = 0; i < shape.k; i++) {
            sum += a[at / shape.n * shape.k + i] * b[i * shape.n + at % shape.n];
            sum = sums == DTYPE_FP32 ? (float)sum : sum;
        }
        dtype_store(sums, gemm_pool_matrix(pool, MATRIX_C, set), at, sum);
    }
    free(b);
    free(a);
}

static void plant_one_error(const gemm_pool *pool, random_source *source, double size)
{
    const dtype sums = dtype_accumulator(pool->shape.type);
    const size_t set = (size_t)(random_uniform(source) * (double)pool->sets);
    const size_t row = (size_t)(random_uniform(source) * (double)pool->shape.m);
    const size_t column = (size_t)(random_uniform(source) * (double)pool->shape.n);
    char *element = (char *)gemm_pool_matrix(pool, MATRIX_C, set) +
                    (row * pool->shape.n + column) * dtype_bytes(sums);
    char *place = format_string("element (%zu, %zu)", row, column);
    double right = 0;
    error problem;
    dtype_load(sums, element, 1, &right);
    dtype_store(sums, element, 0, right + size);
    assert_false(gemm_pool_check(pool, pool->sets, &problem));
    assert_contains(problem.message, place);
    dtype_store(sums, element, 0, right);
    free(place);
}

static void one_wrong_element_is_found_in_every_type_and_shape(void **shared)
{
    static const size_t shapes[][3] = {
        {1, 1, 1}, {40, 1, 3000}, {3, 2000, 1}, {1, 700, 600}, {67, 61, 129}};
    const bench *self = *shared;
    random_source source = {11};
    for (dtype type = DTYPE_FP64; type <= DTYPE_INT8; type++) {
        for (size_t i = 0; i < COUNT_OF(shapes); i++) {
            gemm_pool pool = {self->on, {type, shapes[i][0], shapes[i][1], shapes[i][2]}, i};
            error problem;
            assert_true(gemm_pool_open(&pool, 1 << 16, &problem));
            for (gemm_operands operands = OPERANDS_NORMAL; operands <= OPERANDS_INTEGERS;
                 operands++) {
                gemm_pool_fill(&pool, operands);
                for (size_t set = 0; set < pool.sets; set++) {
                    multiply_plainly(&pool, set);
                }
                assert_true(gemm_pool_check(&pool, pool.sets, &problem));
                for (int trial = 0; trial < 5; trial++) {
                    plant_one_error(&pool, &source, type == DTYPE_INT8 ? 1 : 0.0625);
                }
            }
            gemm_pool_close(&pool);
        }
    }
}

static void operands_are_a_unit_normal_in_a_pool_past_the_cache(void **shared)
{
    enum { COUNT = 300 * 300 };
    const bench *self = *shared;
    gemm_pool pool = {self->on, {DTYPE_FP64, 300, 300, 300}, 1};
    error problem;
    assert_true(gemm_pool_open(&pool, 1e7, &problem));
    assert_true((pool.sets - 1) * 3 * COUNT * sizeof(double) >= 10000000);
    const double *a = gemm_pool_matrix(&pool, MATRIX_A, pool.sets - 1);
    double mean = 0;
    double variance = 0;
    for (size_t i = 0; i < COUNT; i++) {
        mean += a[i] / COUNT;
        variance += a[i] * a[i] / COUNT;
    }
    assert_true(fabs(mean) < 0.02 && fabs(variance - 1) < 0.06);
    assert_memory_not_equal(a, gemm_pool_matrix(&pool, MATRIX_A, 0), 64);
    gemm_pool_close(&pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_variant_is_right_and_poison_is_caught),
        cmocka_unit_test(every_narrow_product_is_right_in_ragged_shapes),
        cmocka_unit_test(one_wrong_element_is_found_in_every_type_and_shape),
        cmocka_unit_test(operands_are_a_unit_normal_in_a_pool_past_the_cache),
        cmocka_unit_test(our_own_product_is_whole_on_any_number_of_threads),
    };
    return cmocka_run_group_tests(tests, open_device, close_device);
}
