/* Which cards NVIDIA's driver shows, and which libraries there are to test them with. */
#include "backends/cuda/compiler.h"
#include "backends/cuda/convolution.h"
#include "backends/cuda/cublaslt.h"
#include "backends/cuda/cuda.h"
#include "backends/cuda/nccl.h"
#include "backends/cuda/nvml.h"
#include "backends/cuda/search.h"
#include "model/gpu.h"
#include "util/alloc.h"
#include "util/json.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { OLDEST_CUDA = 12, NEWEST_CUDA = 13, OLDEST_CAPABILITY_OF_NEWEST = 75 };

static json_t *name_architecture(int capability)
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
    return json_sprintf("%s (sm_%d)", families[i].name, capability);
}

/* Older cards emulate some of these, slower than fp32, which would say nothing about the card. */
static json_t *list_types(int capability)
{
    static const int since[] = {
        [DTYPE_FP64] = 0,  [DTYPE_FP32] = 0,  [DTYPE_BF16] = 80, [DTYPE_FP16] = 70,
        [DTYPE_INT8] = 75, [DTYPE_TF32] = 80, [DTYPE_FP8] = 89};
    json_t *names = json_array();
    for (size_t type = 0; type < COUNT_OF(since); type++) {
        if (capability >= since[type]) {
            json_array_append_new(names, json_string(dtype_names[type]));
        }
    }
    return names;
}

static int attribute(const cuda_driver *driver, CUdevice card, CUdevice_attribute which)
{
    int value = 0;
    driver->cuDeviceGetAttribute(&value, which, card);
    return value;
}

static json_t *describe_card(const cuda_driver *driver, int index)
{
    CUdevice card = 0;
    char name[256] = "";
    char pci[32] = "";
    char uuid[UUID_TEXT_BYTES];
    size_t memory_bytes = 0;
    driver->cuDeviceGet(&card, index);
    driver->cuDeviceGetName(name, sizeof name, card);
    driver->cuDeviceGetPCIBusId(pci, sizeof pci, card);
    driver->cuDeviceTotalMem_v2(&memory_bytes, card);
    cuda_read_uuid(driver, card, uuid);
    for (char *letter = pci; *letter; letter++) {
        *letter = (char)tolower((unsigned char)*letter);
    }
    const int capability =
        10 * attribute(driver, card, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
        attribute(driver, card, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    const int units = attribute(driver, card, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    const bool slice = strstr(name, " MIG ") != NULL;
    json_t *described =
        json_pack("{so ss si so so so si so so sb s[]}", "device", json_sprintf("cuda:%d", index),
                  "back_end", "cuda", "index", index, "name", json_text(name), "uuid",
                  json_sprintf("%s-%s", slice ? "MIG" : "GPU", uuid), "pci", json_text(pci),
                  "capability", capability, "architecture", name_architecture(capability), "dtypes",
                  list_types(capability), "mig", slice, "gaps");
    json_object_update_new(
        described,
        json_pack("{si si si si sI}", "compute_units", units, "resident_threads",
                  units *
                      attribute(driver, card, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
                  "clock_mhz", attribute(driver, card, CU_DEVICE_ATTRIBUTE_CLOCK_RATE) / 1000,
                  "cache_bytes", attribute(driver, card, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
                  "memory_bytes", (json_int_t)memory_bytes));
    card_add_locality(described);
    return described;
}

typedef struct {
    cuda_search search;
    int newest; /* the newest major version that both the driver and the card work with */
    json_t *card;
} outfitting;

static void add_library(json_t *card, const char *name, const char *path, const char *version)
{
    json_object_set_new(
        json_object_get(card, "libraries"), name,
        json_pack("{so so}", "path", json_text(path), "version", json_text(version)));
}

static json_t *explain_missing(const outfitting *self, const char *what, const char *package)
{
    return json_sprintf("%s for CUDA %s was not found%s%s. Install it with `pip install %s%s`, "
                        "activate an environment that has PyTorch, or give --cuda-libs DIR",
                        what, self->newest == OLDEST_CUDA ? "12" : "12 or 13",
                        self->search.folder ? " under " : "",
                        self->search.folder ? self->search.folder : "", package,
                        self->newest == OLDEST_CUDA ? "-cu12" : "");
}

static void find_compiler(outfitting *self)
{
    error problem = {0};
    for (int major = self->newest; major >= OLDEST_CUDA && !card_library(self->card, "nvrtc");
         major--) {
        char *file = format_string("libnvrtc.so.%d", major);
        char *path = cuda_find_library(&self->search, file, "cuda_nvrtc");
        char *version = NULL;
        if (path && cuda_compiler_suits(path, (int)member_integer(self->card, "capability"),
                                        &version, &problem)) {
            add_library(self->card, "nvrtc", path, version);
        }
        free(version);
        free(path);
        free(file);
    }
    if (!card_library(self->card, "nvrtc")) {
        json_object_set_new(self->card, "unusable",
                            *problem.message ? json_text(problem.message)
                                             : explain_missing(self, "NVRTC", "nvidia-cuda-nvrtc"));
    }
}

static void find_cublaslt(outfitting *self)
{
    for (int major = self->newest; major >= OLDEST_CUDA && !card_library(self->card, "cublaslt");
         major--) {
        char *file = format_string("libcublasLt.so.%d", major);
        char *path = cuda_find_library(&self->search, file, "cublas");
        cublaslt library;
        error ignored;
        if (path && cublaslt_open(path, &library, &ignored)) {
            add_library(self->card, "cublaslt", path, cublaslt_version(&library).text);
        }
        free(path);
        free(file);
    }
    if (!card_library(self->card, "cublaslt")) {
        json_array_append_new(json_object_get(self->card, "gaps"),
                              json_pack("{ss so}", "part", "GEMM", "reason",
                                        explain_missing(self, "cuBLASLt", "nvidia-cublas")));
    }
}

/* cuDNN has one name under both versions of CUDA. A card is judged without it, so it leaves no gap
 * in a check, only a case that is skipped. */
static void find_cudnn(outfitting *self)
{
    char *path = cuda_find_library(&self->search, "libcudnn.so.9", "cudnn");
    cudnn library;
    error problem;
    if (path && cudnn_open(path, &library, &problem) &&
        (library.cudnnGetCudartVersion() / 1000 <= (size_t)self->newest ||
         FAIL(&problem, ERROR_UNSUPPORTED, "%s is for a newer CUDA than the driver or the card",
              path))) {
        const size_t version = library.cudnnGetVersion();
        char *text =
            format_string("%zu.%zu.%zu", version / 10000, version / 100 % 100, version % 100);
        add_library(self->card, "cudnn", path, text);
        free(text);
    } else {
        json_array_append_new(
            json_object_get(self->card, "gaps"),
            json_pack("{ss sb so}", "part", "convolution", "optional", true, "reason",
                      path ? json_text(problem.message)
                           : explain_missing(self, "cuDNN 9",
                                             self->newest == OLDEST_CUDA ? "nvidia-cudnn"
                                                                         : "nvidia-cudnn-cu13")));
    }
    free(path);
}

/* One server is judged without it too. */
static void find_nccl(outfitting *self)
{
    char *path = cuda_find_library(&self->search, "libnccl.so.2", "nccl");
    nccl library;
    error problem;
    if (path && nccl_open(path, &library, &problem)) {
        char *version = nccl_version(&library);
        add_library(self->card, "nccl", path, version);
        free(version);
    } else {
        const char *package = self->newest == OLDEST_CUDA ? "nvidia-nccl" : "nvidia-nccl-cu13";
        json_array_append_new(
            json_object_get(self->card, "gaps"),
            json_pack("{ss sb so}", "part", "collectives", "optional", true, "reason",
                      path ? json_text(problem.message) : explain_missing(self, "NCCL", package)));
    }
    free(path);
}

static void list_cards(const cuda_driver *driver, const char *path, outfitting *outfit,
                       json_t *cards)
{
    int count = 0;
    int version = 0;
    driver->cuDeviceGetCount(&count);
    driver->cuDriverGetVersion(&version);
    char *version_text = format_string("%d.%d", version / 1000, version % 1000 / 10);
    for (int i = 0; i < count; i++) {
        json_t *card = outfit->card = describe_card(driver, i);
        const bool recent = version / 1000 >= NEWEST_CUDA &&
                            member_integer(card, "capability") >= OLDEST_CAPABILITY_OF_NEWEST;
        outfit->newest = recent ? NEWEST_CUDA : OLDEST_CUDA;
        json_object_set_new(card, "libraries", json_object());
        add_library(card, "cuda", path, version_text);
        find_compiler(outfit);
        find_cublaslt(outfit);
        find_cudnn(outfit);
        find_nccl(outfit);
        if (version / 1000 < OLDEST_CUDA) {
            json_object_set_new(
                card, "unusable",
                json_sprintf("the driver is for CUDA %s; install version 525 or later",
                             version_text));
        }
        json_array_append_new(cards, card);
    }
    free(version_text);
}

/* Returns all the cards that NVML knows. */
static json_t *add_management(const char *path, json_t *cards)
{
    nvml library;
    error problem;
    const bool opened = nvml_open(path, &library, &problem);
    if (opened) {
        nvml_describe(&library, cards);
    }
    for (size_t i = 0; i < json_array_size(cards); i++) {
        json_t *card = json_array_get(cards, i);
        if (json_object_get(card, "nvlinks")) {
            add_library(card, "nvml", path, member_string(card, "driver"));
        } else {
            json_array_append_new(
                json_object_get(card, "gaps"),
                json_pack(
                    "{ss so}", "part", "health", "reason",
                    json_sprintf("NVML, which comes with the driver, does not answer: %s. In a "
                                 "container, add \"utility\" to NVIDIA_DRIVER_CAPABILITIES",
                                 opened ? "it does not know the card" : problem.message)));
        }
    }
    return opened ? nvml_list(&library) : json_array();
}

json_t *cuda_survey(const char *folder)
{
    outfitting outfit = {.search = {.folder = folder}};
    char *driver_path = cuda_find_driver_library(&outfit.search, "libcuda.so.1");
    char *nvml_path = cuda_find_driver_library(&outfit.search, "libnvidia-ml.so.1");
    json_t *survey = json_pack("{s[]}", "cards");
    json_t *cards = json_object_get(survey, "cards");
    cuda_driver driver;
    error problem;
    if (cuda_driver_open(driver_path, &driver, &problem)) {
        list_cards(&driver, driver_path, &outfit, cards);
    } else {
        json_object_set_new(survey, "problem", json_text(problem.message));
    }
    json_object_set_new(survey, "managed", add_management(nvml_path, cards));
    cuda_search_free(&outfit.search);
    free(nvml_path);
    free(driver_path);
    return survey;
}
