/* Starts NVIDIA's driver, and explains its errors. */
#include "backends/cuda/cuda.h"
#include "util/alloc.h"

#include <stdio.h>
#include <stdlib.h>

char *cuda_explain(const cuda_driver *driver, CUresult code)
{
    static const struct {
        CUresult code;
        const char *meaning;
    } known[] = {
        {CUDA_ERROR_STUB_LIBRARY,
         "libcuda is only the CUDA toolkit's stub; install NVIDIA's driver, and take the stubs "
         "folder off LD_LIBRARY_PATH"},
        {CUDA_ERROR_NO_DEVICE, "NVIDIA's driver shows no GPU"},
        {CUDA_ERROR_DEVICE_UNAVAILABLE,
         "the GPU is unavailable; another process may hold it in exclusive mode"},
        {CUDA_ERROR_SYSTEM_NOT_READY, "the GPUs are not ready; on a server with NVSwitches, "
                                      "install and start nvidia-fabricmanager"},
        {CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, "libcuda and the kernel's module are of different "
                                            "versions; reboot, or reinstall NVIDIA's driver"},
        {CUDA_ERROR_ECC_UNCORRECTABLE, "the GPU had an uncorrectable ECC error"},
        {CUDA_ERROR_NVLINK_UNCORRECTABLE, "an NVLink had an uncorrectable error"},
        {CUDA_ERROR_NO_BINARY_FOR_GPU,
         "this NVRTC cannot compile for the GPU; install a newer one"},
        {CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
         "this NVRTC is newer than the driver; upgrade the driver"},
    };
    const char *meaning = NULL;
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        meaning = known[i].code == code ? known[i].meaning : meaning;
    }
    if (!meaning) {
        driver->cuGetErrorString(code, &meaning);
    }
    return format_string("%s (CUDA error %d)", meaning ? meaning : "an unknown error", (int)code);
}

bool cuda_driver_open(const char *path, cuda_driver *driver, error *problem)
{
    static const char *const names[] = {CUDA_DRIVER_FUNCTIONS(FUNCTION_NAME) NULL};
    if (!library_open(path, names, ALL_REQUIRED, driver, problem)) {
        return FAIL_WITHIN(problem, "install NVIDIA's driver, version 525 or later");
    }
    const CUresult code = driver->cuInit(0);
    if (code != CUDA_SUCCESS) {
        char *meaning = cuda_explain(driver, code);
        error_set(problem, ERROR_SYSTEM, "%s", meaning);
        free(meaning);
    }
    return code == CUDA_SUCCESS;
}

void cuda_read_uuid(const cuda_driver *driver, CUdevice handle, char text[UUID_TEXT_BYTES])
{
    CUuuid uuid;
    const bool known = driver->cuDeviceGetUuid_v2(&uuid, handle) == CUDA_SUCCESS;
    size_t length = 0;
    text[0] = '\0';
    for (size_t i = 0; known && i < sizeof uuid.bytes; i++) {
        const bool dash = i == 4 || i == 6 || i == 8 || i == 10;
        length += (size_t)snprintf(text + length, UUID_TEXT_BYTES - length, "%s%02x",
                                   dash ? "-" : "", (unsigned char)uuid.bytes[i]);
    }
}
