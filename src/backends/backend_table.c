#include "backends/backend_table.h"

#include "backends/cuda/entry_points.h"
#include "backends/cuda/nvbandwidth.h"
#include "backends/gpu/decoder_engine.h"
#include "backends/opencl/entry_points.h"

#define PREFIXES(...) ((const char *const[]){__VA_ARGS__, NULL})

const back_end back_ends[BACK_ENDS] = {
    [BACK_END_CUDA] =
        {
            .name = "cuda",
            .title = "CUDA",
            .vendor_id = 0x10de,
            .vendor = "NVIDIA",
            .missing_advice = "NVIDIA's driver does not offer it; look for NVRM and Xid in the "
                              "kernel's log, and for MIG mode with no instance",
            .visible_devices_variable = "CUDA_VISIBLE_DEVICES",
            .variables[VARIABLES_RECORDED] = PREFIXES(
                "NCCL_", "CUDA_VISIBLE_DEVICES=", "CUDA_DEVICE_ORDER=", "CUDA_LAUNCH_BLOCKING=",
                "CUDA_MODULE_LOADING=", "NVIDIA_TF32_OVERRIDE=", "CUBLAS_", "CUBLASLT_"),
            .variables[VARIABLES_WITHHELD] = PREFIXES("NVIDIA_TF32_OVERRIDE=", "CUBLAS_EMULATE_"),
            .variables[VARIABLES_FORWARDED] = PREFIXES("NCCL_", "CUDA_HOME="),
            .discover = cuda_discover,
            .open = cuda_open,
            .gemm_library = "cublaslt",
            .gemm = &cublaslt_gemm_ops,
            .health = &nvml_health_ops,
            .networks = &cuda_network_ops,
            .decoders = &gpu_decoder_ops,
            .layer_library = &cuda_layer_library,
            .collectives = &nccl_collective_ops,
            .run_transfer_program = nvbandwidth_run,
            .gemm_reaches_peak = true,
            .reaches_peers = true,
            .reaches_host = true,
        },
    [BACK_END_OPENCL] =
        {
            .name = "opencl",
            .title = "OpenCL",
            .missing_advice =
                "OpenCL does not show it; install ocl-icd-libopencl1, libclblast1 and "
                "the vendor's OpenCL driver",
            .variables[VARIABLES_RECORDED] = PREFIXES("POCL_", "ROCR_VISIBLE_DEVICES="),
            .discover = opencl_discover,
            .open = opencl_open,
            .gemm_library = "clblast",
            .gemm = &clblast_gemm_ops,
            .compile_seconds = 80,
        },
};
