/* The narrow types' steps are in assembly, so that the rest of the file runs on every Arm CPU. */
#include "kernels/peak_chains.h"

#include <arm_neon.h>

enum { CHAINS = 24 }; /* enough for six pipes of four cycles */

#define EXTENDED(instruction, v, x, y)                                                             \
    __asm__(".arch armv8.2-a+fp16+dotprod+i8mm+bf16\n" instruction : "+w"(v) : "w"(x), "w"(y))

#define FMA_FP32(v, x, y) ((v) = vfmaq_f32(v, x, y))
#define FMA_FP64(v, x, y) ((v) = vfmaq_f64(v, x, y))
#define FMA_FP16(v, x, y) EXTENDED("fmla %0.8h, %1.8h, %2.8h", v, x, y)
#define MMLA_BF16(v, x, y) EXTENDED("bfmmla %0.4s, %1.8h, %2.8h", v, x, y)
#define MMLA_INT8(v, x, y) EXTENDED("smmla %0.4s, %1.16b, %2.16b", v, x, y)
#define DOT_INT8(v, x, y) EXTENDED("sdot %0.4s, %1.16b, %2.16b", v, x, y)

static void run_fp32(peak_data *data)
{
    PEAK_CHAINS(data, float32x4_t, CHAINS, FMA_FP32);
}

static void run_fp64(peak_data *data)
{
    PEAK_CHAINS(data, float64x2_t, CHAINS, FMA_FP64);
}

static void run_fp16(peak_data *data)
{
    PEAK_CHAINS(data, int32x4_t, CHAINS, FMA_FP16);
}

static void run_bf16(peak_data *data)
{
    PEAK_CHAINS(data, int32x4_t, CHAINS, MMLA_BF16);
}

static void run_i8mm(peak_data *data)
{
    PEAK_CHAINS(data, int32x4_t, CHAINS, MMLA_INT8);
}

static void run_dot(peak_data *data)
{
    PEAK_CHAINS(data, int32x4_t, CHAINS, DOT_INT8);
}

const peak_kernel peak_neon[] = {
    {"neon", DTYPE_FP32, ISA_NEON, EXTENSION_NONE, PEAK_FUSED, 16, CHAINS, run_fp32},
    {"neon", DTYPE_FP64, ISA_NEON, EXTENSION_NONE, PEAK_FUSED, 16, CHAINS, run_fp64},
    {"neon-fp16", DTYPE_FP16, ISA_NEON, EXTENSION_NEON_FP16, PEAK_FUSED, 16, CHAINS, run_fp16},
    {"neon-bf16", DTYPE_BF16, ISA_NEON, EXTENSION_NEON_BF16, PEAK_MMLA, 16, CHAINS, run_bf16},
    {"neon-i8mm", DTYPE_INT8, ISA_NEON, EXTENSION_NEON_I8MM, PEAK_MMLA, 16, CHAINS, run_i8mm},
    {"neon-dot", DTYPE_INT8, ISA_NEON, EXTENSION_NEON_DOT, PEAK_DOT, 16, CHAINS, run_dot},
    {0},
};
