#include "commands/versus/answers.h"

#include "util/json.h"

#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK_ELEMENTS = 8192 };

/* Of the relative L2 error. In fp32 it is under what TF32 or the other GELU would cause. */
static double tolerance_of(const planned_case *which)
{
    static const double tolerances[] = {
        [DTYPE_FP64] = 1e-12, [DTYPE_FP32] = 2e-5, [DTYPE_BF16] = 1e-2,
        [DTYPE_FP16] = 2e-3,  [DTYPE_INT8] = 0,    [DTYPE_TF32] = 2e-3};
    const bool deep = which->workload->inference && which->workload != &mlp_workload;
    return (deep ? 5 : 1) * tolerances[param_choice(which->params, "dtype", dtype_names)];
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

bool check_answer(const planned_case *which, const json_t *sheet, int data_file, int output_file,
                  double *relative_error, error *problem)
{
    const json_t *answer = json_object_get(json_object_get(sheet, "tensors"), RACE_ANSWER);
    const json_t *shape = json_object_get(answer, "shape");
    const dtype storage = member_is(sheet, "storage", "float64") ? DTYPE_FP64 : DTYPE_FP32;
    const size_t width = dtype_bytes(storage);
    size_t count = 1;
    for (size_t i = 0; i < json_array_size(shape); i++) {
        count *= (size_t)json_integer_value(json_array_get(shape, i));
    }
    double distance = 0;
    double size = 0;
    bool whole = size_of(output_file) == count * width;
    for (size_t done = 0; whole && done < count; done += CHUNK_ELEMENTS) {
        double ours[CHUNK_ELEMENTS];
        double theirs[CHUNK_ELEMENTS];
        const size_t part = count - done < CHUNK_ELEMENTS ? count - done : CHUNK_ELEMENTS;
        whole = read_chunk(data_file, (size_t)member_integer(answer, "offset") + done * width,
                           storage, part, ours) &&
                read_chunk(output_file, done * width, storage, part, theirs);
        for (size_t i = 0; whole && i < part; i++) {
            distance += (theirs[i] - ours[i]) * (theirs[i] - ours[i]);
            size += ours[i] * ours[i];
        }
    }
    if (!whole) {
        return FAIL(problem, ERROR_WRONG, "its output has %zu bytes, where %zu of %s were due",
                    size_of(output_file), count * width, member_text(sheet, "storage"));
    }
    *relative_error = distance == 0 ? 0 : sqrt(distance / size);
    if (isnan(distance)) {
        return FAIL(problem, ERROR_WRONG, "its output holds values that are no numbers");
    }
    return *relative_error <= tolerance_of(which) ||
           FAIL(problem, ERROR_WRONG,
                "its output differs from truepeak's by %.2g (relative L2), and %s allows %g",
                *relative_error, member_text(which->params, "dtype"), tolerance_of(which));
}
