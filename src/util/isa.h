/* The instruction sets that kernels are written for, found at run time. */
#pragma once

#include "util/dtype.h"
#include "util/error.h"

/* Each architecture's instruction sets are in rising order: a cap allows those up to itself. */
typedef enum {
    ISA_C,
    ISA_SHA_NI,
    ISA_AVX2,
    ISA_AVX512,
    ISA_NEON,
    ISA_SHA2,
    ISA_UNCAPPED,
} isa;

/* Instructions for the narrow number formats and for hashing. A CPU may have any mix of its
 * architecture's. */
typedef enum {
    EXTENSION_NONE,
    EXTENSION_F16C,
    EXTENSION_AVX_VNNI,
    EXTENSION_AVX512_VNNI,
    EXTENSION_AVX512_BF16,
    EXTENSION_AVX512_FP16,
    EXTENSION_AMX_INT8,
    EXTENSION_AMX_BF16,
    EXTENSION_AMX_FP16,
    EXTENSION_NEON_DOT,
    EXTENSION_NEON_I8MM,
    EXTENSION_NEON_BF16,
    EXTENSION_NEON_FP16,
    EXTENSION_AES,
    EXTENSION_CRC32,
    EXTENSION_AVX512_VAES,
} isa_extension;

const char *isa_name(isa level);

/* Accepts the levels of this architecture, whether or not this CPU has them, and "auto". */
bool isa_parse(const char *name, isa *level, error *problem);

/* Whether the CPU and the operating system offer `level`, and `cap` allows it. */
bool isa_usable(isa level, isa cap);

/* The same for an extension. For AMX, this also gets the process the kernel's permission. */
bool isa_has(isa_extension extension, isa cap);

/* Whether the CPU has instructions of its own for arithmetic in `type`, within `cap`. */
bool isa_computes_in(dtype type, isa cap);
