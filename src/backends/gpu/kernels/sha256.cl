/* SHA-256 (FIPS 180-4), a message a thread.
 *
 * Messages are interleaved in items of 16 bytes, so that adjacent threads load together: item j of
 * message i is at j * count + i. Each has room for whole blocks, and what lies past its end is
 * ignored. The host defines SHA256_CONSTANTS, from kernels/sha256.c. */

CONSTANT u32 round_constants[64] = {SHA256_CONSTANTS};

FUNCTION void compress(u32 *state, u32 *words)
{
    u32 v[8];
#pragma unroll
    for (int i = 0; i < 8; i++) {
        v[i] = state[i];
    }
#pragma unroll
    for (int i = 0; i < 64; i++) {
        if (i >= 16) {
            const u32 early = words[(i + 1) % 16];
            const u32 late = words[(i + 14) % 16];
            words[i % 16] += (rotate_right(early, 7) ^ rotate_right(early, 18) ^ early >> 3) +
                             (rotate_right(late, 17) ^ rotate_right(late, 19) ^ late >> 10) +
                             words[(i + 9) % 16];
        }
        const u32 first =
            v[7] + round_constants[i] + words[i % 16] +
            (rotate_right(v[4], 6) ^ rotate_right(v[4], 11) ^ rotate_right(v[4], 25)) +
            (v[6] ^ (v[4] & (v[5] ^ v[6])));
        const u32 second =
            (rotate_right(v[0], 2) ^ rotate_right(v[0], 13) ^ rotate_right(v[0], 22)) +
            ((v[0] & v[1]) | (v[2] & (v[0] | v[1])));
#pragma unroll
        for (int j = 7; j > 0; j--) {
            v[j] = v[j - 1];
        }
        v[4] += first;
        v[0] = first + second;
    }
#pragma unroll
    for (int i = 0; i < 8; i++) {
        state[i] += v[i];
    }
}

/* A word of the padded message, of whose bytes `left` are still the message's own. */
FUNCTION u32 padded(u32 word, int left)
{
    if (left >= 4) {
        return word;
    }
    return left < 0 ? 0 : (word & ~(0xffffffffU >> 8 * left)) | 0x80000000U >> 8 * left;
}

KERNEL sha256(GLOBAL const uint4 *RESTRICT messages, u64 count, u64 size_bytes,
              GLOBAL u32 *RESTRICT digests)
{
    if (THREAD >= count) {
        return;
    }
    u32 state[8] = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                    0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};
    const u64 blocks = (size_bytes + 8) / 64 + 1;
    for (u64 index = 0; index < blocks; index++) {
        u32 words[16];
#pragma unroll
        for (int i = 0; i < 4; i++) {
            const uint4 item = messages[(4 * index + i) * count + THREAD];
            words[4 * i] = swap_bytes(item.x);
            words[4 * i + 1] = swap_bytes(item.y);
            words[4 * i + 2] = swap_bytes(item.z);
            words[4 * i + 3] = swap_bytes(item.w);
        }
        if (64 * (index + 1) > size_bytes) {
#pragma unroll
            for (int i = 0; i < 16; i++) {
                words[i] = padded(words[i], (int)(size_bytes - 64 * index) - 4 * i);
            }
            if (index + 1 == blocks) {
                words[14] = (u32)(size_bytes >> 29);
                words[15] = (u32)(size_bytes << 3);
            }
        }
        compress(state, words);
    }
#pragma unroll
    for (int i = 0; i < 8; i++) {
        digests[8 * THREAD + i] = swap_bytes(state[i]);
    }
}

/* Copies every `step`-th message out of the interleaving, each in one piece, for the host. */
KERNEL gather(GLOBAL const uint4 *messages, u64 count, u64 items_each, u64 step, u64 gathered,
              GLOBAL uint4 *to)
{
    for (u64 i = THREAD; i < gathered * items_each; i += THREADS) {
        to[i] = messages[i % items_each * count + i / items_each * step];
    }
}
