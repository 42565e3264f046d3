/* A test of memory for wrong bits, counting bytes read plus bytes written. */
#include "model/metrics.h"
#include "util/units.h"
#include "workloads/memtest_passes.h"

#include <math.h>

/* A hold lasts longer in a large test, where it is a smaller part of the time. The shortest is
 * over the 64 ms in which every cell is refreshed. A GPU sweeps all its memory in about a second,
 * and would cool down in a longer hold. */
static const double short_hold_seconds = 0.1;
static const double long_hold_seconds = 5;
static const double long_gpu_hold_seconds = 1;
static const double large_bytes = 0x1p34;

static const axis axes[] = {
    {.name = "size",
     .kind = AXIS_PORTION,
     .fallback = "auto",
     .help = "a share is of the free memory; auto takes a second or two"},
    {.name = "pattern",
     .kind = AXIS_CHOICE,
     .choices = memtest_pattern_names,
     .fallback = "all",
     .help = "all is each of the others in turn"},
    {.name = "hold",
     .kind = AXIS_REAL,
     .most = 86400,
     .fallback = "auto",
     .help = "the seconds for which a hold leaves its data alone; auto is from 0.1 to 5"},
    THREADS_AXIS,
    NUMA_AXIS,
    {0},
};

static bool has_hold(const properties *params)
{
    return property_is(params, "pattern", "all") || property_is(params, "pattern", "hold");
}

memory_amount memtest_amount(const properties *params)
{
    memory_amount amount = {0};
    const char *share = property_string(params, "size");
    if (share) {
        parse_share(share, &amount.share, &(error){0});
    } else {
        amount.bytes = CLAIM_UNIT_BYTES * floor(property_number(params, "size") / CLAIM_UNIT_BYTES);
    }
    return amount;
}

bool memtest_complete(properties *params, const case_site *site, double usual_bytes,
                      double spare_bytes, error *problem)
{
    if (!property_has(params, "size")) {
        const double bytes = fmax(CLAIM_UNIT_BYTES, fmin(usual_bytes, spare_bytes / 2));
        property_set(params, "size", scalar_count(exp2(floor(log2(bytes)))));
    }
    const memory_amount amount = memtest_amount(params);
    if (!has_hold(params)) {
        property_remove(params, "hold");
    } else if (!property_has(params, "hold")) {
        const bool is_large = fmax(amount.bytes, amount.share * spare_bytes) >= large_bytes;
        const double long_seconds = site->gpu ? long_gpu_hold_seconds : long_hold_seconds;
        property_set(params, "hold", scalar_real(is_large ? long_seconds : short_hold_seconds));
    }
    if (amount.share == 0 && amount.bytes == 0) {
        return FAIL(problem, ERROR_INPUT,
                    "the size is under a page of 4 KiB; for a share, write size=80%%");
    }
    return amount.bytes <= fmax(CLAIM_UNIT_BYTES, spare_bytes) ||
           FAIL(problem, ERROR_INPUT, "needs %s of memory, and %s can be spared; try size=90%%",
                bytes_label(amount.bytes).text, bytes_label(spare_bytes).text);
}

case_cost memtest_cost(const properties *params, double size_bytes)
{
    const memtest_pattern asked =
        (memtest_pattern)param_choice(params, "pattern", memtest_pattern_names);
    case_cost cost = {0};
    for (size_t i = 0; i < memtest_step_count(asked); i++) {
        if (memtest_step_at(asked, (pass_number){0}, i).waits) {
            cost.wait_seconds += property_number(params, "hold");
        } else {
            cost.work += 2 * size_bytes;
        }
    }
    return cost;
}

void memtest_describe_coverage(memory_coverage coverage, properties *metrics)
{
    property_set(metrics, metric_name(METRIC_COVERED_BYTES), scalar_count(coverage.covered_bytes));
    property_set(metrics, metric_name(METRIC_COVERED_SHARE),
                 scalar_real(coverage.covered_bytes / coverage.whole_bytes));
    property_set(metrics, metric_name(METRIC_WANTED_BYTES),
                 scalar_count(floor(coverage.wanted_bytes)));
    property_set(metrics, metric_name(METRIC_POSSIBLE_BYTES),
                 scalar_count(floor(coverage.possible_bytes)));
}

const workload memtest_workload = {
    .name = "memtest",
    .summary = "a test of memory for wrong bits, counting bytes checked plus bytes written",
    .unit = "GB/s",
    .axes = axes,
    .traits = {.tests_answers = true, .tests_memory = true},
    .whole_passes = true,
    .forms = {[DEVICE_CPU] = &memtest_on_cpu, [DEVICE_GPU] = &memtest_on_gpu},
};
