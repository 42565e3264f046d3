/* Streams and events of the mock driver, and its invented clock. */
#include "gpu.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

enum { NOT_READY = 600, LAUNCH_FAILED = 719, CAPTURE_INVALIDATED = 901 };

static double host_clock;
static int recordings;

void forbid_while_recording(void)
{
    RULE(recordings == 0, "nothing is allocated, freed or loaded while a graph is being recorded");
}

double vigour(int gpu)
{
    if (has_fault(gpu, "slow") || has_fault(gpu, "hot") || has_fault(gpu, "brake")) {
        return 0.6;
    }
    /* Healthy GPUs differ a little. */
    return has_fault(gpu, "lagging") ? 0.92 : 1 - 0.002 * gpu;
}

static double host_link_rate(int gpu)
{
    return 1e6 * (double)server_setting("MOCK_HOST_MEGABYTES", 55000) *
           (has_fault(gpu, "x4") ? 0.25 : 1) * (has_fault(gpu, "x8") ? 0.5 : 1) *
           (has_fault(gpu, "gen3") ? 0.25 : 1) * (has_fault(gpu, "gen4") ? 0.5 : 1);
}

double moving_seconds(int by, int from, int to, double bytes)
{
    if (from == to) {
        return 2 * bytes / (0.9 * PEAK_MEMORY * vigour(by));
    }
    if (from == HOST || to == HOST) {
        return bytes / host_link_rate(by);
    }
    if (server_setting("MOCK_NO_NVLINK", 0)) {
        return bytes / (0.3 * fmin(host_link_rate(from), host_link_rate(to)));
    }
    const bool direct = current_context()->reaches[by == from ? to : from];
    const bool short_of_links = has_fault(from, "nvlink") || has_fault(to, "nvlink");
    return bytes / (PEAK_NVLINK * (direct ? 0.88 : 0.05) * (short_of_links ? 0.67 : 1));
}

struct CUgraph_st {
    operation *work;
    size_t count;
};

struct CUgraphExec_st {
    struct CUgraph_st graph;
};

const void *keep_detail(const void *detail, size_t size_bytes)
{
    enum { MOST_DETAILS = 1 << 13, DETAIL_BYTES = 256 };
    static _Alignas(16) char kept[MOST_DETAILS][DETAIL_BYTES];
    static size_t count;
    size_t index = 0;
    while (index < count && memcmp(kept[index], detail, size_bytes) != 0) {
        index++;
    }
    RULE(index < MOST_DETAILS && size_bytes <= DETAIL_BYTES, "the mock has room");
    count += index == count;
    return memcpy(kept[index], detail, size_bytes);
}

CUresult enqueue(CUstream stream, operation work)
{
    RULE(stream && stream->context == current_context(), "a stream is used in its own context");
    CUgraph graph = stream->recording;
    if (graph) {
        graph->work = realloc(graph->work, (graph->count + 1) * sizeof work);
        RULE(graph->work, "memory");
        graph->work[graph->count++] = work;
        return CUDA_SUCCESS;
    }
    if (stream->count == stream->capacity) {
        stream->capacity = 2 * stream->capacity + 64;
        stream->queue = realloc(stream->queue, stream->capacity * sizeof work);
        RULE(stream->queue, "memory");
    }
    work.queued_at = host_clock;
    stream->queue[stream->count++] = work;
    return stream->context->failure;
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 29;
}

static uint64_t stamp_of(block *memory)
{
    uint64_t head = 0;
    memcpy(&head, memory->bytes,
           memory->size_bytes < sizeof head ? memory->size_bytes : sizeof head);
    memory->stamp = head == memory->head ? memory->stamp : mix(memory->stamp, head);
    memory->head = head;
    return memory->stamp;
}

static void perform(const operation *work, bool timing)
{
    const bool flips = work->flips && (timing || !work->only_timed);
    uint64_t stamp = mix((uintptr_t)work->detail, flips);
    for (size_t i = 0; i < MOST_ARGUMENTS; i++) {
        stamp = mix(mix(stamp, work->numbers[i]), work->inputs[i] ? stamp_of(work->inputs[i]) : 0);
    }
    static uint64_t fresh;
    stamp = mix(mix(stamp, work->numbers[MOST_ARGUMENTS]), work->always ? ++fresh : 0);
    if (work->output && stamp_of(work->output) == stamp) {
        return;
    }
    work->perform(work);
    if (work->output) {
        work->output->bytes[0] ^= flips;
        stamp_of(work->output);
        work->output->stamp = stamp;
    }
}

/* Faults that come in the middle of a run. */
static void inject_faults(CUcontext context)
{
    const int gpu = context->gpu;
    if (has_fault(gpu, "lost") && has_mark(gpu, "warm")) {
        set_mark(gpu, "lost");
        context->failure = (CUresult)LAUNCH_FAILED;
    }
    while (has_fault(gpu, "hang") && has_mark(gpu, "warm")) {
        pause();
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): a stream may wait for another. */
CUresult drain(CUstream stream, CUevent until)
{
    RULE(!stream->recording, "a stream is not waited for while a graph is being recorded");
    const double jitter = 1 + 1e-4 * (getpid() % 16);
    inject_faults(stream->context);
    while (stream->done < stream->count && !(until && until->reached)) {
        const operation work = stream->queue[stream->done++];
        stream->clock = fmax(stream->clock, work.queued_at);
        if (work.recorded) {
            work.recorded->reached = true;
            work.recorded->at = stream->clock;
            stream->timing = stream->timing != work.recorded->timed;
        } else if (work.awaited) {
            CUstream other = work.awaited->stream;
            const bool was_timing = other->timing;
            other->timing = was_timing || stream->timing;
            drain(other, work.awaited);
            other->timing = was_timing;
            stream->clock = fmax(stream->clock, work.awaited->at);
        } else if (!stream->context->failure) {
            RULE(!stream->timing || work.replayed || !server_setting("MOCK_ONLY_GRAPHS", 0),
                 "all timed work is in a graph");
            perform(&work, stream->timing);
            stream->clock += work.seconds * jitter;
        }
    }
    if (stream->done == stream->count) {
        stream->done = stream->count = 0;
    }
    return stream->context->failure;
}

/* A host that had to wait wakes late. The GPU is idle meanwhile, unless more work is queued. */
static CUresult wait_for(CUstream stream, CUevent until)
{
    const CUresult result = drain(stream, until);
    if (stream->clock > host_clock) {
        host_clock = stream->clock + 1e-6 * (double)server_setting("MOCK_WAKE_MICROSECONDS", 0);
    }
    return result;
}

CUresult cuStreamSynchronize(CUstream stream)
{
    return wait_for(stream, NULL);
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags)
{
    RULE(flags == 0 && event->stream, "an event is recorded before it is waited for");
    return enqueue(stream, (operation){.awaited = event});
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    RULE(event->context == stream->context, "an event is recorded in its own context");
    event->stream = stream;
    event->reached = false;
    return enqueue(stream, (operation){.recorded = event});
}

/* A soak lets its queue run empty only before a pulse. */
CUresult cuEventSynchronize(CUevent event)
{
    static bool ran_empty;
    const int gpu = event->context->gpu;
    while (has_fault(gpu, "hang-in-pulse") && ran_empty && !event->reached &&
           has_mark(gpu, "warm")) {
        pause();
    }
    const CUresult result = wait_for(event->stream, event);
    ran_empty = event->stream->count == 0;
    return result;
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end)
{
    RULE(start->timed && end->timed && start->context == end->context,
         "both events are of one context, and have timing");
    *milliseconds = (float)(1e3 * (end->at - start->at));
    return start->reached && end->reached ? CUDA_SUCCESS : (CUresult)NOT_READY;
}

CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode)
{
    RULE(!stream->recording && mode == CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, "one graph at a time");
    stream->recording = calloc(1, sizeof *stream->recording);
    recordings++;
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
    *graph = stream->recording;
    stream->recording = NULL;
    recordings--;
    if (has_fault(stream->context->gpu, "spoils-graph")) {
        cuGraphDestroy(*graph);
        *graph = NULL;
        return (CUresult)CAPTURE_INVALIDATED;
    }
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *ready, CUgraph graph, unsigned long long flags)
{
    RULE(flags == 0 && graph->count > 0, "the work was queued on the stream that was recorded");
    *ready = malloc(sizeof **ready);
    (*ready)->graph = *graph;
    graph->work = NULL;
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec ready, CUstream stream)
{
    set_mark(stream->context->gpu, "graph");
    const size_t first = stream->count;
    for (size_t i = 0; i < ready->graph.count; i++) {
        enqueue(stream, ready->graph.work[i]);
    }
    for (size_t i = first; i < stream->count; i++) {
        stream->queue[i].replayed = true;
    }
    return stream->context->failure;
}

CUresult cuGraphDestroy(CUgraph graph)
{
    free(graph->work);
    free(graph);
    return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec ready)
{
    return cuGraphDestroy(&ready->graph);
}
