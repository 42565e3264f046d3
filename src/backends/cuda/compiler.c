#include "backends/cuda/compiler.h"

#include "backends/cuda/nvrtc_api.h"
#include "util/alloc.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    struct {
        NVRTC_FUNCTIONS(FUNCTION_POINTER)
    } api;
    int major, minor;
    int target; /* the architecture to compile for; 0 where it knows none that the GPU runs */
} compiler;

/* Preloads NVRTC's builtins library. NVRTC opens it by name, and a wheel's folder is not on the
 * loader's path. */
static void load_builtins(const compiler *self, const char *path)
{
    const char *slash = strrchr(path, '/');
    char *file = format_string("%.*slibnvrtc-builtins.so.%d.%d",
                               slash ? (int)(slash + 1 - path) : 0, path, self->major, self->minor);
    (void)dlopen(file, RTLD_NOW | RTLD_LOCAL);
    free(file);
}

/* Prefers the GPU's own architecture, and then the newest that is the first of its major version.
 * Some of the later ones are for one Jetson only, and their code runs on no other GPU. */
static int choose_target(const int *known, int count, int capability)
{
    int first_of_major = 0;
    int newest = 0;
    for (int i = 0; i < count; i++) {
        if (known[i] <= capability) {
            newest = known[i] > newest ? known[i] : newest;
            first_of_major =
                known[i] % 10 == 0 && known[i] > first_of_major ? known[i] : first_of_major;
        }
    }
    return newest == capability || first_of_major == 0 ? newest : first_of_major;
}

static bool open_compiler(compiler *self, const char *path, int capability, error *problem)
{
    static const char *const names[] = {NVRTC_FUNCTIONS(FUNCTION_NAME) NULL};
    *self = (compiler){0};
    if (!library_open(path, names, ALL_REQUIRED, &self->api, problem)) {
        return false;
    }
    int count = 0;
    self->api.nvrtcVersion(&self->major, &self->minor);
    self->api.nvrtcGetNumSupportedArchs(&count);
    int *known = allocate((size_t)count + 1, sizeof *known);
    self->api.nvrtcGetSupportedArchs(known);
    self->target = choose_target(known, count, capability);
    free(known);
    return self->target > 0 ||
           FAIL(problem, ERROR_UNSUPPORTED, "NVRTC %d.%d does not compile for sm_%d", self->major,
                self->minor, capability);
}

void cuda_load_compiler(const char *path, int capability)
{
    compiler self;
    error ignored;
    if (open_compiler(&self, path, capability, &ignored)) {
        load_builtins(&self, path);
    }
}

bool cuda_compiler_suits(const char *path, int capability, char **version, error *problem)
{
    compiler self;
    const bool suits = open_compiler(&self, path, capability, problem);
    *version = format_string("%d.%d", self.major, self.minor);
    return suits;
}

static void explain(const compiler *self, nvrtcProgram program, nvrtcResult code, error *problem)
{
    size_t log_bytes = 0;
    self->api.nvrtcGetProgramLogSize(program, &log_bytes);
    char *log = allocate(log_bytes + 1, 1);
    self->api.nvrtcGetProgramLog(program, log);
    error_set(problem, ERROR_UNSUPPORTED, "NVRTC %d.%d failed with %s: %.600s", self->major,
              self->minor, self->api.nvrtcGetErrorString(code), log);
    free(log);
}

bool cuda_compile(const char *path, const char *source, int capability, char **image,
                  size_t *image_bytes, error *problem)
{
    compiler self;
    if (!open_compiler(&self, path, capability, problem)) {
        return false;
    }
    load_builtins(&self, path);
    /* Machine code runs on later GPUs of one major version, and on any driver of NVRTC's own. */
    const bool finished = self.target / 10 == capability / 10;
    char option[48];
    snprintf(option, sizeof option, "--gpu-architecture=%s_%d", finished ? "sm" : "compute",
             self.target);
    nvrtcProgram program = NULL;
    nvrtcResult code = self.api.nvrtcCreateProgram(&program, source, "kernels", 0, NULL, NULL);
    if (code == NVRTC_SUCCESS) {
        code = self.api.nvrtcCompileProgram(program, 1, (const char *const[]){option});
    }
    if (code == NVRTC_SUCCESS) {
        code = (finished ? self.api.nvrtcGetCUBINSize : self.api.nvrtcGetPTXSize)(program,
                                                                                  image_bytes);
    }
    if (code == NVRTC_SUCCESS) {
        *image = allocate(*image_bytes + 1, 1);
        code = (finished ? self.api.nvrtcGetCUBIN : self.api.nvrtcGetPTX)(program, *image);
    }
    if (code != NVRTC_SUCCESS) {
        explain(&self, program, code, problem);
    }
    self.api.nvrtcDestroyProgram(&program);
    return code == NVRTC_SUCCESS;
}
