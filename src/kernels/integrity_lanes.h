/* Each operation on 16 bytes of a row, in plain integer code, for integrity_reference.c. */
#pragma once

#include "kernels/integrity.h"

typedef union {
    uint64_t words[2];
    uint32_t halves[4];
    uint8_t bytes[16];
} integrity_lane;

typedef integrity_lane lane_function(integrity_lane a, integrity_lane b, integrity_lane c);

/* NULL for an operation that does not work lane by lane. */
lane_function *lane_function_of(integrity_operation operation);

/* The dot product of `count` 32-bit words of a and b, which are `b_step` words apart in b, added to
 * c. It is in bf16 with fp32 sums, or else in signed int8. */
uint32_t add_dot_product(bool in_bf16, const uint32_t *a, const uint32_t *b, size_t b_step,
                         size_t count, uint32_t c);
