/* Dense matrix products, through the libraries that users' own jobs run on. */
#include "kernels/gemm.h"
#include "backends/backend_table.h"
#include "backends/cpu/cpu.h"
#include "model/metrics.h"
#include "util/names.h"
#include "workloads/gemm_pool.h"
#include "workloads/gemm_shape.h"
#include "workloads/gpu_forms.h"
#include "workloads/memory.h"

#include <math.h>
#include <string.h>

static const char *const library_names[] = {"onednn", "builtin", "openblas",         "blis",
                                            "mkl",    "system",  GPU_GEMM_LIBRARIES, NULL};

static const char *const operand_names[] = {"resident", "sent", NULL};

static const axis axes[] = {
    {.name = "dtype",
     .kind = AXIS_CHOICE,
     .choices = dtype_names,
     .fallback = "fp32",
     .help = "operand type; sums are fp32 or wider, int32 for int8"},
    {.name = "size",
     .kind = AXIS_SHAPE,
     .fallback = "auto",
     .help = "auto grows with the threads, and is 4096 on a GPU; best searches on a GPU"},
    {.name = "library",
     .kind = AXIS_LIBRARY,
     .choices = library_names,
     .fallback = "auto",
     .help = "auto is the fastest found"},
    {.name = "operands",
     .kind = AXIS_CHOICE,
     .choices = operand_names,
     .fallback = "auto",
     .help = "in a pool, sent also times distributing A and B and collecting C; auto is resident"},
    THREADS_AXIS,
    NUMA_AXIS,
    {0},
};

typedef struct {
    const workload_job *job;
    gemm_library *library;
    gemm_pool pool;
    gemm_pool whole; /* in a soak, where `pool` is one of its sets */
    double call_work;
    size_t next_set;
    size_t calls_since_poison;
    bool refused; /* the library returned an error */
} gemm_state;

/* The default size grows with the threads, so that a call lasts about as long on any machine. It is
 * smaller on a NUMA node, since the nodes are measured one after another. */
static bool complete(properties *params, const case_site *site, error *problem)
{
    const char *library = property_text(params, "library");
    if (property_is(params, "size", "best")) {
        return FAIL(problem, ERROR_UNSUPPORTED, "size=best searches only on a GPU; add --device");
    }
    if (name_index(library_names, library) >= 0 && name_index(cpu_gemm_libraries, library) < 0) {
        return FAIL(problem, ERROR_UNSUPPORTED, "%s runs only on a GPU; add --device", library);
    }
    if (!property_has(params, "size")) {
        const double on_two_threads =
            property_is(params, "dtype", "fp64") || property_has(params, "numa") ? 1536 : 2048;
        const double side = on_two_threads * cbrt(fmax(1, (double)site->threads / 2));
        const size_t rounded = 256 * (size_t)lround(side / 256);
        gemm_set_size(params, rounded, rounded, rounded);
    }
    return true;
}

static case_cost cost(const properties *params, const case_site *site)
{
    const gemm_shape shape = gemm_shape_of(params);
    /* A library may keep a packed copy of a narrow B, or a thin product's partial sums. */
    const size_t packed_bytes =
        dtype_bytes(shape.type) < 4 ? dtype_bytes(shape.type) : shape.m <= GEMM_THIN_ROWS;
    return (case_cost){.work = gemm_operations(shape),
                       .moved_bytes = gemm_moved_bytes(shape, dtype_accumulator(shape.type)),
                       .memory_bytes = gemm_pool_bytes(shape, site_cache_bytes(site)) +
                                       (double)shape.k * (double)shape.n * (double)packed_bytes,
                       .unit = shape.type == DTYPE_INT8 ? "GOP/s" : NULL};
}

static properties shrink(const properties *params)
{
    const size_t most = 384;
    const gemm_shape shape = gemm_shape_of(params);
    properties small = properties_copy(params);
    gemm_set_size(&small, shape.m < most ? shape.m : most, shape.n < most ? shape.n : most,
                  shape.k < most ? shape.k : most);
    return small;
}

static properties ceiling(const properties *params, const case_site *site)
{
    return peak_ceiling(gemm_shape_of(params).type, params, site);
}

/* A product with a short side may be limited by memory. The read has the size of all the sets of
 * operands, so that the caches help both equally. */
static properties read_ceiling(const properties *params, const case_site *site)
{
    enum { LONG_SIDE = 512 };
    const gemm_shape shape = gemm_shape_of(params);
    if (site->participant_count > 0 ||
        (shape.m >= LONG_SIDE && shape.n >= LONG_SIDE && shape.k >= LONG_SIDE)) {
        return (properties){0};
    }
    const double bytes =
        gemm_pool_operand_bytes(shape, has_contender(params) ? 0 : site_cache_bytes(site));
    properties read = memory_read_of(bytes, site);
    param_copy(&read, params, "threads");
    param_copy(&read, params, "numa");
    return read;
}

static bool open_operands(gemm_state *self, gemm_shape shape, error *problem)
{
    const workload_job *job = self->job;
    self->pool = (gemm_pool){
        .on = job->on, .shape = shape, .seed = job->seed, .participant = job->participant};
    if (job->held_rows == 0) {
        const double cache_bytes = job->fill_bytes > 0 ? gemm_pool_cache_for(shape, job->fill_bytes)
                                                       : site_cache_bytes(&job->site);
        return gemm_pool_open(&self->pool, has_contender(job->params) ? 0 : cache_bytes, problem);
    }
    /* The first participant computes its own rows like any other, and checks everyone's. */
    self->pool.shape.m = job->held_rows;
    return gemm_pool_map(&self->pool, job->operand_file, problem);
}

static const gemm_ops *ops_for(const char *library)
{
    if (strcmp(library, "onednn") == 0) {
        return &onednn_gemm_ops;
    }
    return strcmp(library, "builtin") == 0 ? &builtin_gemm_ops : &cblas_gemm_ops;
}

static size_t setup(void *state, const workload_job *job, error *problem)
{
    gemm_state *self = state;
    self->job = job;
    const gemm_request request = {job->on, gemm_shape_of(job->params), job->library, job->cap,
                                  job->site.caches.bytes[1] / (double)job->site.threads};
    const gemm_ops *ops = ops_for(job->library);
    if (ops != &builtin_gemm_ops && !cpu_computes_in(request.shape.type, job->cap, problem)) {
        return 0;
    }
    self->call_work = gemm_operations(request.shape);
    if (!ops->open(&request, &self->library, problem) ||
        !open_operands(self, request.shape, problem)) {
        return 0;
    }
    /* Timed calls start at the first set, which a warm-up call should not leave in the cache. */
    self->next_set = self->pool.sets - 1;
    return self->library->algorithms;
}

static void poison(void *state)
{
    gemm_state *self = state;
    gemm_pool_poison(&self->pool);
    self->next_set = 0;
    self->calls_since_poison = 0;
}

static double run(void *state, size_t variant, size_t calls)
{
    gemm_state *self = state;
    const gemm_pool *pool = &self->pool;
    for (size_t call = 0; call < calls; call++) {
        const size_t set = self->next_set;
        self->next_set = set + 1 < pool->sets ? set + 1 : 0;
        self->refused |= !self->library->ops->multiply(
            self->library, variant, gemm_pool_matrix(pool, MATRIX_A, set),
            gemm_pool_matrix(pool, MATRIX_B, set), gemm_pool_matrix(pool, MATRIX_C, set));
    }
    self->calls_since_poison += calls;
    return (double)calls * self->call_work;
}

static bool verify(void *state, size_t variant, error *problem)
{
    (void)variant;
    const gemm_state *self = state;
    if (self->refused) {
        return FAIL(problem, ERROR_SYSTEM, "%s returned an error from a product",
                    self->job->library);
    }
    const size_t written =
        self->calls_since_poison < self->pool.sets ? self->calls_since_poison : self->pool.sets;
    return gemm_pool_check(&self->pool, written > 0 ? written : 1, problem);
}

static uint64_t fingerprint(const void *state)
{
    const gemm_state *self = state;
    return self->library->ops->repeatable ? gemm_pool_fingerprint(&self->pool) : 0;
}

static bool prove(void *state, size_t variant, error *problem)
{
    gemm_state *self = state;
    gemm_pool_fill(&self->pool, OPERANDS_INTEGERS);
    poison(self);
    run(self, variant, 1);
    return verify(self, variant, problem) ||
           FAIL_WITHIN(problem, "on small integers, whose product is exact");
}

static size_t select_set(void *state, size_t set)
{
    gemm_state *self = state;
    self->whole = self->whole.sets > 0 ? self->whole : self->pool;
    self->pool = gemm_pool_set(&self->whole, set);
    self->next_set = 0;
    return self->whole.sets;
}

static bool consume(void *state, uint64_t *hash, error *problem)
{
    gemm_state *self = state;
    if (!self->library->ops->repeatable) {
        poison(self);
    }
    *hash = self->library->ops->repeatable ? gemm_pool_consume(&self->pool) : 0;
    return !self->refused || verify(self, 0, problem);
}

static bool export_tensors(const void *state, tensor_export *into, error *problem)
{
    (void)problem;
    const gemm_pool *pool = &((const gemm_state *)state)->pool;
    const gemm_shape shape = pool->shape;
    tensor_export_matrix(into, "a", shape.m, shape.k, shape.type, pool->matrices[MATRIX_A], false);
    tensor_export_matrix(into, "b", shape.k, shape.n, shape.type, pool->matrices[MATRIX_B], false);
    tensor_export_matrix(into, ANSWER_TENSOR, shape.m, shape.n, dtype_accumulator(shape.type),
                         pool->matrices[MATRIX_C], false);
    return true;
}

static void describe(const void *state, size_t variant, properties *metrics)
{
    const gemm_state *self = state;
    property_set(metrics, metric_name(METRIC_LIBRARY), scalar_text(self->job->library));
    self->library->ops->describe(self->library, variant, metrics);
    property_set(metrics, "operand_sets", scalar_count((double)self->pool.sets));
    onednn_note_unused_unit(self->pool.shape.type, self->job->cap, metrics);
}

static void teardown(void *state)
{
    gemm_state *self = state;
    gemm_pool_close(self->whole.sets > 0 ? &self->whole : &self->pool);
    if (self->library) {
        self->library->ops->close(self->library);
    }
}

static const workload_form on_cpu = {
    .complete = complete,
    .cost = cost,
    .state_bytes = sizeof(gemm_state),
    .setup = setup,
    .poison = poison,
    .run = run,
    .verify = verify,
    .fingerprint = fingerprint,
    .prove = prove,
    .select = select_set,
    .consume = consume,
    .export_tensors = export_tensors,
    .describe = describe,
    .teardown = teardown,
};

const workload gemm_workload = {
    .name = "gemm",
    .summary = "matrix products through oneDNN, a CBLAS, truepeak's kernels, " GPU_GEMM_TITLES,
    .unit = "GFLOP/s",
    .axes = axes,
    .traits = {.roofline = ROOFLINE_PRODUCT},
    .libraries = cpu_gemm_libraries,
    .shrink = shrink,
    .ceiling = ceiling,
    .read_ceiling = read_ceiling,
    .sharing = SHARING_POOL,
    .shared_axis = "size",
    .forms = {[DEVICE_CPU] = &on_cpu, [DEVICE_GPU] = &gemm_on_gpu},
};
