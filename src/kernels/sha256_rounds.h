/* SHA-256's rounds with one message in each lane of a word. The including file first defines
 * `LANES`, a type `word` of that many 32-bit lanes on which C's operators work, and:
 *
 *   word rotate(word x, int bits)         to the right
 *   word xor3(word x, word y, word z)
 *   word choose(word x, word y, word z)   y where x is set, else z
 *   word majority(word x, word y, word z)
 *   void load_block(word schedule[16], const uint8_t *const *messages, size_t offset)
 */
#pragma once

#include "kernels/sha256.h"

#include <string.h>

/* Returns this round's word, and replaces it with the one for sixteen rounds later. That work
 * overlaps with the wait for the previous round. */
static inline __attribute__((always_inline)) word take_from_schedule(word *schedule, int round)
{
    const word taken = schedule[round % 16];
    if (round < 48) {
        const word early = schedule[(round + 1) % 16];
        const word late = schedule[(round + 14) % 16];
        schedule[round % 16] += xor3(rotate(early, 7), rotate(early, 18), early >> 3) +
                                schedule[(round + 9) % 16] +
                                xor3(rotate(late, 17), rotate(late, 19), late >> 10);
    }
    return taken;
}

static inline __attribute__((always_inline)) void add_block(word *state, word *schedule)
{
    /* The pointer is hidden from the optimiser, which would otherwise broadcast all 64 constants
     * onto the stack before the first block. */
    const uint32_t *constants = sha256_constants;
    __asm__ volatile("" : "+r"(constants));
    word a = state[0];
    word b = state[1];
    word c = state[2];
    word d = state[3];
    word e = state[4];
    word f = state[5];
    word g = state[6];
    word h = state[7];
#pragma GCC unroll 64
    for (int round = 0; round < 64; round++) {
        const word first = h + (take_from_schedule(schedule, round) + constants[round]) +
                           choose(e, f, g) + xor3(rotate(e, 6), rotate(e, 11), rotate(e, 25));
        const word second = xor3(rotate(a, 2), rotate(a, 13), rotate(a, 22)) + majority(a, b, c);
        h = g;
        g = f;
        f = e;
        e = d + first;
        d = c;
        c = b;
        b = a;
        a = first + second;
    }
    state[0] += a;
    state[1] += b;
    state[2] += c;
    state[3] += d;
    state[4] += e;
    state[5] += f;
    state[6] += g;
    state[7] += h;
}

static void compress_lanes(sha256_state *states, const uint8_t *const *messages, size_t blocks)
{
    uint32_t by_word[8][LANES];
    word state[8];
    for (size_t lane = 0; lane < LANES; lane++) {
        for (size_t i = 0; i < 8; i++) {
            by_word[i][lane] = states[lane].words[i];
        }
    }
    memcpy(state, by_word, sizeof state);
    for (size_t block = 0; block < blocks; block++) {
        word schedule[16];
        load_block(schedule, messages, block * SHA256_BLOCK_BYTES);
        add_block(state, schedule);
    }
    memcpy(by_word, state, sizeof state);
    for (size_t lane = 0; lane < LANES; lane++) {
        for (size_t i = 0; i < 8; i++) {
            states[lane].words[i] = by_word[i][lane];
        }
    }
}
