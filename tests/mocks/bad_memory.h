/* Faults in the second buffer that memtest.cl tests, which is the third that it sees:
 *
 *   stuck-bit      bit 17 of the word at byte 8,200 is always set
 *   flipped-bit    that bit flips once, before the fourth sweep
 *   aliased-page   the pages at bytes 4,096 and 20,480 are one
 *
 * With "in-first-buffer" too, they are in the first. A soak tests only one. */
#pragma once

#include "server.h"

#include <stdint.h>
#include <string.h>

enum { BAD_WORD = 1025, BAD_BIT = 17, PAGE_WORDS = 512, LOW_PAGE = 1, HIGH_PAGE = 5 };

static bool is_bad_buffer(int gpu, const uint64_t *words)
{
    static const uint64_t *seen[3];
    size_t at = 0;
    while (at < 3 && seen[at] && seen[at] != words) {
        at++;
    }
    if (at < 3) {
        seen[at] = words;
    }
    return at == (has_fault(gpu, "in-first-buffer") ? 1 : 2);
}

/* Call this after each kernel, with its arguments. */
static void damage_memory(int gpu, const char *kernel_name, const uint64_t *arguments)
{
    static int sweeps;
    uint64_t *words = NULL;
    memcpy((void *)&words, arguments, sizeof words);
    if (strncmp(kernel_name, "memtest_", strlen("memtest_")) != 0 || !is_bad_buffer(gpu, words)) {
        return;
    }
    if (has_fault(gpu, "stuck-bit")) {
        words[BAD_WORD] |= 1U << BAD_BIT;
    }
    if (has_fault(gpu, "flipped-bit") && ++sweeps == 4) {
        words[BAD_WORD] ^= 1U << BAD_BIT;
    }
    if (has_fault(gpu, "aliased-page")) {
        const bool wrote_low =
            strcmp(kernel_name, "memtest_write") == 0 && arguments[1] / PAGE_WORDS == LOW_PAGE;
        uint64_t *low = words + (size_t)LOW_PAGE * PAGE_WORDS;
        uint64_t *high = words + (size_t)HIGH_PAGE * PAGE_WORDS;
        memcpy(wrote_low ? high : low, wrote_low ? low : high, PAGE_WORDS * sizeof *words);
    }
}
