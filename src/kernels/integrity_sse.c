/* x86's instructions for hashing and encryption, and its string copy. */
#include "kernels/integrity_loops.h"

#include <immintrin.h>

typedef uint64_t vector __attribute__((vector_size(16)));

#define IN_REGISTER "+r"
INTEGRITY_KERNEL(run_crc, uint64_t, _mm_crc32_u64((uint32_t)a, b))
#undef IN_REGISTER

/* NOLINTNEXTLINE(readability-non-const-parameter) */
static inline void copy_string_of_bytes(unsigned char *to, const unsigned char *from)
{
    size_t count = COPY_BYTES;
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
}

#define IN_REGISTER "+x"
INTEGRITY_KERNEL(run_aes, vector, _mm_aesenc_si128((__m128i)(a ^ b), (__m128i)c))
INTEGRITY_KERNEL(run_sha, vector, _mm_sha256rnds2_epu32((__m128i)a, (__m128i)b, (__m128i)c))
INTEGRITY_COPY_KERNEL(run_copy, vector, copy_string_of_bytes)

const integrity_kernel integrity_sse[] = {
    {"sse4", run_crc, OPERATION_CRC, ISA_C, EXTENSION_CRC32, 8000},
    {"aes-ni", run_aes, OPERATION_AES, ISA_C, EXTENSION_AES, 4000},
    {"sha-ni", run_sha, OPERATION_SHA_2_ROUNDS, ISA_SHA_NI, EXTENSION_NONE, 12000},
    {"rep movsb", run_copy, OPERATION_COPY, ISA_C, EXTENSION_CRC32, 80000},
    {0},
};
