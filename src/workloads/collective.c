/* Collectives among all the ranks or GPUs, and links between two hosts. They have no set-up or run
 * here: MPI and NCCL perform them, through src/exchange. */
#include "workloads/collective.h"

#include "model/gpu.h"
#include "util/json.h"
#include "workloads/workload.h"

#include <limits.h>

static const char *const op_names[] = {"all-reduce", "all-gather", "reduce-scatter", "all-to-all",
                                       "broadcast",  "reduce",     "send-receive",   NULL};
static const char *const type_names[] = {"fp32", "fp64", "fp16", "bf16", "int32", "int8", NULL};
static const dtype types[] = {DTYPE_FP32, DTYPE_FP64,  DTYPE_FP16,
                              DTYPE_BF16, DTYPE_INT32, DTYPE_INT8};
static const char *const placements[] = {"out-of-place", "in-place", NULL};
static const char *const blocking_names[] = {"0", "1", "2", "3", NULL};
static const char *const timings[] = {"total", "each", NULL};

static const axis collective_axes[] = {
    {.name = "op",
     .kind = AXIS_CHOICE,
     .choices = op_names,
     .fallback = "all-reduce",
     .help = "reductions are sums; the root is rank 0"},
    {.name = "size",
     .kind = AXIS_BYTES,
     .fallback = "auto",
     .help = "as nccl-tests counts it; 8..64MiB sweeps; auto is 4 MiB, or 256 MiB on GPUs"},
    {.name = "dtype",
     .kind = AXIS_CHOICE,
     .choices = type_names,
     .fallback = "fp32",
     .help = "of the elements"},
    {.name = "placement",
     .kind = AXIS_CHOICE,
     .choices = placements,
     .fallback = "out-of-place",
     .help = "in place, the output overwrites the input"},
    {.name = "blocking",
     .kind = AXIS_CHOICE,
     .choices = blocking_names,
     .fallback = "0",
     .help = "wait 0 at the end, 2 after each call, 1 with a timed barrier, 3 with an untimed one"},
    {.name = "timing",
     .kind = AXIS_CHOICE,
     .choices = timings,
     .fallback = "total",
     .help = "each waits for every call, and gives percentiles of their times"},
    {0},
};

static const axis link_axes[] = {
    {.name = "size",
     .kind = AXIS_BYTES,
     .fallback = "auto",
     .help = "one message; auto is 1 MiB, or 32 MiB between GPUs"},
    {0},
};

exchange exchange_of(const json_t *params, size_t members)
{
    exchange what = {.op = OP_ONE_WAY,
                     .type = DTYPE_INT8,
                     .size_bytes = (size_t)member_integer(params, "size"),
                     .members = members};
    if (json_object_get(params, "op")) {
        what.op = (exchange_op)param_choice(params, "op", op_names);
        what.type = types[param_choice(params, "dtype", type_names)];
        what.blocking = (blocking_mode)param_choice(params, "blocking", blocking_names);
        what.in_place = member_is(params, "placement", "in-place");
        what.times_each = member_is(params, "timing", "each");
    }
    return what;
}

static bool suits_mpi(const exchange *what, error *problem)
{
    if (exchange_reduces(what->op) && (what->type == DTYPE_FP16 || what->type == DTYPE_BF16)) {
        return FAIL(problem, ERROR_UNSUPPORTED,
                    "MPI cannot add 16-bit floats; NCCL can, with --device cuda");
    }
    return exchange_measure(what).count <= INT_MAX ||
           FAIL(problem, ERROR_UNSUPPORTED, "MPI takes under 2^31 elements; try a smaller size");
}

static bool suits_nccl(const exchange *what, const json_t *card, error *problem)
{
    if (!member_is(card, "back_end", "cuda")) {
        return FAIL(problem, ERROR_UNSUPPORTED, "GPUs exchange through NCCL, which needs CUDA");
    }
    if (what->in_place && (what->op == OP_ALL_TO_ALL || what->op == OP_SEND_RECEIVE)) {
        return FAIL(problem, ERROR_UNSUPPORTED, "NCCL cannot send and receive in place");
    }
    return card_has_part(card, "collectives", problem);
}

static bool complete(json_t *params, const case_site *site, error *problem)
{
    const bool is_link = site->work == &link_workload;
    const size_t members = json_array_size(site->seats);
    if (!json_object_get(params, "size")) {
        const double on_gpu = is_link ? 0x1p25 : 0x1p28;
        const double on_cpu = is_link ? 0x1p20 : 0x1p22;
        json_object_set_new(
            params, "size",
            json_count(site->card ? card_default_bytes(site->card, on_gpu) : on_cpu));
    }
    if (is_link && members < 2) {
        return FAIL(problem, ERROR_UNSUPPORTED, "one host has no link to test; give --hosts A,B");
    }
    if (members < 2 && !site->card) {
        return FAIL(problem, ERROR_UNSUPPORTED,
                    "one rank tests no link; give --ranks N, --hosts A,B or --device cuda");
    }
    const exchange what = exchange_of(params, members);
    return site->card ? suits_nccl(&what, site->card, problem) : suits_mpi(&what, problem);
}

/* MPI's reductions allocate about as much again as the input. */
static case_cost cost(const json_t *params, const case_site *site)
{
    const exchange what = exchange_of(params, json_array_size(site->seats));
    const double bytes = (double)exchange_measure(&what).bytes;
    return (case_cost){.work = bytes * exchange_bus_factor(&what),
                       .memory_bytes = site->card ? bytes : 3 * bytes,
                       .card_bytes = 2 * bytes,
                       .buffer_bytes = bytes};
}

static const workload_form on_any = {.complete = complete, .cost = cost};

const workload collective_workload = {
    .name = "collective",
    .summary = "bus bandwidth of a collective, through MPI or between GPUs through NCCL",
    .unit = "GB/s",
    .axes = collective_axes,
    .sharing = SHARING_EXCHANGE,
    .forms = {&on_any, &on_any},
};

const workload link_workload = {
    .name = "link",
    .summary = "bandwidth from one host to another, or between their GPUs of one index",
    .unit = "GB/s",
    .axes = link_axes,
    .sharing = SHARING_EXCHANGE,
    .forms = {&on_any, &on_any},
};
