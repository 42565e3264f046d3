/* Matrix products through any CBLAS, opened at run time. */
#include "backends/cpu/cpu.h"
#include "backends/gemm.h"
#include "model/metrics.h"
#include "util/alloc.h"
#include "util/text.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const cpu_gemm_libraries[] = {"onednn", "builtin", "openblas", "blis",
                                          "mkl",    "system",  NULL};

static const struct {
    const char *name;
    const char *files[5];
    const char *how_to_get;
} known[] = {
    {"openblas", {"libopenblas.so.0", "libopenblas.so"}, "install libopenblas0-pthread"},
    {"blis",
     {"libblis.so.4", "libblis-mt.so.5", "libblis-mt.so.4", "libblis.so"},
     "install libblis4-openmp"},
    {"mkl",
     {"libmkl_rt.so.3", "libmkl_rt.so.2", "libmkl_rt.so.1", "libmkl_rt.so"},
     "add its folder to LD_LIBRARY_PATH"},
    {"system",
     {"libblas.so.3", "libcblas.so.3", "libflexiblas.so.3"},
     "install libopenblas0-pthread"},
};

enum { ROW_MAJOR = 101, NO_TRANSPOSE = 111 };

/* On both architectures an argument takes a whole 64-bit slot and an int is its low half, so these
 * suit libraries with 32-bit and with 64-bit indices. */
typedef void sgemm_function(int, int, int, int64_t, int64_t, int64_t, float, const void *, int64_t,
                            const void *, int64_t, float, void *, int64_t);
typedef void dgemm_function(int, int, int, int64_t, int64_t, int64_t, double, const void *, int64_t,
                            const void *, int64_t, double, void *, int64_t);
typedef void any_function(void);

typedef struct {
    gemm_library base;
    gemm_shape shape;
    void *handle;
    any_function *gemm;
    bool capped; /* --isa leaves out vector instructions that this CPU has */
} cblas_gemm;

/* The OpenBLAS inside NumPy's and SciPy's wheels decorates its names. */
static any_function *find_function(void *handle, const char *name)
{
    static const char *const decorations[][2] = {
        {"", ""}, {"", "64_"}, {"scipy_", ""}, {"scipy_", "64_"}};
    union {
        void *address;
        any_function *function;
    } found = {NULL};
    for (size_t i = 0; !found.address && i < COUNT_OF(decorations); i++) {
        char symbol[64];
        snprintf(symbol, sizeof symbol, "%s%s%s", decorations[i][0], name, decorations[i][1]);
        found.address = dlsym(handle, symbol);
    }
    return found.function;
}

static bool cap_restricts_cpu(isa cap)
{
    return cap < ISA_AVX512 && isa_usable(cap < ISA_AVX2 ? ISA_AVX2 : ISA_AVX512, ISA_UNCAPPED);
}

/* Sets the variables that libraries read as they load. */
static void configure_libraries(size_t threads, isa cap)
{
    static const char *const thread_counts[] = {"OPENBLAS_NUM_THREADS", "BLIS_NUM_THREADS",
                                                "MKL_NUM_THREADS", "OMP_NUM_THREADS"};
    char count[24];
    snprintf(count, sizeof count, "%zu", threads);
    for (size_t i = 0; i < COUNT_OF(thread_counts); i++) {
        setenv(thread_counts[i], count, 1);
    }
    setenv("MKL_THREADING_LAYER", "GNU", 1);
    setenv("MKL_DYNAMIC", "FALSE", 1);
    if (cap_restricts_cpu(cap)) {
        setenv("OPENBLAS_CORETYPE", cap == ISA_AVX2 ? "Haswell" : "Nehalem", 1);
        setenv("MKL_ENABLE_INSTRUCTIONS", cap == ISA_AVX2 ? "AVX2" : "SSE4_2", 1);
    }
}

static bool load_file(cblas_gemm *self, const char *file, error *problem)
{
    const char *symbol = self->shape.type == DTYPE_FP64 ? "cblas_dgemm" : "cblas_sgemm";
    self->handle = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (!self->handle) {
        return FAIL(problem, ERROR_UNSUPPORTED, "cannot load %s", dlerror());
    }
    self->gemm = find_function(self->handle, symbol);
    return self->gemm || FAIL(problem, ERROR_UNSUPPORTED, "%s has no %s", file, symbol);
}

static bool load_library(cblas_gemm *self, const char *library, error *problem)
{
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (strcmp(known[i].name, library) != 0) {
            continue;
        }
        for (const char *const *file = known[i].files; *file; file++) {
            if (load_file(self, *file, problem)) {
                return true;
            }
        }
        return FAIL(problem, ERROR_UNSUPPORTED,
                    "the %s library was not found; %s, or give its path", library,
                    known[i].how_to_get);
    }
    return load_file(self, library, problem);
}

/* The library stays loaded: several of them leave threads that would outlive their code. */
static void close_cblas(gemm_library *library)
{
    free(library);
}

static bool open_cblas(const gemm_request *request, gemm_library **opened, error *problem)
{
    const dtype type = request->shape.type;
    if (type != DTYPE_FP64 && type != DTYPE_FP32) {
        return FAIL(problem, ERROR_UNSUPPORTED, "CBLAS has no %s product", dtype_names[type]);
    }
    cblas_gemm *self = allocate(1, sizeof *self);
    *self = (cblas_gemm){.base = {&cblas_gemm_ops, .algorithms = 1},
                         .shape = request->shape,
                         .capped = cap_restricts_cpu(request->cap)};
    configure_libraries(cpu_threads(request->on), request->cap);
    cpu_make_room_for_library(request->on);
    if (!load_library(self, request->library, problem)) {
        close_cblas(&self->base);
        return false;
    }
    cpu_pin_library_threads(request->on);
    *opened = &self->base;
    return true;
}

static bool multiply(gemm_library *library, size_t algorithm, const void *a, const void *b, void *c)
{
    (void)algorithm;
    const cblas_gemm *self = (cblas_gemm *)library;
    const int64_t m = (int64_t)self->shape.m;
    const int64_t n = (int64_t)self->shape.n;
    const int64_t k = (int64_t)self->shape.k;
    if (self->shape.type == DTYPE_FP64) {
        ((dgemm_function *)self->gemm)(ROW_MAJOR, NO_TRANSPOSE, NO_TRANSPOSE, m, n, k, 1, a, k, b,
                                       n, 0, c, n);
    } else {
        ((sgemm_function *)self->gemm)(ROW_MAJOR, NO_TRANSPOSE, NO_TRANSPOSE, m, n, k, 1, a, k, b,
                                       n, 0, c, n);
    }
    return true;
}

static void add_version(void *handle, properties *metrics)
{
    any_function *openblas = find_function(handle, "openblas_get_config");
    any_function *blis = find_function(handle, "bli_info_get_version_str");
    any_function *mkl = find_function(handle, "MKL_Get_Version_String");
    char text[256] = "";
    if (openblas) {
        snprintf(text, sizeof text, "%s", ((const char *(*)(void))openblas)());
    } else if (blis) {
        snprintf(text, sizeof text, "BLIS %s", ((const char *(*)(void))blis)());
    } else if (mkl) {
        ((void (*)(char *, int))mkl)(text, sizeof text - 1);
    }
    property_set(metrics, metric_name(METRIC_LIBRARY_VERSION),
                 scalar_text(*text ? text_trim(text) : NULL));
}

static void describe(const gemm_library *library, size_t algorithm, properties *metrics)
{
    (void)algorithm;
    const cblas_gemm *self = (const cblas_gemm *)library;
    const union {
        any_function *function;
        void *address;
    } gemm = {self->gemm};
    Dl_info place = {0};
    char *path = dladdr(gemm.address, &place) ? realpath(place.dli_fname, NULL) : NULL;
    add_version(self->handle, metrics);
    property_set(metrics, metric_name(METRIC_LIBRARY_PATH), scalar_text(path));
    if (self->capped && !find_function(self->handle, "openblas_get_config") &&
        !find_function(self->handle, "MKL_Get_Version_String")) {
        property_set(metrics, "ignores_isa", scalar_flag(true));
    }
    free(path);
}

const gemm_ops cblas_gemm_ops = {
    .open = open_cblas,
    .multiply = multiply,
    .describe = describe,
    .close = close_cblas,
};
