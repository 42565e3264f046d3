/* Which devices OpenCL's loader shows. */
#include "backends/opencl/opencl.h"
#include "model/gpu.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/text.h"

#include <CL/cl_ext.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PLATFORMS = 16, THREADS_A_UNIT = 2048 };

bool opencl_list(opencl *api, cl_device_id devices[MOST_OPENCL_DEVICES], size_t *count,
                 error *problem)
{
    static const char *const names[] = {OPENCL_FUNCTIONS(FUNCTION_NAME) NULL};
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint platform_count = 0;
    *count = 0;
    /* A debugger or a profiler is loaded first, and has to get our calls as well as CLBlast's. */
    const char *file = dlsym(RTLD_DEFAULT, names[0]) ? NULL : "libOpenCL.so.1";
    if (!library_open(file, names, ALL_REQUIRED, api, problem)) {
        return FAIL_WITHIN(problem, "install ocl-icd-libopencl1 and the vendor's OpenCL driver");
    }
    api->clGetPlatformIDs(MOST_PLATFORMS, platforms, &platform_count);
    for (cl_uint i = 0; i < platform_count && i < MOST_PLATFORMS; i++) {
        const cl_uint room = (cl_uint)(MOST_OPENCL_DEVICES - *count);
        cl_uint found = 0;
        if (api->clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, room, devices + *count, &found) ==
            CL_SUCCESS) {
            *count += found < room ? found : room;
        }
    }
    return *count > 0 || FAIL(problem, ERROR_UNSUPPORTED,
                              "OpenCL shows no device; install the vendor's OpenCL driver");
}

/* Both architectures put the low bytes first, so this reads an integer of any width. */
static json_int_t read_number(const opencl *api, cl_device_id id, cl_device_info which)
{
    cl_ulong value = 0;
    api->clGetDeviceInfo(id, which, sizeof value, &value, NULL);
    return (json_int_t)value;
}

static char *read_text(const opencl *api, cl_device_id id, cl_device_info which)
{
    size_t bytes = 0;
    api->clGetDeviceInfo(id, which, 0, NULL, &bytes);
    char *text = allocate(bytes + 1, 1);
    api->clGetDeviceInfo(id, which, bytes, text, NULL);
    return text;
}

static void add_text(json_t *card, const char *key, char *text)
{
    json_object_set_new(card, key, json_text(text_trim(text)));
    free(text);
}

static json_t *read_address(const opencl *api, cl_device_id id, const char *extensions)
{
    cl_device_pci_bus_info_khr address;
    /* AMD's cl_device_topology_amd, whose last three bytes are the bus, device and function. */
    unsigned char amd[24];
    if (strstr(extensions, "cl_khr_pci_bus_info") &&
        api->clGetDeviceInfo(id, CL_DEVICE_PCI_BUS_INFO_KHR, sizeof address, &address, NULL) ==
            CL_SUCCESS) {
        return json_sprintf("%04x:%02x:%02x.%x", address.pci_domain, address.pci_bus,
                            address.pci_device, address.pci_function);
    }
    if (strstr(extensions, "cl_amd_device_attribute_query") &&
        api->clGetDeviceInfo(id, CL_DEVICE_TOPOLOGY_AMD, sizeof amd, amd, NULL) == CL_SUCCESS) {
        return json_sprintf("0000:%02x:%02x.%x", amd[21], amd[22], amd[23]);
    }
    return json_null();
}

static void add_arithmetic(json_t *card, const char *extensions)
{
    json_t *types = json_pack("[s]", "fp32");
    if (strstr(extensions, "cl_khr_fp64")) {
        json_array_append_new(types, json_string("fp64"));
    }
    if (strstr(extensions, "cl_khr_fp16")) {
        json_array_append_new(types, json_string("fp16"));
    }
    json_object_update_new(
        card, json_pack("{so ss}", "dtypes", types, "architecture", "OpenCL on this device"));
}

static json_t *describe_device(const opencl *api, cl_device_id id, size_t index)
{
    const json_int_t type = read_number(api, id, CL_DEVICE_TYPE);
    const bool is_gpu = (type & CL_DEVICE_TYPE_GPU) && !(type & CL_DEVICE_TYPE_CPU);
    const json_int_t units = read_number(api, id, CL_DEVICE_MAX_COMPUTE_UNITS);
    const json_int_t memory_bytes = read_number(api, id, CL_DEVICE_GLOBAL_MEM_SIZE);
    char *extensions = read_text(api, id, CL_DEVICE_EXTENSIONS);
    json_t *card = json_pack(
        "{so ss sI sb sI so sI sI sI sI sI sI s{} s[]}", "device",
        json_sprintf("opencl:%zu", index), "back_end", "opencl", "index", (json_int_t)index,
        "is_cpu", !is_gpu, "vendor_id", read_number(api, id, CL_DEVICE_VENDOR_ID), "pci",
        read_address(api, id, extensions), "compute_units", units, "resident_threads",
        units * (is_gpu ? THREADS_A_UNIT : GPU_BLOCK_THREADS), "clock_mhz",
        read_number(api, id, CL_DEVICE_MAX_CLOCK_FREQUENCY), "cache_bytes",
        read_number(api, id, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE), "memory_bytes", memory_bytes,
        "largest_buffer_bytes", read_number(api, id, CL_DEVICE_MAX_MEM_ALLOC_SIZE), "libraries",
        "gaps");
    add_text(card, "name", read_text(api, id, CL_DEVICE_NAME));
    add_text(card, "driver", read_text(api, id, CL_DRIVER_VERSION));
    add_arithmetic(card, extensions);
    card_add_locality(card);
    free(extensions);
    return card;
}

json_t *opencl_survey(void)
{
    opencl api;
    cl_device_id devices[MOST_OPENCL_DEVICES];
    size_t count = 0;
    error problem;
    if (!opencl_list(&api, devices, &count, &problem)) {
        return json_pack("{s[] so}", "cards", "problem", json_text(problem.message));
    }
    json_t *cards = json_array();
    char *clblast = clblast_path();
    for (size_t i = 0; i < count; i++) {
        json_t *card = describe_device(&api, devices[i], i);
        if (clblast) {
            json_object_set_new(json_object_get(card, "libraries"), "clblast",
                                json_pack("{so sn}", "path", json_text(clblast), "version"));
        } else {
            json_array_append_new(json_object_get(card, "gaps"),
                                  json_pack("{ss ss}", "part", "GEMM", "reason",
                                            "CLBlast was not found. Install libclblast1"));
        }
        json_array_append_new(cards, card);
    }
    free(clblast);
    return json_pack("{so}", "cards", cards);
}
