#include "util/isa.h"

#include "util/alloc.h"
#include "util/names.h"

static const char *const names[] = {"c", "sha-ni", "avx2", "avx512", "neon", "sha2", "auto"};

#if defined(__x86_64__)
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>

static const isa levels[] = {ISA_C, ISA_SHA_NI, ISA_AVX2, ISA_AVX512, ISA_UNCAPPED};

typedef struct {
    unsigned eax, ebx, ecx, edx;
} cpuid_words;

static cpuid_words extended_features(unsigned subleaf)
{
    cpuid_words words = {0};
    __get_cpuid_count(7, subleaf, &words.eax, &words.ebx, &words.ecx, &words.edx);
    return words;
}

static bool cpu_offers(isa level)
{
    switch (level) {
    case ISA_SHA_NI:
        return (extended_features(0).ebx & bit_SHA) && __builtin_cpu_supports("sse4.1");
    case ISA_AVX2:
        return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    case ISA_AVX512:
        return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw");
    default:
        return level == ISA_C;
    }
}

static bool may_use_tiles(void)
{
    enum { REQUEST_PERMISSION = 0x1023, TILE_DATA = 18 };
    return syscall(SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA) == 0;
}

/* What a cap leaves out is what it leaves out of oneDNN. */
bool isa_has(isa_extension extension, isa cap)
{
    const cpuid_words first = extended_features(0);
    const cpuid_words second = extended_features(1);
    const bool uncapped = cap == ISA_UNCAPPED;
    cpuid_words basic = {0};
    switch (extension) {
    case EXTENSION_F16C:
        __get_cpuid(1, &basic.eax, &basic.ebx, &basic.ecx, &basic.edx);
        return isa_usable(ISA_AVX2, cap) && (basic.ecx & bit_F16C);
    case EXTENSION_AVX_VNNI:
        return uncapped && cpu_offers(ISA_AVX2) && (second.eax >> 4 & 1);
    case EXTENSION_AVX512_VNNI:
        return isa_usable(ISA_AVX512, cap) && (first.ecx >> 11 & 1);
    case EXTENSION_AVX512_BF16:
        return isa_usable(ISA_AVX512, cap) && (second.eax >> 5 & 1);
    case EXTENSION_AVX512_FP16:
        return uncapped && cpu_offers(ISA_AVX512) && (first.edx >> 23 & 1);
    case EXTENSION_AMX_INT8:
        return uncapped && (first.edx >> 25 & 1) && may_use_tiles();
    case EXTENSION_AMX_BF16:
        return uncapped && (first.edx >> 22 & 1) && may_use_tiles();
    case EXTENSION_AMX_FP16:
        return uncapped && (second.eax >> 21 & 1) && may_use_tiles();
    case EXTENSION_AES:
        return cap > ISA_C && __builtin_cpu_supports("aes") && __builtin_cpu_supports("sse4.2");
    case EXTENSION_CRC32:
        return cap > ISA_C && __builtin_cpu_supports("sse4.2");
    case EXTENSION_AVX512_VAES:
        return isa_usable(ISA_AVX512, cap) && (first.ecx >> 9 & 1);
    default:
        return extension == EXTENSION_NONE;
    }
}
#elif defined(__aarch64__)
#include <sys/auxv.h>

static const isa levels[] = {ISA_C, ISA_NEON, ISA_SHA2, ISA_UNCAPPED};

static bool cpu_offers(isa level)
{
    const unsigned long features = getauxval(AT_HWCAP);
    return level == ISA_C || (level == ISA_NEON && (features & HWCAP_ASIMD)) ||
           (level == ISA_SHA2 && (features & HWCAP_SHA2));
}

bool isa_has(isa_extension extension, isa cap)
{
    /* Older C libraries have no names for these two. */
    enum { HAS_I8MM = 1 << 13, HAS_BF16 = 1 << 14 };
    const bool uncapped = cap == ISA_UNCAPPED;
    switch (extension) {
    case EXTENSION_NEON_DOT:
        return uncapped && (getauxval(AT_HWCAP) & HWCAP_ASIMDDP);
    case EXTENSION_NEON_I8MM:
        return uncapped && (getauxval(AT_HWCAP2) & HAS_I8MM);
    case EXTENSION_NEON_BF16:
        return uncapped && (getauxval(AT_HWCAP2) & HAS_BF16);
    case EXTENSION_NEON_FP16:
        return uncapped && (getauxval(AT_HWCAP) & HWCAP_ASIMDHP);
    case EXTENSION_AES:
        return cap >= ISA_SHA2 && (getauxval(AT_HWCAP) & HWCAP_AES);
    case EXTENSION_CRC32:
        return cap >= ISA_SHA2 && (getauxval(AT_HWCAP) & HWCAP_CRC32);
    default:
        return extension == EXTENSION_NONE;
    }
}
#else
#error "truepeak runs on x86-64 and aarch64"
#endif

const char *isa_name(isa level)
{
    return names[level];
}

bool isa_parse(const char *name, isa *level, error *problem)
{
    static const char *const other_names_for_c[] = {"plain", "scalar", "generic", NULL};
    const char *choices[COUNT_OF(levels) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        choices[i] = names[levels[i]];
    }
    int index = 0;
    if (name_index(other_names_for_c, name) < 0 &&
        !find_name("instruction set", choices, name, &index, problem)) {
        return false;
    }
    *level = levels[index];
    return true;
}

bool isa_usable(isa level, isa cap)
{
    return level <= cap && cpu_offers(level);
}

bool isa_computes_in(dtype type, isa cap)
{
    if (type == DTYPE_BF16) {
        return isa_has(EXTENSION_AVX512_BF16, cap) || isa_has(EXTENSION_NEON_BF16, cap);
    }
    if (type == DTYPE_FP16) {
        return isa_has(EXTENSION_AVX512_FP16, cap) || isa_has(EXTENSION_NEON_FP16, cap);
    }
    return type != DTYPE_TF32 && type != DTYPE_FP8;
}
