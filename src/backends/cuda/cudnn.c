#include "backends/cuda/cudnn.h"

#include "backends/cuda/cuda.h"
#include "util/alloc.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

bool cudnn_open(const char *path, cudnn *self, error *problem)
{
    static const char *const names[] = {CUDNN_FUNCTIONS(FUNCTION_NAME) NULL};
    static const char *const parts[] = {
        "graph", "ops", "cnn", "heuristic", "engines_precompiled", "engines_runtime_compiled"};
    const char *slash = strrchr(path, '/');
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(parts); i++) {
        char *file = format_string("%.*slibcudnn_%s.so.9", slash ? (int)(slash + 1 - path) : 0,
                                   path, parts[i]);
        ok = dlopen(file, RTLD_LAZY | RTLD_LOCAL) ||
             FAIL(problem, ERROR_UNSUPPORTED, "cuDNN is incomplete: %s", dlerror());
        free(file);
    }
    return ok && library_open(path, names, ALL_REQUIRED, self, problem);
}

bool cudnn_refuses(cudnnStatus_t status)
{
    return (int)status / 1000 == CUDNN_STATUS_NOT_SUPPORTED / 1000;
}

bool cudnn_check(const cudnn *self, const char *call, cudnnStatus_t status, error *problem)
{
    return status == CUDNN_STATUS_SUCCESS ||
           FAIL(problem, cudnn_refuses(status) ? ERROR_UNSUPPORTED : ERROR_SYSTEM, "%s: %s", call,
                self->cudnnGetErrorString(status));
}

cudnnDataType_t cudnn_type(dtype type)
{
    static const cudnnDataType_t types[] = {[DTYPE_FP32] = CUDNN_DATA_FLOAT,
                                            [DTYPE_BF16] = CUDNN_DATA_BFLOAT16,
                                            [DTYPE_FP16] = CUDNN_DATA_HALF};
    return types[type];
}

bool cudnn_start(cudnn_session *self, gpu_device *on, error *problem)
{
    const cudnn *library = &self->library;
    const char *path = gpu_library_path(&on->info, "cudnn");
    return (path || FAIL(problem, ERROR_UNSUPPORTED, "cuDNN 9 is missing")) &&
           cudnn_open(path, &self->library, problem) &&
           cudnn_check(library, "cudnnCreate", library->cudnnCreate(&self->handle), problem) &&
           cudnn_check(library, "cudnnSetStream",
                       library->cudnnSetStream(self->handle, ((cuda_gpu *)on)->stream), problem);
}

void cudnn_stop(const cudnn_session *self, gpu_device *on)
{
    gpu_release(on, self->workspace);
    if (self->handle && cuda_enter((cuda_gpu *)on)) {
        self->library.cudnnDestroy(self->handle);
    }
}
