/* Dense matrix products on a GPU, through cuBLASLt or CLBlast. */
#include "model/gpu.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/random.h"
#include "workloads/gemm_gpu_check.h"
#include "workloads/gemm_shape.h"
#include "workloads/workload.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { USUAL_SIDE = 4096, LEAST_SETS = 4, MOST_SETS = 4096, MOST_CHECKED_SETS = 16 };

typedef struct {
    const workload_job *job;
    gpu *on;
    gemm_library *library;
    gemm_terms terms;
    gemm_set *all_sets;
    size_t all_count;
    gemm_set *sets; /* those in use: in a soak, one at a time */
    size_t set_count;
    size_t next_set;
    size_t calls_since_poison;
    bool refused;        /* the library would not run the last algorithm that it was given */
    uint64_t first_hash; /* of the first product, at the last check */
} gemm_state;

static bool under_cuda(const json_t *card)
{
    return member_is(card, "back_end", "cuda");
}

static const char *library_name(const json_t *card)
{
    return under_cuda(card) ? "cublaslt" : "clblast";
}

static double matrix_bytes(size_t rows, size_t columns, dtype type)
{
    return (double)rows * (double)columns * (double)dtype_bytes(type);
}

static double operand_bytes(gemm_shape shape)
{
    return matrix_bytes(shape.m + shape.n, shape.k, shape.type);
}

/* So many that no operand is still in the L2 cache when its turn comes again. */
static double set_count(gemm_shape shape, const json_t *card)
{
    const double wanted = fmax(0x1p28, 2 * member_figure(card, "cache_bytes"));
    const double product_bytes = matrix_bytes(shape.m, shape.n, gpu_product_type(shape.type));
    const double fitting =
        card_default_bytes(card, INFINITY) / (operand_bytes(shape) + product_bytes);
    return fmax(LEAST_SETS,
                fmin(MOST_SETS, fmin(ceil(wanted / operand_bytes(shape)), floor(fitting))));
}

/* The usual side, halved until four sets in fp64 leave the card room. */
static size_t default_side(const json_t *card)
{
    size_t side = USUAL_SIDE;
    while (side > 16 && 3 * LEAST_SETS * matrix_bytes(side, side, DTYPE_FP64) >
                            card_default_bytes(card, INFINITY)) {
        side /= 2;
    }
    return side;
}

/* A search is planned as its first candidate. */
static gemm_shape planned_shape(const json_t *params, const json_t *card)
{
    const size_t side = default_side(card);
    return member_is(params, "size", "best")
               ? (gemm_shape){(dtype)param_choice(params, "dtype", dtype_names), side, side, side}
               : gemm_shape_of(params);
}

static bool complete(json_t *params, const case_site *site, error *problem)
{
    const char *library = library_name(site->card);
    if (!json_object_get(params, "size")) {
        const size_t side = default_side(site->card);
        gemm_set_size(params, side, side, side);
    }
    return (!json_object_get(params, "library") || member_is(params, "library", library) ||
            FAIL(problem, ERROR_UNSUPPORTED, "this device multiplies only with %s", library)) &&
           card_computes_in(site->card, planned_shape(params, site->card).type, problem) &&
           card_has_part(site->card, "GEMM", problem);
}

static case_cost cost(const json_t *params, const case_site *site)
{
    const gemm_shape shape = planned_shape(params, site->card);
    const double product_bytes = matrix_bytes(shape.m, shape.n, gpu_product_type(shape.type));
    return (case_cost){
        .work = gemm_operations(shape),
        .moved_bytes = gemm_moved_bytes(shape, gpu_product_type(shape.type)),
        .memory_bytes = 200 * ((double)shape.m + (double)shape.n + (double)shape.k),
        .card_bytes = set_count(shape, site->card) * (operand_bytes(shape) + product_bytes),
        .buffer_bytes = fmax(product_bytes, matrix_bytes(shape.m > shape.n ? shape.m : shape.n,
                                                         shape.k, shape.type)),
        .unit = shape.type == DTYPE_INT8 ? "GOP/s" : NULL};
}

static case_bound bound(const json_t *params, const case_site *site)
{
    const gemm_shape shape = planned_shape(params, site->card);
    const size_t side = default_side(site->card);
    return (case_bound){dtype_names[shape.type], .scale = 1,
                        .standard = shape.m % side + shape.n % side + shape.k % side == 0,
                        .unjudged = !under_cuda(site->card)};
}

/* A card is fastest when its tiles of C divide evenly among its units, and k is long enough to
 * hide the stores. Sides are in 128ths of the default one, which is 32 on a real card. */
static json_t *candidates(const json_t *params, const case_site *site)
{
    static const struct {
        size_t m_for_each_unit, m, n, k;
    } shapes[] = {{0, 128, 128, 128}, {0, 256, 256, 256}, {1, 0, 128, 256}, {2, 0, 512, 64},
                  {0, 64, 64, 416},   {2, 0, 128, 128},   {4, 0, 64, 256},  {0, 32, 512, 128},
                  {1, 0, 64, 384},    {4, 0, 256, 128},   {1, 0, 256, 128}, {2, 0, 256, 256},
                  {0, 128, 128, 512}, {0, 256, 256, 64},  {4, 0, 512, 64},  {0, 512, 512, 512}};
    if (!member_is(params, "size", "best")) {
        return NULL;
    }
    const size_t side = default_side(site->card);
    const size_t units = (size_t)member_integer(site->card, "compute_units");
    json_t *list = json_array();
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        size_t sides[] = {shapes[i].m_for_each_unit * units + shapes[i].m, shapes[i].n,
                          shapes[i].k};
        for (size_t j = 0; j < COUNT_OF(sides); j++) {
            sides[j] = 16 * (size_t)ceil((double)(sides[j] * side) / 128 / 16);
        }
        json_t *candidate = json_deep_copy(params);
        gemm_set_size(candidate, sides[0], sides[1], sides[2]);
        const case_cost needs = cost(candidate, site);
        if (i == 0 || card_holds(site->card, needs.card_bytes, needs.buffer_bytes)) {
            json_array_append(list, candidate);
        }
        json_decref(candidate);
    }
    return list;
}

/* Integers are so sparse that a product stays under 256, and is exact even in bf16. */
static void fill(const gemm_state *self, const gpu_array *matrix, size_t rows, uint64_t stream)
{
    const gemm_shape shape = self->terms.shape;
    const uint64_t seed = random_stream(self->job->seed, stream).state;
    const size_t count = rows * shape.k;
    const size_t threads = count < gpu_full_threads(self->on) ? count : gpu_full_threads(self->on);
    if (self->terms.exact) {
        const double density = fmin(0.75, sqrt(1024 / (double)shape.k));
        GPU_LAUNCH(self->on, "gemm.cl", "fill_integers", threads, matrix->buffer, shape.type, count,
                   seed, (uint64_t)(65536 * density));
    } else {
        GPU_LAUNCH(self->on, "gemm.cl", "fill_normal", threads, matrix->buffer, shape.type, count,
                   seed);
    }
}

static void fill_set(const gemm_state *self, size_t index)
{
    fill(self, &self->sets[index].a, self->terms.shape.m, 2 * index);
    fill(self, &self->sets[index].b, self->terms.shape.n, 2 * index + 1);
}

static gpu_array allocate_matrix(gpu *on, size_t rows, size_t columns, dtype type)
{
    return gpu_array_allocate(on, rows * columns * dtype_bytes(type));
}

static double sets_for(const workload_job *job, gemm_shape shape)
{
    const double set_bytes =
        operand_bytes(shape) + matrix_bytes(shape.m, shape.n, gpu_product_type(shape.type));
    if (job->fill_bytes > 0) {
        return fmax(1, fmin(MOST_SETS, floor(job->fill_bytes / set_bytes)));
    }
    return is_raced(job->params) ? 1 : set_count(shape, job->site.card);
}

static size_t setup(void *state, const workload_job *job, error *problem)
{
    gemm_state *self = state;
    const gemm_shape shape = gemm_shape_of(job->params);
    const gemm_ops *ops = under_cuda(job->site.card) ? &cublaslt_gemm_ops : &clblast_gemm_ops;
    self->job = job;
    self->on = (gpu *)job->on;
    self->terms = (gemm_terms){shape, job->seed, .sums_in_operand_type = ops->sums_in_operand_type};
    if (!ops->open(&(gemm_request){job->on, shape}, &self->library, problem)) {
        return 0;
    }
    self->all_count = self->set_count = (size_t)sets_for(job, shape);
    self->all_sets = self->sets = allocate(self->set_count, sizeof *self->sets);
    for (size_t i = 0; i < self->set_count; i++) {
        self->sets[i] =
            (gemm_set){allocate_matrix(self->on, shape.m, shape.k, shape.type),
                       allocate_matrix(self->on, shape.n, shape.k, shape.type),
                       allocate_matrix(self->on, shape.m, shape.n, gpu_product_type(shape.type))};
        fill_set(self, i);
    }
    return gpu_finish(self->on, problem) ? self->library->algorithms : 0;
}

static void poison(void *state)
{
    gemm_state *self = state;
    for (size_t i = 0; i < self->set_count && i < MOST_CHECKED_SETS; i++) {
        gpu_array_fill(&self->sets[i].c, CONTENT_POISON, 0);
    }
    self->next_set = 0;
    self->calls_since_poison = 0;
}

static bool multiply(gemm_state *self, size_t algorithm, const gemm_set *set)
{
    self->refused =
        !self->library->ops->multiply(self->library, algorithm, gpu_handle(set->a.buffer),
                                      gpu_handle(set->b.buffer), gpu_handle(set->c.buffer));
    return !self->refused;
}

static double run(void *state, size_t variant, size_t calls)
{
    gemm_state *self = state;
    for (size_t call = 0; call < calls; call++) {
        if (!multiply(self, variant, &self->sets[self->next_set])) {
            return 0;
        }
        self->next_set = self->next_set + 1 < self->set_count ? self->next_set + 1 : 0;
        self->calls_since_poison++;
    }
    return (double)calls * gemm_operations(self->terms.shape);
}

/* In a narrow type a wrong bit hides within the tolerance, but not from a second try. */
static bool check_set(gemm_state *self, size_t variant, size_t index, error *problem)
{
    const gemm_set *set = &self->sets[index];
    if (!gemm_set_check(set, &self->terms, problem)) {
        return false;
    }
    const uint64_t hash = gpu_array_hash(&set->c);
    self->first_hash = index == 0 ? hash : self->first_hash;
    multiply(self, variant, set);
    const bool repeats = gpu_array_hash(&set->c) == hash;
    return gpu_finish(self->on, problem) &&
           (repeats || FAIL(problem, ERROR_WRONG, "the same product gave different bits twice"));
}

static bool verify(void *state, size_t variant, error *problem)
{
    gemm_state *self = state;
    bool right =
        gpu_finish(self->on, problem) &&
        (!self->refused || FAIL(problem, ERROR_UNSUPPORTED, "%s refuses this product on this card",
                                library_name(self->on->card)));
    for (size_t i = 0; right && i < self->set_count && i < MOST_CHECKED_SETS &&
                       (i == 0 || i < self->calls_since_poison);
         i++) {
        right = check_set(self, variant, i, problem);
    }
    return right;
}

static uint64_t fingerprint(const void *state)
{
    return ((const gemm_state *)state)->first_hash;
}

static bool prove(void *state, size_t variant, error *problem)
{
    gemm_state *self = state;
    self->terms.exact = true;
    fill_set(self, 0);
    poison(self);
    run(self, variant, 1);
    return verify(self, variant, problem) ||
           FAIL_WITHIN(problem, "on small integers, whose product is exact");
}

static size_t select_set(void *state, size_t set)
{
    gemm_state *self = state;
    self->sets = self->all_sets + set;
    self->set_count = 1;
    self->next_set = 0;
    return self->all_count;
}

static bool consume(void *state, uint64_t *hash, error *problem)
{
    gemm_state *self = state;
    *hash = gpu_array_hash(&self->sets[0].c);
    poison(self);
    return self->refused ? verify(self, 0, problem) : gpu_finish(self->on, problem);
}

static void hand_over_matrix(const gpu_array *matrix, const char *name, size_t rows, size_t columns,
                             dtype type, race_data *into)
{
    void *elements = gpu_fetch(matrix->on, matrix->buffer, rows * columns * dtype_bytes(type));
    race_data_matrix(into, name, rows, columns, type, elements, strcmp(name, "a") != 0);
    free(elements);
}

static bool hand_over(const void *state, race_data *into, error *problem)
{
    const gemm_state *self = state;
    const gemm_shape shape = self->terms.shape;
    hand_over_matrix(&self->sets[0].a, "a", shape.m, shape.k, shape.type, into);
    hand_over_matrix(&self->sets[0].b, "b", shape.k, shape.n, shape.type, into);
    hand_over_matrix(&self->sets[0].c, RACE_ANSWER, shape.m, shape.n, gpu_product_type(shape.type),
                     into);
    return gpu_finish(self->on, problem);
}

static void describe(const void *state, size_t variant, json_t *metrics)
{
    const gemm_state *self = state;
    json_object_update_new(metrics, json_pack("{ss sI}", "library", library_name(self->on->card),
                                              "operand_sets", (json_int_t)self->set_count));
    self->library->ops->describe(self->library, variant, metrics);
}

static void teardown(void *state)
{
    gemm_state *self = state;
    for (size_t i = 0; i < self->all_count; i++) {
        gpu_array_release(&self->all_sets[i].a);
        gpu_array_release(&self->all_sets[i].b);
        gpu_array_release(&self->all_sets[i].c);
    }
    free(self->all_sets);
    if (self->library) {
        self->library->ops->close(self->library);
    }
}

const workload_form gemm_on_gpu = {
    .complete = complete,
    .cost = cost,
    .bound = bound,
    .candidates = candidates,
    .heats = true,
    .state_bytes = sizeof(gemm_state),
    .setup = setup,
    .poison = poison,
    .run = run,
    .verify = verify,
    .fingerprint = fingerprint,
    .prove = prove,
    .select = select_set,
    .consume = consume,
    .hand_over = hand_over,
    .describe = describe,
    .teardown = teardown,
};
