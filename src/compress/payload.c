#include "compress/payload.h"

_Static_assert(sizeof(header) == 32, "the header is part of the format");
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the format is little-endian");

static uint64_t header_checksum(const header *head)
{
    return truepeak_base_kernels.checksum((const word *)head,
                                          offsetof(header, checksum) / sizeof(word), 0);
}

void truepeak_seal(header *head, uint64_t body_checksum)
{
    head->checksum = header_checksum(head) + body_checksum;
}

bool truepeak_seal_holds(const header *head, uint64_t body_checksum)
{
    return head->checksum == header_checksum(head) + body_checksum;
}

truepeak_status truepeak_check_header(const void *start, size_t bytes, uint32_t magic)
{
    const header *head = start;
    if ((uintptr_t)start % sizeof(word) != 0) {
        return TRUEPEAK_BAD_ARGUMENT;
    }
    if (!head || bytes < sizeof *head || head->magic != magic) {
        return TRUEPEAK_CORRUPT;
    }
    if (head->version > FORMAT_VERSION) {
        return TRUEPEAK_TOO_NEW;
    }
    return head->version == FORMAT_VERSION && head->bytes == bytes && bytes % sizeof(word) == 0 &&
                   head->method <= TRUEPEAK_POWERSGD
               ? TRUEPEAK_OK
               : TRUEPEAK_CORRUPT;
}
