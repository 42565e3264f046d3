#include "workloads/decoder_limits.h"

#include "kernels/decoder.h"
#include "kernels/peak.h"
#include "workloads/decoder_case.h"
#include "workloads/memory.h"

#include <math.h>

/* From this many rows in a step, arithmetic binds wherever the weights lie. */
enum { MANY_ROWS = 128 };

/* The least shares of the two roofs that a large layer reaches on a healthy device. */
typedef struct {
    double of_memory, of_arithmetic;
} least_shares;

properties decoder_ceiling(const properties *params, const case_site *site)
{
    const dtype type = param_dtype(params);
    return peak_ceiling(peak_widest_kernel(type, site->cap) ? type : DTYPE_FP32, params, site);
}

static double rows_in_call(const decoder_case *own)
{
    return (double)(own->batch * (own->decodes ? 1 : own->seq));
}

/* A model that the caches hold much of is set against a read of its own size. Any other shares the
 * usual read of main memory, which needs no second model's worth of it. */
properties decoder_read_ceiling(const properties *params, const case_site *site)
{
    decoder_case own;
    error ignored;
    if (!decoder_case_of(params, site, &own, &ignored)) {
        return (properties){0};
    }
    const double bytes = decoder_moved_bytes(&own);
    const bool is_cached = bytes < 4 * site_cache_bytes(site) && rows_in_call(&own) < MANY_ROWS;
    /* The size is rounded up by at most a sixteenth, and must fit wherever the model does. */
    properties read =
        is_cached ? memory_read_of(bytes * 16 / 17, site) : PROPERTIES({"op", scalar_text("read")});
    param_copy(&read, params, "threads");
    param_copy(&read, params, "numa");
    return read;
}

/* A GPU multiplies int8 weights in fp16. It is not compared with its siblings, since a step's time
 * depends on the libraries' choices too. */
case_bound decoder_bound(const properties *params, const case_site *site)
{
    const case_cost each_call = decoder_cost(params, site);
    return (case_bound){dtype_names[decoder_activation_type(param_dtype(params))],
                        .scale = each_call.work / each_call.operations, .unjudged = true};
}

static least_shares shares_on_cpu(dtype type, isa cap)
{
    static const least_shares by_type[] = {[DTYPE_FP32] = {0.35, 0.3},
                                           [DTYPE_BF16] = {0.3, 0.15},
                                           [DTYPE_FP16] = {0.3, 0.15},
                                           [DTYPE_INT8] = {0.2, 0.08}};
    const peak_kernel *ceiling = peak_widest_kernel(type, cap);
    least_shares least = by_type[type];
    if (ceiling && peak_uses_matrix_unit(ceiling)) {
        least.of_arithmetic = 0.01;
    }
    return best_decoder_kernel(type, cap)->needs == ISA_C ? (least_shares){NAN, NAN} : least;
}

/* Attention may run in fp32 beside products in a type that is four times as fast. */
static double attention_slowdown(const decoder_case *own, double operations)
{
    const decoder_layer attention = {DECODER_ATTENTION};
    const double share = (double)own->shape.blocks * call_operations(own, &attention) / operations;
    return 1 + 3 * fmin(1, share);
}

/* Several rows take no longer than each by itself, and no longer than their arithmetic plus the
 * reading of the weights. */
static double share_of_large_layers(least_shares least, double rows)
{
    return fmax(least.of_memory / rows, 1 / (1 / least.of_memory + 1 / least.of_arithmetic));
}

/* The share of its time that a layer works, and does not wait for the other threads. The wait is
 * counted as the work that a thread could have done meanwhile, and grows with the threads. */
static double share_at_work(case_cost cost, double layers, double threads)
{
    const double waiting_bytes = 0x1p16;
    const double waiting_operations = 0x1p20;
    const double waits = layers * threads * log2(2 * threads);
    const double work =
        fmax(cost.moved_bytes / waiting_bytes, cost.operations / waiting_operations);
    return work / (work + waits);
}

double decoder_floor_share(const properties *params, const case_site *site, double peak)
{
    const least_shares on_gpu = {0.2, 0.15};
    const double launch_seconds = 40e-6; /* of all of a layer's kernels */
    decoder_case own;
    error ignored;
    if (!decoder_case_of(params, site, &own, &ignored)) {
        return NAN;
    }
    const case_cost cost = decoder_cost(params, site);
    const double layers = (double)decoder_layer_count(&own.shape);
    const double rows = rows_in_call(&own);
    const double share =
        share_of_large_layers(site->gpu ? on_gpu : shares_on_cpu(own.type, site->cap), rows) /
        attention_slowdown(&own, cost.operations);
    return site->gpu ? 1 / (1 / share + layers * launch_seconds * peak / rows)
                     : share * share_at_work(cost, layers, (double)site->threads);
}
