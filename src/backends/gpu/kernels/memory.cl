/* Filling, moving and checking memory, in items of 16 bytes. Each thread takes every THREADS-th
 * item, so that adjacent threads make one wide access together. */

/* As gpu_content in backends/gpu/patterns.h. */
enum { CONTENT_BITS, CONTENT_FLOATS, CONTENT_TRIAD, CONTENT_POISON };

/* Cheap enough to keep up with memory, and different for every item under 64 GiB. */
FUNCTION uint4 scrambled(u64 item, u64 seed)
{
    u32 bits = ((u32)item + (u32)seed) * 0x9e3779b1U + (u32)(item >> 32);
    bits ^= (bits >> 15) ^ (u32)(seed >> 32);
    uint4 words;
    words.x = bits * 0x85ebca6bU;
    words.y = bits * 0xc2b2ae35U + 1;
    words.z = bits * 0x27d4eb2fU + 2;
    words.w = bits * 0x165667b1U + 3;
    return words;
}

/* In [1, 2), with 20 bits after the point, so that a triad is exact whether or not it is fused. */
FUNCTION uint4 short_floats(uint4 words)
{
    words.x = 0x3f800000U | words.x >> 12 << 3;
    words.y = 0x3f800000U | words.y >> 12 << 3;
    words.z = 0x3f800000U | words.z >> 12 << 3;
    words.w = 0x3f800000U | words.w >> 12 << 3;
    return words;
}

FUNCTION uint4 triad_of(uint4 b, uint4 c)
{
    b.x = as_uint(as_float(b.x) + 3.0f * as_float(c.x));
    b.y = as_uint(as_float(b.y) + 3.0f * as_float(c.y));
    b.z = as_uint(as_float(b.z) + 3.0f * as_float(c.z));
    b.w = as_uint(as_float(b.w) + 3.0f * as_float(c.w));
    return b;
}

FUNCTION uint4 content_of(u64 content, u64 item, u64 seed)
{
    uint4 words = scrambled(item, seed);
    if (content == CONTENT_FLOATS) {
        words = short_floats(words);
    } else if (content == CONTENT_TRIAD) {
        words = triad_of(short_floats(words), short_floats(scrambled(item, ~seed)));
    } else if (content == CONTENT_POISON) {
        words.x = words.y = words.z = words.w = 0xffffffffU;
    }
    return words;
}

/* Odd weights: any one changed word changes the sum. */
FUNCTION u32 fold(uint4 words)
{
    return words.x + 3 * words.y + 5 * words.z + 7 * words.w;
}

KERNEL fill(GLOBAL uint4 *to, u64 items, u64 content, u64 seed)
{
    for (u64 i = THREAD; i < items; i += THREADS) {
        to[i] = content_of(content, i, seed);
    }
}

/* report: the wrong items, the first of them, and a mark that the check ran. */
KERNEL compare(GLOBAL const uint4 *data, u64 items, u64 content, u64 seed, GLOBAL u32 *report)
{
    u32 wrong = 0;
    u64 first = 0;
    for (u64 i = THREAD; i < items; i += THREADS) {
        const uint4 found = data[i];
        const uint4 wanted = content_of(content, i, seed);
        if (found.x != wanted.x || found.y != wanted.y || found.z != wanted.z ||
            found.w != wanted.w) {
            first = wrong++ ? first : i;
        }
    }
    if (wrong) {
        atomic_add(&report[0], wrong);
        atomic_min(&report[1], (u32)first);
    }
    if (THREAD == 0) {
        report[2] = 1;
    }
}

KERNEL stream_write(GLOBAL uint4 *to, u64 items, u64 seed)
{
    for (u64 i = THREAD; i < items; i += THREADS) {
        to[i] = scrambled(i, seed);
    }
}

/* This and the next two ask for several items before they use one: a GPU needs many loads in
 * flight to reach its bandwidth. */
KERNEL stream_read(GLOBAL const uint4 *RESTRICT from, u64 items, GLOBAL u32 *RESTRICT sums)
{
    const u64 step = THREADS;
    u64 i = THREAD;
    u32 sum = 0;
    for (; i + 3 * step < items; i += 4 * step) {
        const uint4 first = from[i];
        const uint4 second = from[i + step];
        const uint4 third = from[i + 2 * step];
        const uint4 fourth = from[i + 3 * step];
        sum += fold(first) + fold(second) + fold(third) + fold(fourth);
    }
    for (; i < items; i += step) {
        sum += fold(from[i]);
    }
    sums[THREAD] = sum;
}

KERNEL stream_copy(GLOBAL uint4 *RESTRICT to, GLOBAL const uint4 *RESTRICT from, u64 items)
{
    const u64 step = THREADS;
    u64 i = THREAD;
    for (; i + 3 * step < items; i += 4 * step) {
        const uint4 first = from[i];
        const uint4 second = from[i + step];
        const uint4 third = from[i + 2 * step];
        const uint4 fourth = from[i + 3 * step];
        to[i] = first;
        to[i + step] = second;
        to[i + 2 * step] = third;
        to[i + 3 * step] = fourth;
    }
    for (; i < items; i += step) {
        to[i] = from[i];
    }
}

KERNEL stream_triad(GLOBAL uint4 *RESTRICT a, GLOBAL const uint4 *RESTRICT b,
                    GLOBAL const uint4 *RESTRICT c, u64 items)
{
    const u64 step = THREADS;
    u64 i = THREAD;
    for (; i + step < items; i += 2 * step) {
        const uint4 first = triad_of(b[i], c[i]);
        const uint4 second = triad_of(b[i + step], c[i + step]);
        a[i] = first;
        a[i + step] = second;
    }
    if (i < items) {
        a[i] = triad_of(b[i], c[i]);
    }
}

/* The sums that stream_read must find in CONTENT_BITS, made without touching memory. */
KERNEL expected_sums(u64 items, u64 seed, GLOBAL u32 *sums)
{
    u32 sum = 0;
    for (u64 i = THREAD; i < items; i += THREADS) {
        sum += fold(scrambled(i, seed));
    }
    sums[THREAD] = sum;
}

/* As in backends/gpu/hasher.c. */
enum { HASH_WORDS = 64 };

/* One-to-one in each argument, so that any one changed word changes all later hashes. */
FUNCTION u32 stir(u32 hash, u32 word)
{
    hash = (hash ^ word) * 0x9e3779b1U;
    return hash ^ (hash >> 15);
}

/* Adds a hash of the data to `words`, and poisons the data. */
KERNEL consume(GLOBAL uint4 *data, u64 items, GLOBAL u32 *words)
{
    u32 hash = (u32)THREAD;
    for (u64 i = THREAD; i < items; i += THREADS) {
        const uint4 found = data[i];
        data[i] = content_of(CONTENT_POISON, i, 0);
        hash = stir(stir(stir(stir(hash, found.x), found.y), found.z), found.w);
    }
    atomic_add(&words[THREAD % HASH_WORDS], hash);
}

/* Makes one hash of the words, and clears them. */
KERNEL finish_hash(GLOBAL u32 *words, GLOBAL u64 *hashes, u64 place)
{
    if (THREAD == 0) {
        u64 hash = 1;
        for (u64 i = 0; i < HASH_WORDS; i++) {
            hash = (hash + words[i]) * 0x9e3779b97f4a7c15UL;
            words[i] = 0;
        }
        hashes[place] = hash;
    }
}

/* The least that a kernel can do and still show that it ran. */
KERNEL count_launch(GLOBAL u32 *count)
{
    if (THREAD == 0) {
        *count += 1;
    }
}
