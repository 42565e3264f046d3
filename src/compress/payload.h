/* The header that payloads and saved states share. docs/compression-library.md has the formats. */
#pragma once

#include "compress/kernels.h"

enum { FORMAT_VERSION = 1, FLAG_NOT_FINITE = 1 };

#define PAYLOAD_MAGIC UINT32_C(0x50475054) /* "TPGP" */
#define STATE_MAGIC UINT32_C(0x53475054)   /* "TPGS" */

typedef struct __attribute__((packed, aligned(4), may_alias)) {
    uint32_t magic;
    uint8_t version;
    uint8_t method;
    uint8_t flags;
    uint8_t depth; /* bits, or the rank */
    uint32_t count;
    uint32_t width; /* values kept, in a block, or in a row */
    uint64_t bytes; /* with the header */
    uint64_t checksum;
    word body[];
} header;

static inline size_t body_words(const header *head)
{
    return (head->bytes - sizeof *head) / sizeof(word);
}

/* The part of the checksum that comes from `count` words of the body. */
static inline uint64_t checksum_part(const codec_kernels *kernels, const header *head,
                                     const void *part, size_t count)
{
    return kernels->checksum(part, count, (size_t)((const word *)part - (const word *)head));
}

/* Sets the checksum, given the sum of the body's parts. */
void truepeak_seal(header *head, uint64_t body_checksum);

/* Checks all that can be told without reading the body. */
truepeak_status truepeak_check_header(const void *start, size_t bytes, uint32_t magic);

bool truepeak_seal_holds(const header *head, uint64_t body_checksum);
