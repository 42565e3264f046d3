/* Copies between the host and a GPU, within one, and between two. Each byte counts once. */
#include "workloads/transfer.h"

#include "backends/cpu/pages.h"
#include "backends/gpu/patterns.h"
#include "model/gpu.h"
#include "util/json.h"

#include <string.h>

static const char *const direction_names[] = {"h2d",        "d2h",       "d2d", "peer-read",
                                              "peer-write", "peer-both", NULL};
static const char *const memory_names[] = {"pinned", "pageable", NULL};
static const char *const engine_names[] = {"copy", "kernel", "nvbandwidth", NULL};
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
     .help = "on the host's side"},
    {.name = "engine",
     .kind = AXIS_PROGRAM,
     .choices = engine_names,
     .fallback = "copy",
     .help = "the card's copy engine, a kernel, or NVIDIA's program"},
    {.name = "pairs",
     .kind = AXIS_CHOICE,
     .choices = pair_names,
     .fallback = "all",
     .help = "ring is each GPU with the next"},
    {0},
};

enum { KERNEL_VARIANTS = 3 };

/* One way between two buffers on cards. */
typedef struct {
    gpu *by;
    gpu_array from, to;
} route;

typedef struct {
    const workload_job *job;
    gpu *on;
    transfer_direction direction;
    bool by_kernel;
    size_t size_bytes;
    route out, back;    /* a transfer with the host has only `out.to` */
    pinned_memory host; /* its buffer is 0 where it is pageable */
} transfer_state;

transfer_direction transfer_direction_of(const json_t *params)
{
    return (transfer_direction)param_choice(params, "direction", direction_names);
}

const char *transfer_outside_engine(const json_t *params)
{
    return member_is(params, "engine", "copy") || member_is(params, "engine", "kernel")
               ? NULL
               : member_string(params, "engine");
}

static link_kind link_of(const json_t *params)
{
    const transfer_direction direction = transfer_direction_of(params);
    if (direction == ON_DEVICE) {
        return LINK_NONE;
    }
    return direction < ON_DEVICE ? LINK_HOST : LINK_PEER;
}

static bool joins(const json_t *params, size_t card, size_t peer, size_t cards)
{
    const bool both = transfer_direction_of(params) == PEER_BOTH;
    if (member_is(params, "pairs", "ring") && cards > 2) {
        return peer == (card + 1) % cards;
    }
    return !both || card < peer;
}

/* The least size at which a healthy link shows its rate. */
static double default_bytes(const json_t *params, const json_t *card)
{
    static const double wanted[] = {
        [LINK_NONE] = 0x1p30, [LINK_HOST] = 0x1p26, [LINK_PEER] = 0x1p28};
    return card_default_bytes(card, wanted[link_of(params)]);
}

static size_t whole_bytes(const json_t *params)
{
    return (size_t)member_integer(params, "size") / GPU_ITEM_BYTES * GPU_ITEM_BYTES;
}

static bool check_engine(const json_t *params, const case_site *site, error *problem)
{
    const bool under_cuda = member_is(site->card, "back_end", "cuda");
    if (link_of(params) == LINK_PEER && !(site->peer && under_cuda)) {
        return FAIL(problem, ERROR_UNSUPPORTED, "it takes two GPUs under CUDA");
    }
    if (member_is(params, "memory", "pageable") && !member_is(params, "engine", "copy")) {
        return FAIL(problem, ERROR_UNSUPPORTED, "only engine=copy reaches pageable memory");
    }
    return under_cuda || link_of(params) != LINK_HOST || !member_is(params, "engine", "kernel") ||
           FAIL(problem, ERROR_UNSUPPORTED, "under OpenCL a kernel cannot reach the host's memory");
}

static bool complete(json_t *params, const case_site *site, error *problem)
{
    json_object_del(params, "pairs");
    if (link_of(params) != LINK_HOST) {
        json_object_del(params, "memory");
    }
    if (!json_object_get(params, "size")) {
        json_object_set_new(params, "size", json_count(default_bytes(params, site->card)));
    }
    if (site->peer) {
        const bool reads = transfer_direction_of(params) == PEER_READ;
        json_object_set(params, "from", json_object_get(reads ? site->peer : site->card, "device"));
        json_object_set(params, "to", json_object_get(reads ? site->card : site->peer, "device"));
    }
    return (whole_bytes(params) > 0 ||
            FAIL(problem, ERROR_INPUT, "the size is too small: the least is %d", GPU_ITEM_BYTES)) &&
           check_engine(params, site, problem);
}

static case_cost cost(const json_t *params, const case_site *site)
{
    (void)site;
    const transfer_direction direction = transfer_direction_of(params);
    const double bytes = (double)whole_bytes(params);
    return (case_cost){.work = direction == PEER_BOTH ? 2 * bytes : bytes,
                       .memory_bytes = direction < ON_DEVICE ? bytes : 0,
                       .card_bytes =
                           direction == ON_DEVICE || direction == PEER_BOTH ? 2 * bytes : bytes,
                       .buffer_bytes = bytes};
}

static case_bound bound(const json_t *params, const case_site *site)
{
    const transfer_direction direction = transfer_direction_of(params);
    const double size = member_figure(params, "size");
    const bool pageable = member_is(params, "memory", "pageable");
    const bool usual = !pageable && !member_is(params, "engine", "kernel") &&
                       size >= default_bytes(params, site->card);
    if (direction == ON_DEVICE) {
        /* Each byte is read and written. */
        const bool in_cache = 2 * size < 4 * member_figure(site->card, "cache_bytes");
        return (case_bound){in_cache ? NULL : "memory", .scale = 0.5,
                            .standard = usual && !transfer_outside_engine(params)};
    }
    return (case_bound){.link = link_of(params),
                        .scale = direction == PEER_BOTH ? 2 : 1,
                        .standard = usual && direction != PEER_BOTH,
                        .unjudged = pageable};
}

static route open_route(const transfer_state *self, gpu *by, gpu *from, gpu *to, uint64_t seed)
{
    const route made = {by, gpu_array_allocate(from, self->size_bytes),
                        gpu_array_allocate(to, self->size_bytes)};
    gpu_array_fill(&made.from, CONTENT_BITS, seed);
    from->ops->wait(from);
    return made;
}

/* The card makes the data, and the host's copy comes from there. */
static bool open_host_side(transfer_state *self, error *problem)
{
    if (member_is(self->job->params, "memory", "pageable")) {
        self->host.address = cpu_allocate_pages(self->size_bytes, problem);
    } else {
        self->host = self->on->ops->allocate_pinned(self->on, self->size_bytes);
    }
    self->out = (route){self->on, .to = gpu_array_allocate(self->on, self->size_bytes)};
    gpu_array_fill(&self->out.to, CONTENT_BITS, self->job->seed);
    if (self->host.address) {
        self->on->ops->download(self->on, self->host.address, self->out.to.buffer,
                                self->size_bytes);
    }
    return gpu_finish(self->on, problem) && self->host.address;
}

static bool finish_both(const transfer_state *self, error *problem)
{
    return (!self->job->peer || gpu_finish((gpu *)self->job->peer, problem)) &&
           gpu_finish(self->on, problem);
}

static size_t setup(void *state, const workload_job *job, error *problem)
{
    transfer_state *self = state;
    gpu *on = (gpu *)job->on;
    gpu *peer = job->peer ? (gpu *)job->peer : on;
    *self = (transfer_state){job, on, transfer_direction_of(job->params),
                             member_is(job->params, "engine", "kernel"), whole_bytes(job->params)};
    if (self->direction < ON_DEVICE ? !open_host_side(self, problem)
                                    : peer != on && !(on->ops->reach(on, peer, problem) &&
                                                      on->ops->reach(peer, on, problem))) {
        return 0;
    }
    if (self->direction == PEER_READ) {
        self->out = open_route(self, on, peer, on, job->seed);
    } else if (self->direction >= ON_DEVICE) {
        self->out = open_route(self, on, on, peer, job->seed);
    }
    if (self->direction == PEER_BOTH) {
        self->back = open_route(self, peer, peer, on, ~job->seed);
    }
    const size_t variants = self->by_kernel ? KERNEL_VARIANTS : 1;
    return finish_both(self, problem) ? variants : 0;
}

/* Waits, since the next copy may be queued on the other card, or the host may write next. */
static void poison(void *state)
{
    const transfer_state *self = state;
    error ignored;
    finish_both(self, &ignored);
    if (self->direction == DEVICE_TO_HOST) {
        memset(self->host.address, 0xff, self->size_bytes);
    } else {
        gpu_array_fill(&self->out.to, CONTENT_POISON, 0);
    }
    if (self->back.by) {
        gpu_array_fill(&self->back.to, CONTENT_POISON, 0);
    }
    finish_both(self, &ignored);
}

static void copy_buffer(const transfer_state *self, size_t variant, gpu *by, gpu_buffer to,
                        gpu_buffer from)
{
    const size_t items = self->size_bytes / GPU_ITEM_BYTES;
    const size_t full = gpu_full_threads(by);
    const size_t threads[KERNEL_VARIANTS] = {items / 4 + 1, full, full / 4};
    if (self->by_kernel) {
        GPU_LAUNCH(by, "memory.cl", "stream_copy", threads[variant], to, from, items);
    } else {
        by->ops->copy(by, to, from, self->size_bytes);
    }
}

static void copy_once(const transfer_state *self, size_t variant)
{
    gpu *on = self->on;
    const gpu_buffer to = self->out.to.buffer;
    if (self->direction >= ON_DEVICE) {
        copy_buffer(self, variant, on, to, self->out.from.buffer);
    } else if (self->by_kernel) {
        const bool up = self->direction == HOST_TO_DEVICE;
        copy_buffer(self, variant, on, up ? to : self->host.buffer, up ? self->host.buffer : to);
    } else if (self->direction == HOST_TO_DEVICE) {
        on->ops->upload(on, to, self->host.address, self->size_bytes);
    } else {
        on->ops->download(on, self->host.address, to, self->size_bytes);
    }
}

static double run(void *state, size_t variant, size_t calls)
{
    const transfer_state *self = state;
    const route *back = &self->back;
    /* Our card's timer has to span the peer's copies too. */
    if (back->by) {
        back->by->ops->follow(back->by, self->on);
    }
    for (size_t call = 0; call < calls; call++) {
        copy_once(self, variant);
        if (back->by) {
            copy_buffer(self, variant, back->by, back->to.buffer, back->from.buffer);
        }
    }
    if (back->by) {
        self->on->ops->follow(self->on, back->by);
    }
    return (double)calls * cost(self->job->params, &self->job->site).work;
}

static bool verify(void *state, size_t variant, error *problem)
{
    (void)variant;
    const transfer_state *self = state;
    if (!finish_both(self, problem)) {
        return false;
    }
    /* What reached the host goes back to be checked. If it is right, the source is whole again. */
    if (self->direction == DEVICE_TO_HOST) {
        gpu_array_fill(&self->out.to, CONTENT_POISON, 0);
        gpu_send(self->on, self->out.to.buffer, self->host.address, self->size_bytes);
    }
    return gpu_array_check(&self->out.to, CONTENT_BITS, self->job->seed, problem) &&
           (!self->back.by ||
            gpu_array_check(&self->back.to, CONTENT_BITS, ~self->job->seed, problem));
}

static void describe(const void *state, size_t variant, json_t *metrics)
{
    (void)variant;
    json_object_set_new(
        metrics, "engine",
        json_string(((const transfer_state *)state)->by_kernel ? "kernel" : "copy"));
}

static void teardown(void *state)
{
    const transfer_state *self = state;
    error ignored;
    finish_both(self, &ignored);
    if (self->host.buffer) {
        self->on->ops->release_pinned(self->on, self->host);
    } else if (self->host.address && member_is(self->job->params, "memory", "pageable")) {
        cpu_release_pages(self->host.address, self->size_bytes);
    }
    gpu_array_release(&self->back.to);
    gpu_array_release(&self->back.from);
    gpu_array_release(&self->out.to);
    gpu_array_release(&self->out.from);
}

static const workload_form on_gpu = {
    .complete = complete,
    .cost = cost,
    .bound = bound,
    .state_bytes = sizeof(transfer_state),
    .setup = setup,
    .poison = poison,
    .run = run,
    .verify = verify,
    .describe = describe,
    .teardown = teardown,
};

const workload transfer_workload = {
    .name = "transfer",
    .summary = "copies to, from, within and between GPUs, counting each byte once",
    .unit = "GB/s",
    .axes = axes,
    .joins = joins,
    .forms = {[DEVICE_GPU] = &on_gpu},
};
