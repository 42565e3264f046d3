/* The mock of NCCL. Members pass their data in files, and do it all when a group ends. */
#include "backends/cuda/nccl_api.h"
#include "gpu.h"
#include "util/dtype.h"

#include <string.h>
#include <unistd.h>

enum {
    MOST_MEMBERS = 32,
    MOST_CALLS = 2 * MOST_MEMBERS * MOST_GPUS,
    SYSTEM_ERROR = 2,
    ALL = -1,
    NOBODY = -2
};

struct ncclComm {
    char folder[sizeof(ncclUniqueId)];
    CUcontext context;
    int member, members;
    unsigned sent[MOST_MEMBERS], received[MOST_MEMBERS];
};

/* Every call sends blocks to some members, and receives blocks from some. */
typedef struct {
    ncclComm_t among;
    CUstream stream;
    const void *input;
    void *output;
    size_t count;
    dtype type;
    int to, from;
    bool scatters, gathers, sums;
} call;

static call calls[MOST_CALLS];
static size_t call_count;
static int depth;

ncclResult_t ncclGetVersion(int *version)
{
    *version = 22809;
    return ncclSuccess;
}

const char *ncclGetErrorString(ncclResult_t code)
{
    return code == ncclSuccess ? "no error" : "unhandled system error";
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *id)
{
    *id = (ncclUniqueId){"nccl-XXXXXX"};
    id->internal[sizeof id->internal - 1] = (char)0xff;
    RULE(mkdtemp(id->internal), "the working folder can be written");
    return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t *made, int members, ncclUniqueId id, int member)
{
    const char *log = getenv("NCCL_DEBUG_FILE");
    const char *network = getenv("MOCK_NETWORK");
    RULE(depth > 0 && id.internal[sizeof id.internal - 1] == (char)0xff, "the whole id arrives");
    RULE(member >= 0 && member < members && members <= MOST_MEMBERS, "a member is one of them");
    if (has_fault(current_context()->gpu, "no-nccl")) {
        return (ncclResult_t)SYSTEM_ERROR;
    }
    *made = malloc(sizeof **made);
    **made = (struct ncclComm){.context = current_context(), .member = member, .members = members};
    snprintf((*made)->folder, sizeof(*made)->folder, "%s", id.internal);
    FILE *file = log ? fopen(log, "we") : NULL;
    if (file) {
        fprintf(file, "host:1:1 [0] NCCL INFO Using network %s\n", network ? network : "IB");
        fclose(file);
    }
    return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t communicator)
{
    free(communicator);
    return ncclSuccess;
}

static unsigned char *block_of(const call *self, const void *start, int index)
{
    const size_t size_bytes = self->count * dtype_bytes(self->type);
    return bytes_at((uintptr_t)start + (size_t)index * size_bytes, size_bytes);
}

static void send_to(const call *self, int to)
{
    ncclComm_t among = self->among;
    char path[256];
    char draft[260];
    snprintf(path, sizeof path, "%s/%d-%d-%u", among->folder, among->member, to, among->sent[to]++);
    snprintf(draft, sizeof draft, "%s.new", path);
    FILE *file = fopen(draft, "we");
    RULE(file, "the folder can be written");
    fwrite(block_of(self, self->input, self->scatters ? to : 0), dtype_bytes(self->type),
           self->count, file);
    fclose(file);
    rename(draft, path);
}

static void receive_from(const call *self, int from)
{
    ncclComm_t among = self->among;
    const size_t width = dtype_bytes(self->type);
    char path[256];
    snprintf(path, sizeof path, "%s/%d-%d-%u", among->folder, from, among->member,
             among->received[from]++);
    FILE *file = fopen(path, "re");
    for (; !file; file = fopen(path, "re")) {
        usleep(100);
    }
    unsigned char *data = malloc(self->count * width + 1);
    unsigned char *output = block_of(self, self->output, self->gathers ? from : 0);
    RULE(fread(data, 1, self->count * width + 1, file) == self->count * width,
         "both ends agree on the size");
    for (size_t i = 0; self->sums && from > 0 && i < self->count; i++) {
        double terms[2];
        dtype_load(self->type, output + i * width, 1, &terms[0]);
        dtype_load(self->type, data + i * width, 1, &terms[1]);
        dtype_store(self->type, data, i, terms[0] + terms[1]);
    }
    memcpy(output, data, self->count * width);
    free(data);
    fclose(file);
    unlink(path);
}

static void with_each(const call *self, int whom, void (*step)(const call *, int))
{
    cuCtxSetCurrent(self->among->context);
    drain(self->stream, NULL);
    for (int other = 0; other < self->among->members; other++) {
        if (whom == ALL || whom == other) {
            step(self, other);
        }
    }
}

ncclResult_t ncclGroupStart(void)
{
    depth++;
    return ncclSuccess;
}

ncclResult_t ncclGroupEnd(void)
{
    RULE(--depth == 0, "groups are not nested");
    for (const call *each = calls; each < calls + call_count; each++) {
        with_each(each, each->to, send_to);
    }
    for (const call *each = calls; each < calls + call_count; each++) {
        with_each(each, each->from, receive_from);
        if (each->from != NOBODY && has_fault(each->among->context->gpu, "flip-nccl")) {
            *block_of(each, each->output, 0) ^= 1;
        }
        while (has_fault(each->among->context->gpu, "hang-nccl")) {
            pause();
        }
    }
    call_count = 0;
    return ncclSuccess;
}

static ncclResult_t queue(call added, ncclDataType_t type)
{
    static const dtype types[] = {
        [ncclInt8] = DTYPE_INT8,    [ncclInt32] = DTYPE_INT32,  [ncclFloat16] = DTYPE_FP16,
        [ncclFloat32] = DTYPE_FP32, [ncclFloat64] = DTYPE_FP64, [ncclBfloat16] = DTYPE_BF16};
    RULE(depth > 0 && call_count < MOST_CALLS, "calls for several GPUs are made in a group");
    RULE(added.stream->context == added.among->context, "a member uses its own GPU's stream");
    added.type = types[type];
    calls[call_count++] = added;
    return ncclSuccess;
}

/* Whether `part` is apart from the `whole` buffer, or exactly the member's own block of it. */
static bool is_placed_well(const call *self, const void *whole, const void *part)
{
    const size_t size_bytes = self->count * dtype_bytes(self->type);
    const size_t offset = (uintptr_t)part - (uintptr_t)whole;
    return offset >= (size_t)self->among->members * size_bytes ||
           offset == (size_t)self->among->member * size_bytes;
}

ncclResult_t ncclAllReduce(const void *input, void *output, size_t count, ncclDataType_t type,
                           ncclRedOp_t op, ncclComm_t among, cudaStream_t stream)
{
    return queue(
        (call){among, stream, input, output, count, .to = ALL, .from = ALL, .sums = op == ncclSum},
        type);
}

ncclResult_t ncclAllGather(const void *input, void *output, size_t count, ncclDataType_t type,
                           ncclComm_t among, cudaStream_t stream)
{
    queue((call){among, stream, input, output, count, .to = ALL, .from = ALL, .gathers = true},
          type);
    RULE(is_placed_well(&calls[call_count - 1], output, input),
         "in place, the input is the member's block");
    return ncclSuccess;
}

ncclResult_t ncclReduceScatter(const void *input, void *output, size_t count, ncclDataType_t type,
                               ncclRedOp_t op, ncclComm_t among, cudaStream_t stream)
{
    queue((call){among, stream, input, output, count, .to = ALL, .from = ALL, .scatters = true,
                 .sums = op == ncclSum},
          type);
    RULE(is_placed_well(&calls[call_count - 1], input, output),
         "in place, the output is the member's block");
    return ncclSuccess;
}

ncclResult_t ncclBroadcast(const void *input, void *output, size_t count, ncclDataType_t type,
                           int root, ncclComm_t among, cudaStream_t stream)
{
    return queue((call){among, stream, input, output, count,
                        .to = among->member == root ? ALL : NOBODY, .from = root},
                 type);
}

ncclResult_t ncclReduce(const void *input, void *output, size_t count, ncclDataType_t type,
                        ncclRedOp_t op, int root, ncclComm_t among, cudaStream_t stream)
{
    return queue((call){among, stream, input, output, count, .to = root,
                        .from = among->member == root ? ALL : NOBODY, .sums = op == ncclSum},
                 type);
}

ncclResult_t ncclSend(const void *input, size_t count, ncclDataType_t type, int to,
                      ncclComm_t among, cudaStream_t stream)
{
    return queue((call){among, stream, input, NULL, count, .to = to, .from = NOBODY}, type);
}

ncclResult_t ncclRecv(void *output, size_t count, ncclDataType_t type, int from, ncclComm_t among,
                      cudaStream_t stream)
{
    return queue((call){among, stream, NULL, output, count, .to = NOBODY, .from = from}, type);
}
