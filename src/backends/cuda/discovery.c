/* Lists the GPUs that NVIDIA's driver shows, and finds the libraries that test them. */
#include "backends/cuda/absent_gpus.h"
#include "backends/cuda/compiler.h"
#include "backends/cuda/cublaslt.h"
#include "backends/cuda/cudnn.h"
#include "backends/cuda/driver.h"
#include "backends/cuda/nccl.h"
#include "backends/cuda/nvml.h"
#include "backends/cuda/search.h"
#include "backends/linux/accelerators.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { OLDEST_CUDA = 12, NEWEST_CUDA = 13, OLDEST_CAPABILITY_OF_NEWEST = 75 };

static char *name_architecture(int capability)
{
    static const struct {
        int from;
        const char *name;
    } families[] = {{100, "Blackwell"}, {90, "Hopper"}, {89, "Ada"},    {80, "Ampere"},
                    {75, "Turing"},     {70, "Volta"},  {60, "Pascal"}, {0, "Maxwell"}};
    size_t i = 0;
    while (capability < families[i].from) {
        i++;
    }
    return format_string("%s (sm_%d)", families[i].name, capability);
}

/* Types that a GPU only emulates are left out, since their speed says nothing about it. */
static void list_types(int capability, string_list *names)
{
    static const int since[] = {
        [DTYPE_FP64] = 0,  [DTYPE_FP32] = 0,  [DTYPE_BF16] = 80, [DTYPE_FP16] = 70,
        [DTYPE_INT8] = 75, [DTYPE_TF32] = 80, [DTYPE_FP8] = 89};
    for (size_t type = 0; type < COUNT_OF(since); type++) {
        if (capability >= since[type]) {
            string_list_add(names, dtype_names[type]);
        }
    }
}

static int attribute(const cuda_driver *driver, CUdevice handle, CUdevice_attribute which)
{
    int value = 0;
    driver->cuDeviceGetAttribute(&value, which, handle);
    return value;
}

static void describe_gpu(const cuda_driver *driver, gpu_info *gpu)
{
    CUdevice handle = 0;
    char name[256] = "";
    char pci[32] = "";
    char uuid[UUID_TEXT_BYTES];
    size_t memory_bytes = 0;
    driver->cuDeviceGet(&handle, (int)gpu->index);
    driver->cuDeviceGetName(name, sizeof name, handle);
    driver->cuDeviceGetPCIBusId(pci, sizeof pci, handle);
    driver->cuDeviceTotalMem_v2(&memory_bytes, handle);
    cuda_read_uuid(driver, handle, uuid);
    for (char *at = pci; *at; at++) {
        *at = (char)tolower((unsigned char)*at);
    }
    const int capability =
        10 * attribute(driver, handle, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
        attribute(driver, handle, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    const int clock_mhz = attribute(driver, handle, CU_DEVICE_ATTRIBUTE_CLOCK_RATE) / 1000;
    gpu->name = copy_string(name);
    gpu->is_slice = strstr(name, " MIG ") != NULL;
    gpu->uuid = format_string("%s-%s", gpu->is_slice ? "MIG" : "GPU", uuid);
    gpu->pci = copy_string(pci);
    gpu->capability = capability;
    gpu->architecture = name_architecture(capability);
    list_types(capability, &gpu->dtypes);
    gpu->compute_units = attribute(driver, handle, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    gpu->resident_threads =
        gpu->compute_units *
        attribute(driver, handle, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
    gpu->clock_mhz = clock_mhz;
    gpu->cache_bytes = attribute(driver, handle, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
    gpu->memory_bytes = (double)memory_bytes;
    const int memory_mhz = attribute(driver, handle, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE) / 1000;
    const int bus_bits = attribute(driver, handle, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH);
    gpu->memory_clock_mhz = memory_mhz > 0 ? (double)memory_mhz : NAN;
    gpu->memory_bus_bits = bus_bits > 0 ? (double)bus_bits : NAN;
    gpu->is_integrated = attribute(driver, handle, CU_DEVICE_ATTRIBUTE_INTEGRATED) != 0;
    gpu->is_shareable = attribute(driver, handle, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE) == 0;
    gpu_find_locality(gpu);
}

/* The search for one GPU's libraries. */
typedef struct {
    cuda_search *search;
    gpu_info *gpu;
    int newest; /* the newest major version that both the driver and the GPU work with */
} library_search;

static void explain_missing(const library_search *self, const char *what, const char *package,
                            error *problem)
{
    const char *folder = self->search->folder;
    error_set(problem, ERROR_UNSUPPORTED,
              "%s for CUDA %s was not found%s%.600s. Install it with `pip install %s%s`, "
              "activate an environment that has PyTorch, or give --cuda-libs DIR",
              what, self->newest == OLDEST_CUDA ? "12" : "12 or 13", folder ? " under " : "",
              folder ? folder : "", package, self->newest == OLDEST_CUDA ? "-cu12" : "");
}

static void find_compiler(const library_search *self)
{
    error problem;
    bool found = false;
    explain_missing(self, "NVRTC", "nvidia-cuda-nvrtc", &problem);
    for (int major = self->newest; major >= OLDEST_CUDA && !found; major--) {
        char *file = format_string("libnvrtc.so.%d", major);
        char *path = cuda_find_library(self->search, file, "cuda_nvrtc");
        char *version = NULL;
        found = path && cuda_compiler_suits(path, (int)self->gpu->capability, &version, &problem);
        if (found) {
            gpu_add_library(self->gpu, "nvrtc", path, version);
        }
        free(version);
        free(path);
        free(file);
    }
    if (!found) {
        self->gpu->unusable = copy_string(problem.message);
    }
}

static void find_cublaslt(const library_search *self)
{
    error problem;
    bool found = false;
    for (int major = self->newest; major >= OLDEST_CUDA && !found; major--) {
        char *file = format_string("libcublasLt.so.%d", major);
        char *path = cuda_find_library(self->search, file, "cublas");
        cublaslt library;
        found = path && cublaslt_open(path, &library, &problem);
        if (found) {
            gpu_add_library(self->gpu, "cublaslt", path, cublaslt_version(&library).text);
        }
        free(path);
        free(file);
    }
    if (!found) {
        explain_missing(self, "cuBLASLt", "nvidia-cublas", &problem);
        gpu_add_gap(self->gpu, "GEMM", problem.message);
    }
}

/* cuDNN is optional: without it a check is complete, and only skips a case. Its file has one name
 * under both versions of CUDA. */
static void find_cudnn(const library_search *self)
{
    char *path = cuda_find_library(self->search, "libcudnn.so.9", "cudnn");
    cudnn library;
    error problem;
    explain_missing(self, "cuDNN 9",
                    self->newest == OLDEST_CUDA ? "nvidia-cudnn" : "nvidia-cudnn-cu13", &problem);
    if (path && cudnn_open(path, &library, &problem) &&
        (library.cudnnGetCudartVersion() / 1000 <= (size_t)self->newest ||
         FAIL(&problem, ERROR_UNSUPPORTED, "%s is for a newer CUDA than the driver or the GPU",
              path))) {
        const size_t version = library.cudnnGetVersion();
        char *text =
            format_string("%zu.%zu.%zu", version / 10000, version / 100 % 100, version % 100);
        gpu_add_library(self->gpu, "cudnn", path, text);
        free(text);
    } else {
        gpu_add_gap(self->gpu, "convolution", problem.message)->optional = true;
    }
    free(path);
}

/* The gap is optional: where a case needs NCCL, that case reports it. */
static void find_nccl(const library_search *self)
{
    char *path = cuda_find_library(self->search, "libnccl.so.2", "nccl");
    nccl library;
    error problem;
    explain_missing(self, "NCCL", self->newest == OLDEST_CUDA ? "nvidia-nccl" : "nvidia-nccl-cu13",
                    &problem);
    if (path && nccl_open(path, &library, &problem)) {
        char *version = nccl_version(&library);
        gpu_add_library(self->gpu, "nccl", path, version);
        free(version);
    } else {
        gpu_add_gap(self->gpu, "collectives", problem.message)->optional = true;
    }
    free(path);
}

static void list_gpus(const cuda_driver *driver, const char *path, cuda_search *search,
                      gpu_discovery *found)
{
    int count = 0;
    int version = 0;
    driver->cuDeviceGetCount(&count);
    driver->cuDriverGetVersion(&version);
    char *version_text = format_string("%d.%d", version / 1000, version % 1000 / 10);
    for (int i = 0; i < count; i++) {
        gpu_info *gpu = discovery_add_gpu(found, "cuda");
        describe_gpu(driver, gpu);
        const bool recent =
            version / 1000 >= NEWEST_CUDA && gpu->capability >= OLDEST_CAPABILITY_OF_NEWEST;
        const library_search libraries = {search, gpu, recent ? NEWEST_CUDA : OLDEST_CUDA};
        gpu_add_library(gpu, "cuda", path, version_text);
        find_compiler(&libraries);
        find_cublaslt(&libraries);
        find_cudnn(&libraries);
        find_nccl(&libraries);
        if (version / 1000 < OLDEST_CUDA) {
            free((void *)gpu->unusable);
            gpu->unusable = format_string("the driver is for CUDA %s; install version 525 or later",
                                          version_text);
        }
    }
    free(version_text);
}

static void add_management(const char *path, driver_state *state, gpu_discovery *found)
{
    nvml library;
    error problem;
    const nvmlReturn_t code = nvml_open(path, &library, &problem);
    const bool opened = code == NVML_SUCCESS;
    char *reason = format_string("NVML, which comes with the driver, does not answer: %s. In a "
                                 "container, add \"utility\" to NVIDIA_DRIVER_CAPABILITIES",
                                 opened ? "it does not list this GPU" : problem.message);
    nvml_note_error(code, problem.message, found->gpus.count > 0 || getenv("CUDA_VISIBLE_DEVICES"),
                    found);
    FOR_EACH_MUTABLE (gpu, &found->gpus) {
        if (opened && nvml_describe(&library, &found->gpus, gpu)) {
            gpu_add_library(gpu, "nvml", path, gpu->driver);
            /* NVML may give 16 lanes for a GPU whose slot has eight. */
            gpu->pcie_width = fmin(gpu->pcie_width, pci_most_lanes(gpu->pci));
        } else if (!found->fault) {
            gpu_add_gap(gpu, "health", reason);
        }
    }
    bool has_slices = false;
    state->lists_gpus = opened && nvml_list(&library, found, &has_slices);
    state->offers_all = state->offers_all && !has_slices;
    free(reason);
}

gpu_discovery cuda_discover(const char *library_folder)
{
    cuda_search search = {.folder = library_folder};
    char *driver_path = cuda_find_driver_library(&search, "libcuda.so.1");
    char *nvml_path = cuda_find_driver_library(&search, NVML_FILE);
    gpu_discovery found = {0};
    cuda_driver driver;
    CUresult code = CUDA_SUCCESS;
    error problem;
    if (cuda_driver_start(driver_path, &driver, &code, &problem)) {
        list_gpus(&driver, driver_path, &search, &found);
    } else {
        found.problem = copy_string(problem.message);
        found.fault = cuda_start_fault(code);
    }
    driver_state state = {.installed = code != CUDA_ERROR_STUB_LIBRARY,
                          .offers_all = (code == CUDA_SUCCESS || code == CUDA_ERROR_NO_DEVICE) &&
                                        !getenv("CUDA_VISIBLE_DEVICES")};
    add_management(nvml_path, &state, &found);
    find_absent_gpus(state, &found);
    cuda_search_free(&search);
    free(nvml_path);
    free(driver_path);
    return found;
}
