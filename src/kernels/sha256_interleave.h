/* Interleaves messages on a CPU's own SHA instructions, which do four rounds of one message at a
 * time. The including file first defines `quad` (four 32-bit words), `chain` (a message's state
 * in registers), CHAINS_IN_REGISTERS (how many fit there with their schedules), and:
 *
 *   chain chain_load(const sha256_state *state)   void chain_store(sha256_state *state, chain c)
 *   chain chain_add(chain a, chain b)             quad quad_load(const uint8_t *bytes)
 *   quad next_quad(quad oldest, quad older, quad newer, quad newest)
 *   chain four_rounds(chain c, quad schedule, const uint32_t *constants)
 */
#pragma once

#include "kernels/sha256.h"

enum { MOST_CHAINS = 4 };

static inline __attribute__((always_inline)) void
interleave(sha256_state *states, const uint8_t *const *messages, size_t blocks, size_t lanes)
{
    chain saved[MOST_CHAINS];
    for (size_t lane = 0; lane < lanes; lane++) {
        saved[lane] = chain_load(&states[lane]);
    }
    for (size_t block = 0; block < blocks; block++) {
        chain working[MOST_CHAINS];
        quad newest[MOST_CHAINS];
        quad schedule[16][MOST_CHAINS];
#pragma GCC unroll 16
        for (size_t step = 0; step < 16; step++) {
            /* Keeps the older quads in memory, since the compiler's own spills cost 10%. */
            if (lanes > CHAINS_IN_REGISTERS && step >= 4) {
                __asm__ volatile("" : "+m"(schedule));
            }
#pragma GCC unroll 4
            for (size_t lane = 0; lane < lanes; lane++) {
                newest[lane] =
                    step < 4 ? quad_load(messages[lane] + block * SHA256_BLOCK_BYTES + 16 * step)
                             : next_quad(schedule[step - 4][lane], schedule[step - 3][lane],
                                         schedule[step - 2][lane], newest[lane]);
                schedule[step][lane] = newest[lane];
                working[lane] = four_rounds(step == 0 ? saved[lane] : working[lane], newest[lane],
                                            &sha256_constants[4 * step]);
            }
        }
#pragma GCC unroll 4
        for (size_t lane = 0; lane < lanes; lane++) {
            saved[lane] = chain_add(saved[lane], working[lane]);
        }
    }
    for (size_t lane = 0; lane < lanes; lane++) {
        chain_store(&states[lane], saved[lane]);
    }
}

static inline void compress_one(sha256_state *states, const uint8_t *const *messages, size_t blocks)
{
    interleave(states, messages, blocks, 1);
}

static inline void compress_two(sha256_state *states, const uint8_t *const *messages, size_t blocks)
{
    interleave(states, messages, blocks, 2);
}

static inline void compress_four(sha256_state *states, const uint8_t *const *messages,
                                 size_t blocks)
{
    interleave(states, messages, blocks, 4);
}
