/* The tests of integrity.cl: which of them a case runs on a GPU, and how much work they are. */
#pragma once

#include "workloads/integrity.h"

enum { GPU_TESTS = 11 };

integrity_operation gpu_test_operation(size_t test);
const operation_traits *gpu_test_traits(size_t test);
bool gpu_runs_test(const properties *params, const gpu_info *gpu, size_t test);

/* A pass has sets, a set has a launch of each test, and in that each thread repeats a check. */
size_t gpu_set_count(const properties *params, const gpu_info *gpu);
size_t gpu_test_threads(const gpu_info *gpu);
size_t gpu_test_repeats(const gpu_info *gpu, size_t test);

double gpu_check_operations(size_t test);
double gpu_set_operations(const properties *params, const gpu_info *gpu);
