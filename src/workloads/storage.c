/* What training asks of a folder: a checkpoint's write with its fsync, a model's load, random reads
 * and many small files. Every byte that is read is checked. */
#include "backends/storage/pattern.h"
#include "backends/storage/storage_test.h"
#include "model/metrics.h"
#include "workloads/workload.h"

#include <math.h>
#include <sys/sysmacros.h>

enum { LARGEST_BLOCK_BYTES = 256 << 20, DEEPEST_QUEUE = 4096 };

static const char *const op_names[] = {"write", "read", "random-read", "small-files", NULL};

static const struct {
    int64_t block_bytes, depth; /* the defaults */
    const char *unit;           /* NULL for GB/s */
} ops[] = {
    [STORAGE_WRITE] = {4 << 20, 16},
    [STORAGE_READ] = {4 << 20, 32},
    [STORAGE_RANDOM_READ] = {4 << 10, 256, "IOPS"},
    [STORAGE_SMALL_FILES] = {64 << 10, 16, "files/s"},
};

static const axis axes[] = {
    {.name = "op",
     .kind = AXIS_CHOICE,
     .choices = op_names,
     .fallback = "write,read,random-read,small-files",
     .help = "write includes its fsync"},
    {.name = "path",
     .kind = AXIS_FOLDER,
     .fallback = "auto",
     .help = "must be given; nothing in it is touched, and nothing is left"},
    {.name = "size",
     .kind = AXIS_BYTES,
     .fallback = "auto",
     .help = "all the data of a pass; auto is what 0.5 s writes, from 64M to 2G"},
    {.name = "block",
     .kind = AXIS_BYTES,
     .fallback = "auto",
     .help = "one request or small file; auto is 4M, 4K for random-read, 64K for small-files"},
    {.name = "depth",
     .kind = AXIS_COUNT,
     .most = DEEPEST_QUEUE,
     .fallback = "auto",
     .help = "requests in flight; auto is 16, 32 for read, 256 to 1024 for random-read"},
    {.name = "files",
     .kind = AXIS_COUNT,
     .most = MOST_SET_FILES,
     .fallback = "auto",
     .help = "that the data is striped over; auto is 1, or 16 if shared or from depth 1024"},
    {.name = "engine",
     .kind = AXIS_CHOICE,
     .choices = io_engine_names,
     .fallback = "auto",
     .help = "auto takes the first that works"},
    THREADS_AXIS,
    {0},
};

typedef struct {
    storage_test test;
    bool is_unfinished; /* a pass awaits `verify` */
    bool failed;
} storage_state;

static storage_op op_of(const properties *params)
{
    return (storage_op)param_choice(params, "op", op_names);
}

static storage_settings settings_of(const properties *params)
{
    return (storage_settings){.op = op_of(params),
                              .path = property_text(params, "path"),
                              .size_bytes = (uint64_t)property_integer(params, "size"),
                              .block_bytes = (size_t)property_integer(params, "block"),
                              .depth = (size_t)property_integer(params, "depth"),
                              .files = (size_t)property_integer(params, "files"),
                              .engine =
                                  property_has(params, "engine")
                                      ? io_engines[param_choice(params, "engine", io_engine_names)]
                                      : NULL};
}

/* Random reads need a deep queue to fill an array of drives, and the CPUs to serve it. */
static int64_t usual_depth(storage_op op, size_t threads)
{
    const double by_threads = op == STORAGE_RANDOM_READ ? fmin(1024, 64.0 * (double)threads) : 0;
    return (int64_t)fmax((double)ops[op].depth, by_threads);
}

static bool complete(properties *params, const case_site *site, error *problem)
{
    const storage_op op = op_of(params);
    if (!property_has(params, "block")) {
        property_set(params, "block", scalar_integer(ops[op].block_bytes));
    }
    const bool blocks = op == STORAGE_SMALL_FILES || property_is(params, "engine", "sync");
    if (!property_has(params, "depth")) {
        const int64_t depth = usual_depth(op, site->threads);
        property_set(params, "depth",
                     scalar_integer(blocks && depth > MOST_CREATORS ? MOST_CREATORS : depth));
    }
    if (op == STORAGE_SMALL_FILES) {
        property_remove(params, "files");
        property_remove(params, "engine");
    }
    const int64_t block_bytes = property_integer(params, "block");
    return ((block_bytes % SECTOR_BYTES == 0 && block_bytes <= LARGEST_BLOCK_BYTES) ||
            FAIL(problem, ERROR_INPUT, "a block is a multiple of 4K, up to 256M; try block=1M")) &&
           (!blocks || property_integer(params, "depth") <= MOST_CREATORS ||
            FAIL(problem, ERROR_INPUT, "each request takes a thread here; try depth=%d or less",
                 MOST_CREATORS));
}

/* How long a slow but healthy disk may need to write the data and read it back. It allows for a
 * file server's failover, for 20 MB/s, and for a seek in each request. */
static double slowest_seconds(const storage_settings *settings)
{
    const double size_bytes = (double)settings->size_bytes;
    const double requests = ops[settings->op].unit ? 0 : size_bytes / (double)settings->block_bytes;
    return 120 + 2 * (size_bytes / 20e6 + 0.01 * requests) +
           (double)settings->depth * (0.01 + (double)settings->block_bytes / 20e6);
}

/* Where the storage decides how much a pass does, a call counts as 1 GB, one read or one file. */
static case_cost cost(const properties *params, const case_site *site)
{
    enum { CALLS_IN_A_DEADLINE = 20 };
    (void)site;
    const storage_settings settings = settings_of(params);
    const bool is_fixed = settings.size_bytes > 0 && !ops[settings.op].unit;
    return (case_cost){.work = is_fixed ? (double)settings.size_bytes : 1e9,
                       .memory_bytes = storage_buffer_bytes(&settings),
                       .wait_seconds = slowest_seconds(&settings) / CALLS_IN_A_DEADLINE,
                       .unit = ops[settings.op].unit};
}

static bool check_fault(const storage_state *self, error *problem)
{
    if (self->failed) {
        *problem = self->test.fault.problem;
    }
    return !self->failed;
}

static size_t setup(void *state, const workload_job *job, error *problem)
{
    storage_state *self = state;
    storage_settings settings = settings_of(job->params);
    settings.ranks = job->site.participant_count;
    settings.seed = random_stream(job->seed, job->participant).state;
    self->failed = !storage_test_open(&self->test, job->on, &settings);
    return check_fault(self, problem) ? 1 : 0;
}

static void finish_pass(storage_state *self)
{
    self->failed = self->failed || (self->is_unfinished && !storage_test_finish_pass(&self->test));
    self->is_unfinished = false;
}

static double run(void *state, size_t variant, size_t calls)
{
    (void)variant;
    storage_state *self = state;
    double work = 0;
    for (size_t call = 0; call < calls; call++) {
        double done = 0;
        finish_pass(self);
        self->failed = self->failed || !storage_test_pass(&self->test, &done);
        self->is_unfinished = true;
        work += ops[self->test.settings.op].unit ? 1e9 * done : done;
    }
    return self->failed ? 0 : work;
}

static bool verify(void *state, size_t variant, error *problem)
{
    (void)variant;
    finish_pass(state);
    return check_fault(state, problem);
}

static void describe_folder(const storage_folder *folder, properties *into)
{
    property_set(into, metric_name(METRIC_FILE_SYSTEM), scalar_text(folder->type.name));
    property_set(into, metric_name(METRIC_SHARED_FILE_SYSTEM), scalar_flag(folder->type.is_shared));
    if (major(folder->device) != 0) {
        param_format(into, metric_name(METRIC_BLOCK_DEVICE), "%u:%u", major(folder->device),
                     minor(folder->device));
    }
}

static void describe_fault(const void *state, case_fault *fault)
{
    static const char *const codes[] = {[STORAGE_FULL] = "storage-full",
                                        [STORAGE_IO_ERROR] = "storage-io-error",
                                        [STORAGE_CORRUPT] = "storage-corrupt"};
    const storage_test *test = &((const storage_state *)state)->test;
    if (codes[test->fault.kind]) {
        fault->code = copy_string(codes[test->fault.kind]);
        fault->figures = properties_copy(&test->fault.figures);
        if (test->folder.type.name) {
            describe_folder(&test->folder, &fault->figures);
        }
    }
}

static void describe(const void *state, size_t variant, properties *metrics)
{
    (void)variant;
    const storage_test *test = &((const storage_state *)state)->test;
    describe_folder(&test->folder, metrics);
    property_set(metrics, "engine", scalar_text(test->queues.engine->name));
    property_set(metrics, "direct", scalar_flag(test->folder.is_direct));
    property_set(metrics, metric_name(METRIC_PAGE_CACHE),
                 scalar_text(storage_test_page_cache(test)));
    property_set(metrics, "size_bytes", scalar_count((double)test->size_bytes));
    if (test->settings.op == STORAGE_SMALL_FILES) {
        property_set(metrics, "named", scalar_flag(scratch_uses_names(&test->folder.scratch)));
    } else {
        property_set(metrics, "files", scalar_count((double)test->file_count));
    }
    if (test->settings.op == STORAGE_WRITE) {
        property_set(metrics, "fsync_seconds", scalar_real(test->fsync_seconds));
    }
}

static void teardown(void *state)
{
    storage_test_close(&((storage_state *)state)->test);
}

static const workload_form form = {
    .complete = complete,
    .cost = cost,
    .host_timed = true,
    .state_bytes = sizeof(storage_state),
    .setup = setup,
    .run = run,
    .verify = verify,
    .describe_fault = describe_fault,
    .describe = describe,
    .teardown = teardown,
};

const workload storage_workload = {
    .name = "storage",
    .summary = "checkpoint writes, model loads, random reads and small files in a folder",
    .unit = "GB/s",
    .axes = axes,
    .forms = {[DEVICE_CPU] = &form},
    .traits = {.measures_storage = true},
    .whole_passes = true,
};
