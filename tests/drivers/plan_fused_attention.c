/* Has the real cuDNN plan and compile our graph of attention. That needs no GPU, only the
 * description of one, and tests/mocks/loading_driver.c in the place of the driver.
 *
 * Usage: plan_fused_attention CUDNN NVRTC CAPABILITY. It prints the workspace's size. */
#include "backends/cuda/compiler.h"
#include "backends/cuda/fused_attention.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* From cudnn_graph.h. The product does not use these. */
enum {
    DEVICE_DESCRIPTOR = 38,
    DEVICE_AS_JSON = 2702,
    DEVICE_OF_HEURISTICS = 204,
    DEVICE_OF_PLAN = 407,
    TYPE_CHAR = 24,
};

static cudnnBackendDescriptor_t describe(cudnn_descriptors *into, int capability)
{
    char *text = format_string(
        "{\"deviceVer\":%d,\"multiProcessorCount\":132,\"maxSharedMemoryPerBlockOptin\":%d,"
        "\"warpSize\":32,\"maxSharedMemoryPerBlock\":49152,\"oversizedSharedMemoryPerBlock\":0,"
        "\"reservedSharedMemoryPerBlock\":1024,\"maxRegistersPerSM\":65536,\"maxCtasPerSM\":32,"
        "\"maxThreadsPerBlock\":1024,\"maxThreadsPerSM\":2048,\"regsPerBlock\":65536,"
        "\"totalGlobalMem\":85000000000,\"smClockRateKHz\":1700000,\"l2CacheSize\":52428800,"
        "\"maxBlockSize\":[1024,1024,64],\"memClockRateKHz\":2619000,"
        "\"maxGridSize\":[2147483647,65535,65535],\"supportCoopLaunch\":1,\"pciDeviceId\":0,"
        "\"memoryBusWidth\":5120,\"smCountOrigin\":0,"
        "\"isTccDriver\":0,\"cudaDeviceId\":0,\"driverVer\":13000,\"deviceName\":\"A GPU\"}",
        10 * capability, (capability < 90 ? 163 : 227) << 10);
    cudnnBackendDescriptor_t made =
        CUDNN_MAKE(into, (cudnnBackendDescriptorType_t)DEVICE_DESCRIPTOR,
                   {(cudnnBackendAttributeName_t)DEVICE_AS_JSON,
                    (cudnnBackendAttributeType_t)TYPE_CHAR, (int64_t)strlen(text), text});
    free(text);
    return made;
}

int main(int count, char **arguments)
{
    const gpu_attention of_llama = {.type = DTYPE_BF16,
                                    .heads = 32,
                                    .kv_heads = 8,
                                    .head_size = 128,
                                    .sequences = 2,
                                    .positions = 4001,
                                    .tokens = 4000};
    const int capability = count == 4 ? (int)strtol(arguments[3], NULL, 10) : 0;
    cudnn library;
    cudnn_descriptors made = {&library};
    if (capability == 0 || !cudnn_open(arguments[1], &library, &made.failure)) {
        puts(made.failure.message);
        return EXIT_FAILURE;
    }
    cuda_load_compiler(arguments[2], capability);
    cudnnBackendDescriptor_t gpu = describe(&made, capability);
    const cudnn_target target = {
        cudnn_link((cudnnBackendAttributeName_t)DEVICE_OF_HEURISTICS, &gpu),
        cudnn_link((cudnnBackendAttributeName_t)DEVICE_OF_PLAN, &gpu)};
    size_t workspace_bytes = 0;
    if (cudnn_plan_graph(&made, cudnn_attention_graph(&made, NULL, &of_llama), &target, SIZE_MAX,
                         &workspace_bytes)) {
        printf("%zu\n", workspace_bytes);
    } else {
        puts(made.failure.message);
    }
    cudnn_free_descriptors(&made);
    return made.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
