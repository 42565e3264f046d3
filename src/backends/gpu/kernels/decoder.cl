/* The small layers of a decoder, and the copies that place its weights. Arithmetic is in fp32.
 *
 * A start is an index of elements, since OpenCL has no address within a buffer. A kernel that works
 * on rows has one block for each. */

/* Copies `count` 16-bit words. */
KERNEL copy_words(GLOBAL u16 *to, u64 to_start, GLOBAL const u16 *from, u64 from_start, u64 count)
{
    for (u64 i = THREAD; i < count; i += THREADS) {
        to[to_start + i] = from[from_start + i];
    }
}

/* Sets every bit of `length` words in each of several runs, which are `stride` apart. */
KERNEL poison_runs(GLOBAL u16 *to, u64 start, u64 stride, u64 length, u64 count)
{
    for (u64 i = THREAD; i < count; i += THREADS) {
        to[start + i / length * stride + i % length] = 0xffff;
    }
}

/* Each row is `length` words of the pool. `starts` says where, in units of `unit` words. */
KERNEL gather_rows(GLOBAL u16 *RESTRICT to, u64 first_row, u64 length,
                   GLOBAL const u16 *RESTRICT pool, GLOBAL const u32 *starts, u64 unit)
{
    for (u64 i = LANE; i < length; i += BLOCK_THREADS) {
        to[(first_row + BLOCK) * length + i] = pool[starts[BLOCK] * unit + i];
    }
}

/* Takes `count` items into each thread's hash. The factor is odd, so any changed word changes it.
 */
KERNEL hash_items(GLOBAL u32 *hashes, GLOBAL const uint4 *items, u64 count)
{
    const u32 factor = 0x9e3779b1U;
    u32 hash = hashes[THREAD];
    for (u64 i = THREAD; i < count; i += THREADS) {
        const uint4 item = items[i];
        hash = ((((hash + item.x) * factor + item.y) * factor + item.z) * factor + item.w) * factor;
        hash ^= hash >> 15;
    }
    hashes[THREAD] = hash;
}

/* Rows of `width`, which are `stride` apart, as dense rows of fp32 from element `start` on. */
KERNEL read_rows(GLOBAL float *to, GLOBAL const u8 *from, u64 type, u64 start, u64 stride,
                 u64 width, u64 count)
{
    for (u64 i = THREAD; i < count; i += THREADS) {
        to[i] = get(from, type, (start + i) / width * stride + (start + i) % width);
    }
}

/* `ids` has `positions` tokens for each sequence, of which the step has `tokens` from `start`. */
KERNEL embed_tokens(GLOBAL u8 *to, u64 width, GLOBAL const u8 *table, GLOBAL const u16 *scales,
                    u64 type, GLOBAL const u32 *ids, u64 start, u64 positions, u64 tokens)
{
    const u64 id = ids[start + BLOCK / tokens * positions + BLOCK % tokens];
    for (u64 i = 8 * LANE; i < width; i += 8 * BLOCK_THREADS) {
        float x[8];
        get_weights(table, scales, type, id * width + i, x);
        put_eight(to, FP32, BLOCK * width + i, x);
    }
}

/* int8 weights as fp16, for a library's product. */
KERNEL widen_weights(GLOBAL u8 *RESTRICT to, GLOBAL const u8 *RESTRICT weights,
                     GLOBAL const u16 *RESTRICT scales, u64 count)
{
    for (u64 i = 8 * THREAD; i < count; i += 8 * THREADS) {
        float x[8];
        get_weights(weights, scales, INT8, i, x);
        put_eight(to, FP16, i, x);
    }
}

/* `from` is fp32, and its rows are `stride` apart. */
BLOCK_KERNEL rms_norm(GLOBAL u8 *RESTRICT to, u64 type, GLOBAL const u8 *RESTRICT from, u64 width,
                      u64 first, u64 stride, GLOBAL const u8 *RESTRICT gains, u64 epsilon_bits)
{
    SHARED(of_threads, BLOCK_THREADS);
    SHARED(of_sixteens, 16);
    const u64 start = first + BLOCK * stride;
    float x[8];
    float squares = 0;
    for (u64 i = 8 * LANE; i < width; i += 8 * BLOCK_THREADS) {
        get_eight(from, FP32, start + i, x);
        UNROLLED (j, 8) {
            squares += x[j] * x[j];
        }
    }
    of_threads[LANE] = squares;
    BARRIER();
    if (LANE < 16) {
        of_sixteens[LANE] = sum_shared(of_threads + LANE, BLOCK_THREADS / 16, 16);
    }
    BARRIER();
    const float mean = sum_shared(of_sixteens, 16, 1) / (float)width;
    const float factor = 1 / sqrt(mean + as_float((u32)epsilon_bits));
    for (u64 i = 8 * LANE; i < width; i += 8 * BLOCK_THREADS) {
        float gain[8];
        get_eight(from, FP32, start + i, x);
        get_eight(gains, FP32, i, gain);
        UNROLLED (j, 8) {
            x[j] = x[j] * factor * gain[j];
        }
        put_eight(to, type, BLOCK * width + i, x);
    }
}

/* `sines` is how far they lie after the cosines. */
FUNCTION void rotate_pairs(float *first, float *second, GLOBAL const u8 *rotations, u64 index,
                           u64 sines)
{
    float cosine[8];
    float sine[8];
    get_eight(rotations, FP32, index, cosine);
    get_eight(rotations, FP32, index + sines, sine);
    UNROLLED (j, 8) {
        const float a = first[j];
        first[j] = a * cosine[j] - second[j] * sine[j];
        second[j] = second[j] * cosine[j] + a * sine[j];
    }
}

/* A row of `from` has a token's queries, keys and values. Rotates the first two, and stores the
 * last two in the cache, which has a row for each of `positions` tokens of each sequence. The step
 * has `tokens` of each, from row `start`. */
KERNEL rotate_and_store(GLOBAL u8 *RESTRICT queries, GLOBAL u8 *RESTRICT keys,
                        GLOBAL u8 *RESTRICT values, GLOBAL const u8 *RESTRICT from, u64 type,
                        GLOBAL const u8 *RESTRICT rotations, u64 heads, u64 kv_heads, u64 head_size,
                        u64 start, u64 positions, u64 tokens)
{
    const u32 pairs = (u32)head_size / 2;
    const u32 query_width = (u32)(heads * head_size);
    const u32 cache_width = (u32)(kv_heads * head_size);
    const u32 width = query_width + 2 * cache_width;
    const u64 row = start + BLOCK / tokens * positions + BLOCK % tokens;
    const u64 position = row % positions;
    for (u32 i = 8 * LANE; i < width / 2; i += 8 * BLOCK_THREADS) {
        const u32 column = 2 * i - i % pairs;
        const bool is_query = column < query_width;
        const bool is_value = column >= query_width + cache_width;
        float first[8];
        float second[8];
        get_eight(from, type, BLOCK * width + column, first);
        get_eight(from, type, BLOCK * width + column + pairs, second);
        if (!is_value) {
            rotate_pairs(first, second, rotations, position * pairs + i % pairs, positions * pairs);
        }
        GLOBAL u8 *cache = is_value ? values : keys;
        const u64 at = is_query ? BLOCK * query_width + column
                                : row * cache_width + (column - query_width) % cache_width;
        put_eight(is_query ? queries : cache, type, at, first);
        put_eight(is_query ? queries : cache, type, at + pairs, second);
    }
}

/* A row of `from` has `width` gates, and then as many values. The rows of `to` are `stride` apart.
 */
KERNEL swiglu(GLOBAL u8 *RESTRICT to, u64 start, u64 stride, GLOBAL const u8 *RESTRICT from,
              u64 type, u64 width, u64 count)
{
    for (u64 i = 8 * THREAD; i < count; i += 8 * THREADS) {
        const u64 row = i / width;
        const u64 at = i + row * width;
        float gate[8];
        float up[8];
        get_eight(from, type, at, gate);
        get_eight(from, type, at + width, up);
        UNROLLED (j, 8) {
            up[j] *= gate[j] / (1 + exp(-gate[j]));
        }
        put_eight(to, type, start + row * stride + (i - row * width), up);
    }
}
