/* Builds runs in memory for the tests of verdicts. Nothing is measured. A pointer that one of these
 * functions returns lasts until the next item of its kind is added. */
#pragma once

#include "check.h"
#include "checks/judge.h"

enum { BUILT_ROUNDS = 7 };

/* A finished check of the host "node", with no result. */
run build_run(void);

/* A sealed run with no host. */
run build_fleet(void);

host_info *build_host(run *self, const char *name);

/* Adds "cuda:0" and so on to the first host: one product, on PCIe 5.0 x16, with clean counters. */
void build_gpus(run *self, size_t count);

/* Adds ten samples of a GPU under load. The first `count` have `value` for the signal. */
void build_samples(run *self, size_t gpu, gpu_signal signal, double value, size_t count);

port_info *build_port(port_list *ports, const char *name, double gbit);

/* A result with BUILT_ROUNDS rounds within 0.3% of `value` on a quiet machine, or with none if
 * `value` is NAN. */
result *build_result(run *self, const char *workload, const char *device_name, double value);
void build_rounds(result *of, size_t count, double value);

/* Sets one of the CPU's signals in every round. */
void build_signal(result *of, cpu_signal signal, double value);

/* Gives the result one core or NUMA node for each rate, all in one peer group. */
void build_cpu_parts(result *of, cpu_siblings kind, const double *rates, size_t count);

/* A link between two hosts. */
result *build_link(run *self, const char *from, const char *to, double value);

/* A saved result of `gemm` on a host's CPU, within 1% of `value`. */
result *build_saved_result(run *self, const char *host, double value);

/* Each finding as "code:severity:host:device", with spaces between. The caller frees it. */
char *list_findings(const run *self);

/* Asserts the verdict and list_findings(), and frees the run. */
#define assert_found(self, expected, findings) check_found(self, expected, findings, __LINE__)
void check_found(run *self, verdict expected, const char *findings, int line);

/* The same, after judge_run(). */
#define assert_judged(self, expected, findings)                                                    \
    (judge_run(self, (check_list){0}), assert_found(self, expected, findings))
