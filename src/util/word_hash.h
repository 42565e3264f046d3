/* A hash that keeps up with the memory, for telling whether data has changed. */
#pragma once

#include <stdint.h>
#include <string.h>

/* It is one-to-one in each argument. */
static inline uint64_t mix_word(uint64_t hash, uint64_t word)
{
    return ((hash << 29 | hash >> 35) ^ word) * 0x9e3779b97f4a7c15U;
}

/* Any change of one 32-bit word changes the result. `bytes` is a multiple of 4. */
static inline uint64_t hash_words(uint64_t hash, const void *words, size_t bytes)
{
    enum { CHAINS = 8 };
    const unsigned char *at = words;
    uint64_t chains[CHAINS] = {0};
    for (; bytes >= sizeof chains; bytes -= sizeof chains) {
#pragma GCC unroll 8
        for (size_t i = 0; i < CHAINS; i++, at += sizeof(uint64_t)) {
            uint64_t word = 0;
            memcpy(&word, at, sizeof word);
            chains[i] = mix_word(chains[i], word);
        }
    }
    for (size_t i = 0; i < CHAINS; i++) {
        hash = mix_word(hash, chains[i]);
    }
    for (size_t done = 0; done < bytes; done += sizeof(uint32_t)) {
        uint32_t word = 0;
        memcpy(&word, at + done, sizeof word);
        hash = mix_word(hash, word);
    }
    return hash;
}
