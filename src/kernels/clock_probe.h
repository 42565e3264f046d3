/* A chain of dependent integer instructions, which takes a known number of cycles on every core.
 * Its time gives the real clock, with no privilege and no hardware counter. */
#pragma once

#include <stdint.h>

enum { CLOCK_PROBE_CYCLES = 24000 };

/* x86 uses 32-bit multiplies, which take 3 cycles on every current core. Some cores fold a chain of
 * adds away. */
static inline void clock_probe(void)
{
    enum { CYCLES_A_TURN = 48 };
    uint32_t value = 3;
    for (int turn = 0; turn < CLOCK_PROBE_CYCLES / CYCLES_A_TURN; turn++) {
#if defined(__x86_64__)
        __asm__ volatile(".rept 16\n imul %0, %0\n .endr" : "+r"(value) : : "cc");
#else
        __asm__ volatile(".rept 48\n add %w0, %w0, %w0\n .endr" : "+r"(value));
#endif
    }
}
