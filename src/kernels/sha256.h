/* SHA-256 (FIPS 180-4) of several messages at once. Each round of a message depends on the one
 * before, so only interleaved messages keep a core busy. */
#pragma once

#include "util/isa.h"

#include <stddef.h>
#include <stdint.h>

enum { SHA256_BLOCK_BYTES = 64, SHA256_DIGEST_BYTES = 32, SHA256_MOST_LANES = 16 };

typedef struct {
    uint32_t words[8];
} sha256_state;

typedef struct {
    const char *name;
    isa needs;
    size_t lanes;
    /* Adds `blocks` whole blocks of messages[i] to states[i], for each lane i. */
    void (*compress)(sha256_state *states, const uint8_t *const *messages, size_t blocks);
    isa also_needs; /* no other ISA level implies the SHA instructions */
} sha256_kernel;

extern const sha256_kernel sha256_c, sha256_sha_ni_x1, sha256_sha_ni_x2, sha256_sha_ni_x4,
    sha256_sha_ni_avx_x4, sha256_avx2_x8, sha256_avx512_x16, sha256_neon_x4, sha256_sha2_x1,
    sha256_sha2_x2, sha256_sha2_x4;

/* This architecture's kernels, with the most lanes first and plain C last, NULL-terminated. */
extern const sha256_kernel *const sha256_kernels[];

extern const uint32_t sha256_constants[64];

/* Hashes `kernel->lanes` messages of `size_bytes` each, which start `stride_bytes` apart, and
 * writes their digests one after another. */
void sha256_hash(const sha256_kernel *kernel, const uint8_t *first, size_t stride_bytes,
                 size_t size_bytes, uint8_t *digests);

/* Whether every lane gives the digests that NIST publishes for its example messages. */
bool sha256_passes_nist_vectors(const sha256_kernel *kernel);
