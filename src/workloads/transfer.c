/* Copies between the host and a GPU, within one, and between two. Each byte counts once. */
#include "workloads/transfer.h"

#include "backends/backend_table.h"
#include "backends/gpu/patterns.h"
#include "workloads/gpu_forms.h"

static const char *const direction_names[] = {"h2d",        "d2h",       "d2d", "peer-read",
                                              "peer-write", "peer-both", NULL};
static const char *const memory_names[] = {"pinned", "pageable", NULL};
static const char *const engine_names[] = {"copy", "kernel", TRANSFER_PROGRAM_NAME, NULL};
static const char *const pair_names[] = {"all", "ring", NULL};

static const axis axes[] = {
    {.name = "direction",
     .kind = AXIS_CHOICE,
     .choices = direction_names,
     .fallback = "h2d,d2h,d2d,peer-read,peer-write,peer-both",
     .help = "h is the host and d the device; the peer ones need two GPUs"},
    {.name = "size",
     .kind = AXIS_BYTES,
     .fallback = "auto",
     .help = "one copy; 1M..4G is the whole sweep"},
    {.name = "memory",
     .kind = AXIS_CHOICE,
     .choices = memory_names,
     .fallback = "pinned",
     .help = "the kind of memory on the host's side"},
    {.name = "engine",
     .kind = AXIS_PROGRAM,
     .choices = engine_names,
     .fallback = "copy",
     .help = "the GPU's copy engine, a kernel, or " TRANSFER_PROGRAM_TITLE},
    {.name = "pairs",
     .kind = AXIS_CHOICE,
     .choices = pair_names,
     .fallback = "all",
     .help = "ring is each GPU with the next"},
    {0},
};

transfer_direction transfer_direction_of(const properties *params)
{
    return (transfer_direction)param_choice(params, "direction", direction_names);
}

const char *transfer_external_engine(const properties *params)
{
    return property_is(params, "engine", "copy") || property_is(params, "engine", "kernel")
               ? NULL
               : property_string(params, "engine");
}

static link_kind link_of(const properties *params)
{
    const transfer_direction direction = transfer_direction_of(params);
    if (direction == ON_DEVICE) {
        return LINK_NONE;
    }
    return direction < ON_DEVICE ? LINK_HOST : LINK_PEER;
}

static bool joins(const properties *params, size_t from, size_t to, size_t gpu_count)
{
    const bool both = transfer_direction_of(params) == PEER_BOTH;
    if (property_is(params, "pairs", "ring") && gpu_count > 2) {
        return to == (from + 1) % gpu_count;
    }
    return !both || from < to;
}

/* The smallest size at which a healthy link reaches its rate. */
static double default_bytes(const properties *params, const gpu_info *gpu)
{
    static const double wanted[] = {
        [LINK_NONE] = 0x1p30, [LINK_HOST] = 0x1p26, [LINK_PEER] = 0x1p28};
    return gpu_default_bytes(gpu, wanted[link_of(params)]);
}

size_t transfer_bytes(const properties *params)
{
    return (size_t)property_integer(params, "size") / GPU_ITEM_BYTES * GPU_ITEM_BYTES;
}

static bool check_engine(const properties *params, const case_site *site, error *problem)
{
    const back_end *own = back_end_of(site->gpu);
    if (link_of(params) == LINK_PEER && !(site->peer && own->reaches_peers)) {
        return FAIL(problem, ERROR_UNSUPPORTED, "it takes two GPUs under %s", MAIN_BACK_END->title);
    }
    if (property_is(params, "memory", "pageable") && !property_is(params, "engine", "copy")) {
        return FAIL(problem, ERROR_UNSUPPORTED, "only engine=copy reaches pageable memory");
    }
    return own->reaches_host || link_of(params) != LINK_HOST ||
           !property_is(params, "engine", "kernel") ||
           FAIL(problem, ERROR_UNSUPPORTED, "under %s a kernel cannot reach the host's memory",
                own->title);
}

bool transfer_complete(properties *params, const case_site *site, error *problem)
{
    property_remove(params, "pairs");
    if (link_of(params) != LINK_HOST) {
        property_remove(params, "memory");
    }
    if (!property_has(params, "size")) {
        property_set(params, "size", scalar_count(default_bytes(params, site->gpu)));
    }
    if (site->peer) {
        const bool reads = transfer_direction_of(params) == PEER_READ;
        property_set(params, "from", scalar_text((reads ? site->peer : site->gpu)->device));
        property_set(params, "to", scalar_text((reads ? site->gpu : site->peer)->device));
    }
    return (transfer_bytes(params) > 0 ||
            FAIL(problem, ERROR_INPUT, "the size is too small: the least is %d", GPU_ITEM_BYTES)) &&
           check_engine(params, site, problem);
}

case_cost transfer_cost(const properties *params, const case_site *site)
{
    (void)site;
    const transfer_direction direction = transfer_direction_of(params);
    const double bytes = (double)transfer_bytes(params);
    return (case_cost){.work = direction == PEER_BOTH ? 2 * bytes : bytes,
                       .memory_bytes = direction < ON_DEVICE ? bytes : 0,
                       .gpu_bytes =
                           direction == ON_DEVICE || direction == PEER_BOTH ? 2 * bytes : bytes,
                       .buffer_bytes = bytes};
}

case_bound transfer_bound(const properties *params, const case_site *site)
{
    const transfer_direction direction = transfer_direction_of(params);
    const double size = property_number(params, "size");
    const bool pageable = property_is(params, "memory", "pageable");
    const bool usual = !pageable && !property_is(params, "engine", "kernel") &&
                       size >= default_bytes(params, site->gpu);
    if (direction == ON_DEVICE) {
        /* Each byte is read and written. */
        const bool in_cache = 2 * size < 4 * site->gpu->cache_bytes;
        return (case_bound){in_cache ? NULL : "memory", .scale = 0.5,
                            .standard = usual && !transfer_external_engine(params)};
    }
    return (case_bound){.link = link_of(params),
                        .scale = direction == PEER_BOTH ? 2 : 1,
                        .standard = usual && direction != PEER_BOTH,
                        .unjudged = pageable};
}

const workload transfer_workload = {
    .name = "transfer",
    .summary = "copies to, from, within and between GPUs, counting each byte once",
    .unit = "GB/s",
    .axes = axes,
    .joins = joins,
    .forms = {[DEVICE_GPU] = &transfer_on_gpu},
};
