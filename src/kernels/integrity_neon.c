/* The extensions are in assembly, so that the rest of the file runs on every Arm CPU. */
#include "kernels/integrity_loops.h"

#include <arm_neon.h>

typedef uint64x2_t vector;

#define EXTENSIONS ".arch armv8.2-a+crc+crypto+dotprod+i8mm+bf16\n"

static inline uint64_t crc(uint64_t a, uint64_t b)
{
    __asm__(EXTENSIONS "crc32cx %w0, %w0, %x1" : "+r"(a) : "r"(b));
    return a;
}

#define IN_REGISTER "+r"
INTEGRITY_KERNEL(run_crc, uint64_t, crc(a, b))
#undef IN_REGISTER

/* Defines a function that changes its first vector by an instruction. */
#define INSTRUCTION(name, text)                                                                    \
    static inline vector name(vector changed, vector first, vector second)                         \
    {                                                                                              \
        __asm__(EXTENSIONS text : "+w"(changed) : "w"(first), "w"(second));                        \
        return changed;                                                                            \
    }

INSTRUCTION(dot_int8, "sdot %0.4s, %1.16b, %2.16b")
INSTRUCTION(mmla_int8, "smmla %0.4s, %1.16b, %2.16b")
INSTRUCTION(mmla_bf16, "bfmmla %0.4s, %1.8h, %2.8h")
INSTRUCTION(sha_rounds, "sha256h %q0, %q1, %2.4s")
INSTRUCTION(aes_mix, "aese %0.16b, %1.16b\n aesmc %0.16b, %0.16b")

#define IN_REGISTER "+w"
INTEGRITY_KERNEL(run_multiply, vector, (vector)vmulq_u32((uint32x4_t)a, (uint32x4_t)b) ^ c)
INTEGRITY_KERNEL(run_fp32, vector, vfmaq_f32((float32x4_t)c, (float32x4_t)a, (float32x4_t)b))
INTEGRITY_KERNEL(run_fp64, vector, vfmaq_f64((float64x2_t)c, (float64x2_t)a, (float64x2_t)b))
INTEGRITY_KERNEL(run_dot, vector, dot_int8(c, a, b))
INTEGRITY_KERNEL(run_i8mm, vector, mmla_int8(c, a, b))
INTEGRITY_KERNEL(run_bf16, vector, mmla_bf16(c, a, b))
INTEGRITY_KERNEL(run_sha, vector, sha_rounds(a, b, c))
INTEGRITY_KERNEL(run_aes, vector, aes_mix(a, b, b) ^ c)
INTEGRITY_COPY(copy_vectors, vector)
INTEGRITY_COPY_KERNEL(run_copy, vector, copy_vectors)

const integrity_kernel integrity_neon[] = {
    {"neon", run_multiply, OPERATION_MULTIPLY_32, ISA_NEON, EXTENSION_NONE, 5000},
    {"neon", run_fp32, OPERATION_FP32_FMA, ISA_NEON, EXTENSION_NONE, 4000},
    {"neon", run_fp64, OPERATION_FP64_FMA, ISA_NEON, EXTENSION_NONE, 4000},
    {"neon", run_dot, OPERATION_DOT_INT8, ISA_NEON, EXTENSION_NEON_DOT, 4000},
    {"neon", run_i8mm, OPERATION_MMLA_INT8, ISA_NEON, EXTENSION_NEON_I8MM, 4000},
    {"neon", run_bf16, OPERATION_MMLA_BF16, ISA_NEON, EXTENSION_NEON_BF16, 4000},
    {"sha2", run_sha, OPERATION_SHA_4_ROUNDS, ISA_SHA2, EXTENSION_NONE, 8000},
    {"aes", run_aes, OPERATION_AES, ISA_NEON, EXTENSION_AES, 6000},
    {"crc32", run_crc, OPERATION_CRC, ISA_C, EXTENSION_CRC32, 8000},
    {"neon", run_copy, OPERATION_COPY, ISA_NEON, EXTENSION_NONE, 80000},
    {0},
};
