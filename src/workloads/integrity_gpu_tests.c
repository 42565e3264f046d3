#include "workloads/integrity_gpu_tests.h"

#include <math.h>

/* In the order of integrity.cl. A launch has one repeat, and one more for each `mhz` of the clock,
 * which makes it last one or two milliseconds. */
static const struct {
    integrity_operation operation;
    unsigned mhz;
    unsigned least_capability; /* of the instruction, or 0 where every GPU has it */
} tests[] = {
    {OPERATION_MULTIPLY, 256},    {OPERATION_DIVIDE, 2048},     {OPERATION_ROTATE, 128},
    {OPERATION_MULTIPLY_32, 64},  {OPERATION_FP32_FMA, 64},     {OPERATION_FP64_FMA, 128},
    {OPERATION_WARP_BF16, 8, 80}, {OPERATION_WARP_INT8, 8, 75}, {OPERATION_SHA_LOGIC, 256},
    {OPERATION_STORE, 4096},      {OPERATION_ATOMIC_32, 4096},
};

_Static_assert(COUNT_OF(tests) == GPU_TESTS, "each test has a row");

enum { MHZ_A_SET = 64, CPU_AS_MHZ = 128 };

integrity_operation gpu_test_operation(size_t test)
{
    return tests[test].operation;
}

const operation_traits *gpu_test_traits(size_t test)
{
    return &integrity_operations[tests[test].operation];
}

bool gpu_runs_test(const properties *params, const gpu_info *gpu, size_t test)
{
    const integrity_unit unit = gpu_test_traits(test)->unit;
    return (integrity_unit_of(params) == ALL_UNITS || integrity_unit_of(params) == unit) &&
           (tests[test].least_capability == 0 || gpu->capability >= tests[test].least_capability) &&
           (unit != UNIT_FP64 || gpu_computes_in(gpu, DTYPE_FP64, &(error){0}));
}

static size_t pace_mhz(const gpu_info *gpu)
{
    return gpu->is_cpu ? CPU_AS_MHZ : (size_t)fmax(0, gpu->clock_mhz);
}

size_t gpu_test_repeats(const gpu_info *gpu, size_t test)
{
    return 1 + pace_mhz(gpu) / tests[test].mhz;
}

size_t gpu_set_count(const properties *params, const gpu_info *gpu)
{
    return property_has(params, "sets") ? (size_t)property_integer(params, "sets")
                                        : 1 + pace_mhz(gpu) / MHZ_A_SET;
}

size_t gpu_test_threads(const gpu_info *gpu)
{
    return gpu_whole_blocks((size_t)gpu->resident_threads);
}

double gpu_check_operations(size_t test)
{
    return (double)gpu_test_traits(test)->results /
           (gpu_test_traits(test)->unit == UNIT_MATRIX ? WARP_LANES : ROW_WORDS);
}

double gpu_set_operations(const properties *params, const gpu_info *gpu)
{
    double operations = 0;
    for (size_t test = 0; test < GPU_TESTS; test++) {
        if (gpu_runs_test(params, gpu, test)) {
            operations += gpu_check_operations(test) * (double)gpu_test_repeats(gpu, test);
        }
    }
    return operations * (double)gpu_test_threads(gpu);
}
