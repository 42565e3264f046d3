/* The sweeps of a memory test, in items of two 64-bit words. kernels/memtest.h describes them. */

enum { MEMTEST_CONSTANT, MEMTEST_ADDRESS, MEMTEST_WALKING, MEMTEST_RANDOM };

/* A sweep's `manner` has the kind that it expects in bits 0 and 1, the kind that it writes in bits
 * 2 and 3, and these. */
enum { MEMTEST_ONLY_WRITES = 16, MEMTEST_DESCENDING = 32 };

/* The 32-bit words of a report, as in workloads/memtest_gpu.c. Each thread then has four of its
 * own, for the first wrong item that it read. */
enum { MEMTEST_WRONG, MEMTEST_FIRST, MEMTEST_LAUNCHES, MEMTEST_ITEMS = 4 };

FUNCTION u64 memtest_value(u32 kind, u64 counter, u64 flip)
{
    if (kind == MEMTEST_CONSTANT) {
        return flip;
    }
    if (kind == MEMTEST_ADDRESS) {
        return flip ^ counter;
    }
    if (kind == MEMTEST_WALKING) {
        return flip ^ (u64)1 << (counter & 63);
    }
    return flip ^ (u64)(u32)counter * (u32)(counter >> 32) ^ counter >> 17 ^ counter << 46;
}

FUNCTION uint4 memtest_item(u32 kind, u64 counter, u64 step, u64 flip)
{
    const u64 low = memtest_value(kind, counter, flip);
    const u64 high = memtest_value(kind, counter + step, flip);
    uint4 item;
    item.x = (u32)low;
    item.y = (u32)(low >> 32);
    item.z = (u32)high;
    item.w = (u32)(high >> 32);
    return item;
}

/* A wrong item is left as it is, for the host to examine. */
KERNEL memtest_visit(GLOBAL uint4 *RESTRICT data, u64 items, u64 manner, u64 step, u64 old_first,
                     u64 old_flip, u64 new_first, u64 new_flip, GLOBAL u32 *RESTRICT report)
{
    u32 wrong = 0;
    for (u64 turn = THREAD; turn < items; turn += THREADS) {
        const u64 i = manner & MEMTEST_DESCENDING ? items - 1 - turn : turn;
        const u64 distance = 2 * step * i;
        if (!(manner & MEMTEST_ONLY_WRITES)) {
            const uint4 found = data[i];
            const uint4 wanted =
                memtest_item((u32)manner & 3, old_first + distance, step, old_flip);
            const u32 low = (found.x ^ wanted.x) | (found.y ^ wanted.y);
            const u32 high = (found.z ^ wanted.z) | (found.w ^ wanted.w);
            if (low | high) {
                if (wrong == 0) {
                    GLOBAL u32 *own = report + MEMTEST_ITEMS + 4 * THREAD;
                    own[0] = found.x;
                    own[1] = found.y;
                    own[2] = found.z;
                    own[3] = found.w;
                    atomic_min(&report[MEMTEST_FIRST], (u32)turn);
                }
                wrong += (low ? 1U : 0U) + (high ? 1U : 0U);
                continue;
            }
        }
        data[i] = memtest_item((u32)manner >> 2 & 3, new_first + distance, step, new_flip);
    }
    if (wrong) {
        atomic_add(&report[MEMTEST_WRONG], wrong);
    }
    if (THREAD == 0) {
        report[MEMTEST_LAUNCHES] += 1;
    }
}

KERNEL memtest_read(GLOBAL const u64 *data, u64 word, GLOBAL u64 *value)
{
    if (THREAD == 0) {
        *value = data[word];
    }
}

KERNEL memtest_write(GLOBAL u64 *data, u64 word, u64 value)
{
    if (THREAD == 0) {
        data[word] = value;
    }
}
