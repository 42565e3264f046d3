#include "workloads/codec_check.h"

#include "backends/cpu/pages.h"
#include "compress/matrix_width.h"

#include <math.h>

/* Blocks under this are sent as zeros. */
static const float least_scale = 0x1p-108F;

typedef struct {
    double input_squares, lost_squares, decoded_squares, magnitudes;
    size_t kept, zeros, wrong;
    float least_kept, most_kept, most_dropped;
} findings;

static inline float larger(float a, float b)
{
    return a > b ? a : b;
}

/* `scale` is the block's largest input, and `level` its largest output. */
static inline bool is_right(const truepeak_settings *settings, float x, float d, float scale,
                            float level)
{
    const bool one_level = settings->method == TRUEPEAK_TERNARY || settings->bits == 1;
    const float step = scale / (float)((1 << (settings->bits - 1)) - 1);
    switch (settings->method) {
    case TRUEPEAK_NONE:
        return d == x;
    case TRUEPEAK_BF16:
        return fabsf(d - x) <= 0x1p-8F * fabsf(x) + 0x1p-134F;
    case TRUEPEAK_THRESHOLD:
        return d == (fabsf(x) >= settings->threshold ? x : 0);
    case TRUEPEAK_SIGN:
        return !signbit(d) == !signbit(x) || d == 0;
    case TRUEPEAK_QUANTIZE:
    case TRUEPEAK_TERNARY:
        if (one_level) {
            return (d == 0 || fabsf(d) == level) && level <= 1.001F * scale &&
                   (level > 0 || scale < least_scale) &&
                   (settings->stochastic || x * d >= -0x1p-20F * scale * level);
        }
        return fabsf(d - x) <= (settings->stochastic ? 1.001F : 0.501F) * step + least_scale;
    case TRUEPEAK_POWERSGD:
        return isfinite(d);
    default:
        return d == x || d == 0;
    }
}

static findings inspect_block(const truepeak_settings *settings, const float *input,
                              const float *decoded, float share, size_t count)
{
    findings found = {.least_kept = INFINITY};
    float scale = 0;
    for (size_t i = 0; i < count; i++) {
        scale = larger(scale, fabsf(input[i]));
        found.most_kept = larger(found.most_kept, fabsf(share * decoded[i]));
    }
    for (size_t i = 0; i < count; i++) {
        const float x = input[i];
        const float d = share * decoded[i];
        const float kept = d != 0 ? fabsf(d) : INFINITY;
        found.input_squares += (double)x * x;
        found.decoded_squares += (double)d * d;
        found.lost_squares += ((double)x - d) * ((double)x - d);
        found.magnitudes += fabsf(x);
        found.kept += d != 0;
        found.zeros += x == 0;
        found.wrong += !is_right(settings, x, d, scale, found.most_kept);
        found.least_kept = kept < found.least_kept ? kept : found.least_kept;
        found.most_dropped = larger(found.most_dropped, (float)(d == 0) * fabsf(x));
    }
    return found;
}

static findings join(findings a, findings b)
{
    return (findings){a.input_squares + b.input_squares,
                      a.lost_squares + b.lost_squares,
                      a.decoded_squares + b.decoded_squares,
                      a.magnitudes + b.magnitudes,
                      a.kept + b.kept,
                      a.zeros + b.zeros,
                      a.wrong + b.wrong,
                      fminf(a.least_kept, b.least_kept),
                      larger(a.most_kept, b.most_kept),
                      larger(a.most_dropped, b.most_dropped)};
}

/* NULL, or what is wrong with the tensor as a whole. */
static const char *judge_whole(const truepeak_settings *settings, const findings *all, size_t count)
{
    const size_t wanted = (size_t)fmax(1, floor(settings->ratio * (double)count + 0.5));
    const double mean = all->magnitudes / (double)count;
    switch (settings->method) {
    case TRUEPEAK_TOPK:
        if (all->most_dropped > all->least_kept) {
            return "a value was dropped that is larger than one kept";
        }
        return all->kept == wanted || (all->kept < wanted && all->most_dropped == 0)
                   ? NULL
                   : "the wrong number of values was kept";
    case TRUEPEAK_RANDOMK:
        return all->kept <= wanted && all->kept + all->zeros >= wanted
                   ? NULL
                   : "the wrong number of values was kept";
    case TRUEPEAK_SIGN:
        return fabs(all->most_kept - mean) <= 1e-4 * mean + 0x1p-148 &&
                       (all->kept == 0 || (all->kept == count && all->least_kept == all->most_kept))
                   ? NULL
                   : "the values are not plus or minus the mean magnitude";
    case TRUEPEAK_POWERSGD:
        return all->kept > 0 || sqrt(all->input_squares) < least_scale ? NULL : "nothing was kept";
    default:
        return NULL;
    }
}

/* Each column's residual must be orthogonal to what was kept. A column that the last row does not
 * reach lacks one term of that product, which is never above zero. */
static bool is_projection(const truepeak_settings *settings, const float *input,
                          const float *decoded, float share, size_t count, const findings *all)
{
    const size_t width = matrix_width(settings, count);
    const size_t whole_columns = (count - 1) % width + 1;
    double products[2] = {0, 0};
    for (size_t first = 0; first < count; first += width) {
        for (size_t column = 0; column < width && first + column < count; column++) {
            const double kept = share * decoded[first + column];
            products[column >= whole_columns] += kept * (input[first + column] - kept);
        }
    }
    const double margin = 5e-4 * all->decoded_squares + 1e-9 * all->input_squares;
    return fabs(products[0]) <= margin && products[1] >= -margin;
}

bool check_decoded(const truepeak_settings *settings, const float *input, const float *decoded,
                   float copies, size_t count, double *relative_error, error *problem)
{
    findings all = {.least_kept = INFINITY};
#pragma omp parallel
    {
        findings own = {.least_kept = INFINITY};
#pragma omp for schedule(static)
        for (size_t first = 0; first < count; first += settings->block) {
            const size_t length = count - first < settings->block ? count - first : settings->block;
            own = join(own,
                       inspect_block(settings, input + first, decoded + first, 1 / copies, length));
        }
#pragma omp critical
        all = join(all, own);
    }
    *relative_error = all.lost_squares == 0 ? 0 : sqrt(all.lost_squares / all.input_squares);
    if (all.wrong > 0) {
        return FAIL(problem, ERROR_WRONG, "%zu of the decoded values are wrong", all.wrong);
    }
    const char *fault = judge_whole(settings, &all, count);
    if (settings->method == TRUEPEAK_POWERSGD &&
        !is_projection(settings, input, decoded, 1 / copies, count, &all)) {
        fault = "the result is not a projection of the input";
    }
    return !fault || FAIL(problem, ERROR_WRONG, "%s", fault);
}

bool add_residual(const truepeak_codec *codec, const float *input, size_t count, float **corrected,
                  error *problem)
{
    const float *residual = truepeak_residual(codec);
    *corrected = residual ? cpu_allocate_pages(count * sizeof(float), problem) : NULL;
    for (size_t i = 0; *corrected && i < count; i++) {
        (*corrected)[i] = input[i] + residual[i];
    }
    return *corrected || !residual;
}
