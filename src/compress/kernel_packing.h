/* The kernels that pack codes of under 8 bits, and unpack them. Eight codes are moved as one
 * integer, whose gaps are closed or opened in three steps. */
#pragma once

#include "compress/kernel_vectors.h"

#define EACH_16_BITS UINT64_C(0x0001000100010001)
#define EACH_32_BITS UINT64_C(0x0000000100000001)

INLINED uint64_t close_gaps(uint64_t eight, unsigned bits)
{
    eight = (eight & 0xff * EACH_16_BITS) | (eight >> 8 & 0xff * EACH_16_BITS) << bits;
    eight = (eight & 0xffff * EACH_32_BITS) | (eight >> 16 & 0xffff * EACH_32_BITS) << 2 * bits;
    return (eight & UINT32_MAX) | eight >> 32 << 4 * bits;
}

INLINED uint64_t open_gaps(uint64_t eight, unsigned bits)
{
    const uint64_t four = (UINT64_C(1) << 4 * bits) - 1;
    const uint64_t two = ((UINT64_C(1) << 2 * bits) - 1) * EACH_32_BITS;
    const uint64_t one = ((UINT64_C(1) << bits) - 1) * EACH_16_BITS;
    eight = (eight & four) | (eight >> 4 * bits & four) << 32;
    eight = (eight & two) | (eight >> 2 * bits & two) << 16;
    return (eight & one) | (eight >> bits & one) << 8;
}

typedef uint64_t eight_codes __attribute__((may_alias));

/* Each group of eight codes is stored as a whole integer, and the next overwrites its unused
 * bytes. */
KERNEL static void pack_codes(uint8_t *codes, size_t count, unsigned bits, uint8_t *packed)
{
    eight_codes *eights = (eight_codes *)codes;
    const size_t bytes = parts_of(count * bits, 8);
    memset(codes + count, 0, 8);
    for (size_t i = 0; i < parts_of(count, 8); i++) {
        eights[i] = close_gaps(eights[i], bits);
    }
    size_t i = 0;
    for (; i * bits + 8 <= bytes; i++) {
        memcpy(packed + i * bits, &eights[i], 8);
    }
    uint64_t last = 0;
    for (size_t j = i; j * bits < bytes; j++) {
        last |= eights[j] << 8 * (j - i) * bits;
    }
    memcpy(packed + i * bits, &last, bytes - i * bits);
}

KERNEL static void unpack_codes(const uint8_t *packed, size_t count, unsigned bits, uint8_t *codes)
{
    eight_codes *eights = (eight_codes *)codes;
    const size_t bytes = parts_of(count * bits, 8);
    size_t i = 0;
    for (; i * bits + 8 <= bytes; i++) {
        memcpy(&eights[i], packed + i * bits, 8);
    }
    uint64_t last = 0;
    memcpy(&last, packed + i * bits, bytes - i * bits);
    for (; i * bits < bytes; i++, last >>= 8 * bits) {
        eights[i] = last;
    }
    for (i = 0; i < parts_of(count, 8); i++) {
        eights[i] = open_gaps(eights[i], bits);
    }
}
