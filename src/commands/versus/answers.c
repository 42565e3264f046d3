#include "commands/versus/adapter.h"

#include "commands/versus/matchups.h"
#include "util/text.h"

#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK_ELEMENTS = 8192 };

/* Rounding adds up over a decoder's many blocks: correct frameworks differ by up to 0.04 in bf16,
 * and by 0.06 in int8, where a matrix's input is rounded to 8 bits too. */
static double decoder_tolerance(dtype type)
{
    static const double tolerances[] = {
        [DTYPE_FP32] = 1e-4, [DTYPE_BF16] = 0.12, [DTYPE_FP16] = 0.015, [DTYPE_INT8] = 0.2};
    return tolerances[type];
}

/* The most relative L2 error allowed. In fp32, TF32 or the other GELU would exceed it. */
static double tolerance_of(const planned_case *which)
{
    static const double tolerances[] = {
        [DTYPE_FP64] = 1e-12, [DTYPE_FP32] = 2e-5, [DTYPE_BF16] = 1e-2,
        [DTYPE_FP16] = 2e-3,  [DTYPE_INT8] = 0,    [DTYPE_TF32] = 2e-3};
    const dtype type = param_dtype(&which->params);
    if (which->workload->traits.is_decoder) {
        return decoder_tolerance(
            contender_of(which)->caches_in_fp16 && type == DTYPE_FP32 ? DTYPE_FP16 : type);
    }
    const bool deep = which->workload->inference && !text_is(which->workload->name, "mlp");
    return (deep ? 5 : 1) * tolerances[type];
}

static bool read_chunk(int file, size_t offset, dtype storage, size_t count, double *values)
{
    double raw[CHUNK_ELEMENTS];
    const size_t bytes = count * dtype_bytes(storage);
    if (pread(file, raw, bytes, (off_t)offset) != (ssize_t)bytes) {
        return false;
    }
    dtype_load(storage, raw, count, values);
    return true;
}

static size_t size_of(int file)
{
    struct stat status;
    return fstat(file, &status) == 0 ? (size_t)status.st_size : 0;
}

static exported_tensor find_answer(const tensor_index *index)
{
    FOR_EACH (each, &index->tensors) {
        if (text_is(each->name, ANSWER_TENSOR)) {
            return *each;
        }
    }
    return (exported_tensor){0};
}

bool check_answer(const adapter *self, double *relative_error, error *problem)
{
    const planned_case *which = self->which;
    const tensor_index *index = self->tensors;
    const exported_tensor answer = find_answer(index);
    const dtype storage = text_is(index->storage, "float64") ? DTYPE_FP64 : DTYPE_FP32;
    const size_t width = dtype_bytes(storage);
    size_t count = 1;
    FOR_EACH (extent, &answer.shape) {
        count *= *extent;
    }
    double distance = 0;
    double size = 0;
    bool whole = size_of(self->output_file) == count * width;
    for (size_t done = 0; whole && done < count; done += CHUNK_ELEMENTS) {
        double ours[CHUNK_ELEMENTS];
        double theirs[CHUNK_ELEMENTS];
        const size_t chunk = count - done < CHUNK_ELEMENTS ? count - done : CHUNK_ELEMENTS;
        whole = read_chunk(self->supervisor->operand_file, answer.offset + done * width, storage,
                           chunk, ours) &&
                read_chunk(self->output_file, done * width, storage, chunk, theirs);
        for (size_t i = 0; whole && i < chunk; i++) {
            distance += (theirs[i] - ours[i]) * (theirs[i] - ours[i]);
            size += ours[i] * ours[i];
        }
    }
    if (!whole) {
        return FAIL(problem, ERROR_WRONG, "its output has %zu bytes, where %zu of %s were expected",
                    size_of(self->output_file), count * width, index->storage);
    }
    *relative_error = distance == 0 ? 0 : sqrt(distance / size);
    if (isnan(distance)) {
        return FAIL(problem, ERROR_WRONG, "its output holds values that are not numbers");
    }
    return *relative_error <= tolerance_of(which) ||
           FAIL(problem, ERROR_WRONG,
                "its output differs from truepeak's by %.2g (relative L2), and %s allows %g",
                *relative_error, property_text(&which->params, "dtype"), tolerance_of(which));
}
