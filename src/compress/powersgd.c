/* powersgd: one step of subspace iteration on the tensor as a matrix M, from where the last step
 * ended. P is M Q made orthonormal, the new Q is M' P, and the payload is the two, column by
 * column, which decodes to P Q'. The matrix's last row may be short. */
#include "compress/matrix_width.h"
#include "compress/method.h"
#include "util/random.h"

#include <math.h>

/* A column that keeps less than this share of its length is in the span of those before it. */
static const double least_new_share = 1e-5;

typedef struct {
    size_t count, rows, columns, rank;
} matrix;

static matrix matrix_of(const header *head)
{
    return (matrix){head->count, parts_of(head->count, head->width), head->width, head->depth};
}

static size_t row_length(matrix shape, size_t row)
{
    return smaller(shape.columns, shape.count - row * shape.columns);
}

static void lay_out(const truepeak_settings *settings, header *head)
{
    head->width = (uint32_t)matrix_width(settings, head->count);
    head->depth =
        (uint8_t)smaller(settings->rank, smaller(head->width, parts_of(head->count, head->width)));
}

static size_t most_words(const header *head)
{
    if (head->width == 0 || head->width > head->count || head->depth == 0) {
        return SIZE_MAX;
    }
    const matrix shape = matrix_of(head);
    return (shape.rows + shape.columns) * shape.rank;
}

static payload_terms terms(const header *head)
{
    const matrix shape = matrix_of(head);
    return (payload_terms){shape.rows * shape.rank, shape.columns * shape.rank};
}

static stored_float *p_of(header *head)
{
    return (stored_float *)head->body;
}

static stored_float *q_of(header *head)
{
    return (stored_float *)head->body + terms(head).first_word;
}

static double dot_plainly(const stored_float *a, const stored_float *b, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += (double)a[i] * b[i];
    }
    return sum;
}

static void scale(const stored_float *from, double factor, size_t count, stored_float *to)
{
    for (size_t i = 0; i < count; i++) {
        to[i] = (float)(factor * from[i]);
    }
}

/* Normalises Q's columns, which keeps P at the size of the gradient. A zero column, as at the first
 * step or after a zero gradient, is drawn again at random, since it would stay zero. */
static void start_q(const encoding *job, matrix shape)
{
    for (size_t j = 0; j < shape.rank; j++) {
        stored_float *column = q_of(job->head) + j * shape.columns;
        memcpy(column, job->carried + j * shape.columns, shape.columns * sizeof(float));
        if (dot_plainly(column, column, shape.columns) == 0) {
            random_source source = random_stream(job->settings->seed + j, job->step);
            for (size_t i = 0; i < shape.columns; i++) {
                column[i] = (float)(random_uniform(&source) - 0.5);
            }
        }
        scale(column, 1 / sqrt(dot_plainly(column, column, shape.columns)), shape.columns, column);
    }
}

/* Runs Gram-Schmidt twice, since one pass leaves a nearly dependent column far from orthogonal. */
static void orthonormalise(stored_float *p, matrix shape)
{
    for (size_t j = 0; j < shape.rank; j++) {
        stored_float *column = p + j * shape.rows;
        const double before = sqrt(dot_plainly(column, column, shape.rows));
        for (size_t turn = 0; turn < 2 * j; turn++) {
            const stored_float *earlier = p + turn % j * shape.rows;
            const double along = dot_plainly(column, earlier, shape.rows);
            for (size_t i = 0; i < shape.rows; i++) {
                column[i] = (float)(column[i] - along * earlier[i]);
            }
        }
        const double after = sqrt(dot_plainly(column, column, shape.rows));
        scale(column, after > least_new_share * before ? 1 / after : 0, shape.rows, column);
    }
}

typedef void product(const encoding *job);

/* A value that is not finite reaches P whatever Q is, and the sum takes it to every worker. */
static bool iterate(const encoding *job, product *make_p, product *make_q)
{
    const matrix shape = matrix_of(job->head);
    stored_float *p = p_of(job->head);
    start_q(job, shape);
    make_p(job);
    job->sum(job->sum_context, p, shape.rows * shape.rank, TRUEPEAK_FP32_TERMS);
    if (!truepeak_all_finite(p, shape.rows * shape.rank)) {
        return false;
    }
    orthonormalise(p, shape);
    memset(q_of(job->head), 0, shape.columns * shape.rank * sizeof(float));
    make_q(job);
    return truepeak_all_finite(q_of(job->head), shape.columns * shape.rank);
}

static void make_p_plainly(const encoding *job)
{
    const matrix shape = matrix_of(job->head);
    for (size_t row = 0; row < shape.rows; row++) {
        for (size_t j = 0; j < shape.rank; j++) {
            p_of(job->head)[j * shape.rows + row] =
                (float)dot_plainly(job->values + row * shape.columns,
                                   q_of(job->head) + j * shape.columns, row_length(shape, row));
        }
    }
}

static void make_q_plainly(const encoding *job)
{
    const matrix shape = matrix_of(job->head);
    const stored_float *p = p_of(job->head);
    stored_float *q = q_of(job->head);
    for (size_t row = 0; row < shape.rows; row++) {
        for (size_t j = 0; j < shape.rank; j++) {
            for (size_t i = 0; i < row_length(shape, row); i++) {
                q[j * shape.columns + i] +=
                    p[j * shape.rows + row] * job->values[row * shape.columns + i];
            }
        }
    }
}

static thread_outcome encode_plainly(const encoding *job)
{
    return (thread_outcome){.failed = !iterate(job, make_p_plainly, make_q_plainly)};
}

static thread_outcome make_p_part(const void *argument, size_t thread)
{
    const encoding *job = argument;
    const matrix shape = matrix_of(job->head);
    const span own = thread_span(&job->team, shape.rows, 1, thread);
    const stored_float *q = q_of(job->head);
    for (size_t row = own.first; row < own.end; row++) {
        for (size_t j = 0; j < shape.rank; j++) {
            p_of(job->head)[j * shape.rows + row] = job->team.kernels->dot(
                job->values + row * shape.columns, q + j * shape.columns, row_length(shape, row));
        }
    }
    return (thread_outcome){0};
}

/* Threads divide the columns, so that the order of each sum does not depend on their number. */
static thread_outcome make_q_part(const void *argument, size_t thread)
{
    const encoding *job = argument;
    const matrix shape = matrix_of(job->head);
    const span own = thread_span(&job->team, shape.columns, 64, thread);
    stored_float *q = q_of(job->head) + own.first;
    for (size_t row = 0; row < shape.rows && own.first < row_length(shape, row); row++) {
        const size_t count = smaller(own.end, row_length(shape, row)) - own.first;
        for (size_t j = 0; j < shape.rank; j++) {
            job->team.kernels->add_scaled(
                q + j * shape.columns, p_of(job->head)[j * shape.rows + row],
                job->values + row * shape.columns + own.first, count, q + j * shape.columns);
        }
    }
    return (thread_outcome){0};
}

static void make_p_quickly(const encoding *job)
{
    truepeak_run_threads(&job->team, make_p_part, job);
}

static void make_q_quickly(const encoding *job)
{
    truepeak_run_threads(&job->team, make_q_part, job);
}

static thread_outcome encode_quickly(const encoding *job)
{
    const bool finite = iterate(job, make_p_quickly, make_q_quickly);
    return (thread_outcome){truepeak_body_checksum(&job->team, job->head), !finite};
}

static void decode_plainly(const decoding *job)
{
    const matrix shape = matrix_of(job->head);
    const stored_float *p = (const stored_float *)job->head->body;
    const stored_float *q = p + shape.rows * shape.rank;
    for (size_t i = 0; i < shape.count; i++) {
        float sum = job->add ? job->values[i] : 0;
        for (size_t j = 0; j < shape.rank; j++) {
            sum += job->factor * p[j * shape.rows + i / shape.columns] *
                   q[j * shape.columns + i % shape.columns];
        }
        job->values[i] = sum;
    }
}

static thread_outcome decode_part(const void *argument, size_t thread)
{
    const decoding *job = argument;
    const matrix shape = matrix_of(job->head);
    const span own = thread_span(&job->team, shape.rows, 1, thread);
    const stored_float *p = (const stored_float *)job->head->body;
    const stored_float *q = p + shape.rows * shape.rank;
    for (size_t row = own.first; row < own.end; row++) {
        float *values = job->values + row * shape.columns;
        if (!job->add) {
            memset(values, 0, row_length(shape, row) * sizeof(float));
        }
        for (size_t j = 0; j < shape.rank; j++) {
            job->team.kernels->add_scaled(values, job->factor * p[j * shape.rows + row],
                                          q + j * shape.columns, row_length(shape, row), values);
        }
    }
    return (thread_outcome){0};
}

static void decode_quickly(const decoding *job)
{
    truepeak_run_threads(&job->team, decode_part, job);
}

const method_form truepeak_powersgd_form = {
    .name = "powersgd",
    .lay_out = lay_out,
    .most_words = most_words,
    .encode = {encode_quickly, encode_plainly},
    .decode = {decode_quickly, decode_plainly},
    .terms = terms,
    .sums = 2,
    .carries_terms = true,
};
