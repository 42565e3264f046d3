/* Every warp repeats the same work, compares each digest with the host's reference, and files what
 * it found under its multiprocessor. kernels/integrity.h describes the operands and operations. */

/* As in workloads/integrity_gpu_tests.c. */
enum {
    TEST_MULTIPLY,
    TEST_DIVIDE,
    TEST_ROTATE,
    TEST_MULTIPLY_32,
    TEST_FP32,
    TEST_FP64,
    TEST_WARP_BF16,
    TEST_WARP_INT8,
    TEST_SHA_LOGIC,
    TEST_STORE,
    TEST_ATOMIC,
};

/* As in workloads/integrity_tallies.h. */
enum { TALLY_THREADS, TALLY_WRONG, TALLY_DIGESTS, TALLY_WORDS };
enum { TALLY_SLOTS = 1024, MOVED_SLOT = TALLY_SLOTS - 1 };

/* In words of 64 bits. */
enum { OPERAND_C = 64 * 8, OPERAND_B = 2 * OPERAND_C, OPERAND_DIGESTS = OPERAND_B + 16 * 8 };
enum { HELD_WORDS = 8 };

#if defined(__CUDACC__)

#define BLOCK_ARRAY __shared__
#define load_cell(cell) (*(cell))
#define mul_hi __umul64hi
#define atomic_xchg atomicExch
#define atomic_cmpxchg atomicCAS
#define as_double(word) __longlong_as_double((long long)(word))
#define as_ulong(number) ((u64)__double_as_longlong(number))

FUNCTION u32 multiprocessor(void)
{
    u32 number;
    asm volatile("mov.u32 %0, %%smid;" : "=r"(number));
    return number;
}

#if __CUDA_ARCH__ >= 750
#define HAS_WARP_INT8

/* Adds the product of two fragments to this lane's four sums. */
FUNCTION uint4 warp_product(int in_bf16, const u32 *a_fragment, const u32 *b_fragment, u32 lane,
                            uint4 sums)
{
    const uint4 a = ((const uint4 *)a_fragment)[lane];
    const uint2 b = ((const uint2 *)b_fragment)[lane];
#if __CUDA_ARCH__ >= 800
#define HAS_WARP_BF16
    if (in_bf16) {
        float4 c = {as_float(sums.x), as_float(sums.y), as_float(sums.z), as_float(sums.w)};
        asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3},"
                     "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                     : "+f"(c.x), "+f"(c.y), "+f"(c.z), "+f"(c.w)
                     : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
        const uint4 made = {as_uint(c.x), as_uint(c.y), as_uint(c.z), as_uint(c.w)};
        return made;
    }
    asm volatile("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0, %1, %2, %3},"
                 "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+r"(sums.x), "+r"(sums.y), "+r"(sums.z), "+r"(sums.w)
                 : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
#else
#define QUARTER_PRODUCT(first, second, row, column)                                                \
    asm volatile("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"  \
                 : "+r"(first), "+r"(second)                                                       \
                 : "r"(row), "r"(column))
    QUARTER_PRODUCT(sums.x, sums.y, a.x, b.x);
    QUARTER_PRODUCT(sums.z, sums.w, a.y, b.x);
    QUARTER_PRODUCT(sums.x, sums.y, a.z, b.y);
    QUARTER_PRODUCT(sums.z, sums.w, a.w, b.y);
#endif
    return sums;
}
#endif

#elif defined(__OPENCL_VERSION__)

#define BLOCK_ARRAY __local
#define load_cell(cell) (*(cell))

/* OpenCL does not say where a work-group runs, so the block's own number has to do. */
FUNCTION u32 multiprocessor(void)
{
    return (u32)(THREAD / BLOCK_THREADS);
}

#endif

FUNCTION u64 joined(u32 low, u32 high)
{
    return (u64)high << 32 | low;
}

FUNCTION u32 fused_bits(u32 a, u32 b, u32 c)
{
    return as_uint(fma(as_float(a), as_float(b), as_float(c)));
}

FUNCTION u64 sha_logic(u64 a, u64 b, u64 c)
{
    const u32 x = (u32)(a + b);
    const u32 y = (u32)((a >> 32) + (b >> 32));
    return joined((rotate_right(x, 2U) ^ rotate_right(x, 13U) ^ rotate_right(x, 22U)) +
                      (u32)((a & b) ^ (a & c) ^ (b & c)),
                  (rotate_right(y, 6U) ^ rotate_right(y, 11U) ^ rotate_right(y, 25U)) +
                      (u32)(((a & b) ^ (~a & c)) >> 32));
}

/* Through the GPU's memory, and then through the multiprocessor's own. */
BLOCK_FUNCTION u64 stored(volatile GLOBAL u64 *far_cell, volatile LOCAL u64 *near_cell, u64 word)
{
    *far_cell = word;
    *near_cell = *far_cell;
    return load_cell(near_cell);
}

FUNCTION u32 modified(GLOBAL u32 *cell, u32 a, u32 b, u32 c)
{
    atomic_xchg(cell, a);
    const u32 first = atomic_add(cell, b);
    const u32 second = atomic_cmpxchg(cell, a + b, c);
    return first + second + atomic_xchg(cell, 0U);
}

/* Adds to `digest` the `result` of each a and c with each b, in one word of the rows. */
#define ADD_RESULTS(unrolled, result)                                                              \
    _Pragma("unroll 1") for (u32 first = 0; first < 16; first += HELD_WORDS)                       \
    {                                                                                              \
        u64 held[HELD_WORDS];                                                                      \
        _Pragma("unroll") for (u32 j = 0; j < HELD_WORDS; j++)                                     \
        {                                                                                          \
            held[j] = in[OPERAND_B + 8 * (first + j) + word];                                      \
        }                                                                                          \
        _Pragma(unrolled) for (u32 i = 0; i < OPERAND_C; i += 8)                                   \
        {                                                                                          \
            const u64 a = in[i + word];                                                            \
            const u64 c = in[OPERAND_C + i + word];                                                \
            (void)c;                                                                               \
            _Pragma("unroll") for (u32 j = 0; j < HELD_WORDS; j++)                                 \
            {                                                                                      \
                const u64 b = held[j];                                                             \
                digest += (result);                                                                \
            }                                                                                      \
        }                                                                                          \
    }

BLOCK_FUNCTION u64 word_digest(GLOBAL const u64 *RESTRICT in, u32 test, u32 word, GLOBAL u64 *cells,
                               LOCAL u64 *near_cells)
{
    u64 digest = 0;
    if (test == TEST_MULTIPLY) {
        ADD_RESULTS("unroll 1", mul_hi(a, b) ^ a * b)
    } else if (test == TEST_DIVIDE) {
        ADD_RESULTS("unroll 1", a / b + a % b)
    } else if (test == TEST_ROTATE) {
        ADD_RESULTS("unroll 1", ((a + b) << (c & 63) | (a + b) >> (-c & 63)) ^ c)
    } else if (test == TEST_MULTIPLY_32) {
        ADD_RESULTS("unroll 2", joined((u32)a * (u32)b, (u32)(a >> 32) * (u32)(b >> 32)) ^ c)
    } else if (test == TEST_FP32) {
        ADD_RESULTS("unroll 2", joined(fused_bits((u32)a, (u32)b, (u32)c),
                                       fused_bits((u32)(a >> 32), (u32)(b >> 32), (u32)(c >> 32))))
#ifdef HAS_FP64
    } else if (test == TEST_FP64) {
        ADD_RESULTS("unroll 2", as_ulong(fma(as_double(a), as_double(b), as_double(c))))
#endif
    } else if (test == TEST_SHA_LOGIC) {
        ADD_RESULTS("unroll 1", sha_logic(a, b, c))
    } else if (test == TEST_STORE) {
        ADD_RESULTS("unroll 1",
                    stored(&cells[THREAD], &near_cells[j * BLOCK_THREADS + THREAD % BLOCK_THREADS],
                           (a + b) ^ c))
    } else if (test == TEST_ATOMIC) {
        ADD_RESULTS("unroll 1", modified((GLOBAL u32 *)cells + THREAD, (u32)a, (u32)b, (u32)c))
    }
    return digest;
}

#ifdef HAS_WARP_INT8
FUNCTION u64 warp_digest(GLOBAL const u64 *RESTRICT in, int in_bf16, u32 lane, u32 repeat)
{
    GLOBAL const u32 *halves = (GLOBAL const u32 *)in;
    u64 digest = 0;
    _Pragma("unroll") for (u32 i = 0; i < 8; i++)
    {
        const u32 start = (i + repeat) % 8 * 128;
        const uint4 c = ((GLOBAL const uint4 *)(halves + 2 * OPERAND_C + start))[lane];
        _Pragma("unroll") for (u32 j = 0; j < 4; j++)
        {
            const uint4 sums =
                warp_product(in_bf16, halves + start, halves + 2 * OPERAND_B + 64 * j, lane, c);
            digest += joined(sums.x, sums.y) + joined(sums.z, sums.w);
        }
    }
    return digest;
}
#endif

/* Each repeat takes the operands in another order, so that no compiler can do the work only once.
 */
KERNEL check_integrity(GLOBAL const u64 *RESTRICT in, u64 test, u64 repeats, GLOBAL u64 *cells,
                       GLOBAL u32 *tallies)
{
    BLOCK_ARRAY u64 near_cells[HELD_WORDS * BLOCK_THREADS];
    const u32 began_on = multiprocessor();
    const u32 lane = (u32)(THREAD % 32);
    u32 wrong = 0;
    u32 digests = 0;
    _Pragma("unroll 1") for (u32 repeat = 0; repeat < (u32)repeats; repeat++)
    {
        u32 place = lane;
        u64 digest = 0;
        if (test != TEST_WARP_BF16 && test != TEST_WARP_INT8) {
            place = (lane + repeat) % 8;
            digest = word_digest(in, (u32)test, place, cells, near_cells);
#ifdef HAS_WARP_BF16
        } else if (test == TEST_WARP_BF16) {
            digest = warp_digest(in, 1, lane, repeat);
#endif
#ifdef HAS_WARP_INT8
        } else if (test == TEST_WARP_INT8) {
            digest = warp_digest(in, 0, lane, repeat);
#endif
        } else {
            return;
        }
        wrong += digest != in[OPERAND_DIGESTS + place];
        digests += (u32)digest + 3 * (u32)(digest >> 32);
    }
    /* A block that was preempted may have gone on elsewhere. */
    const u32 slot = multiprocessor() == began_on && began_on < MOVED_SLOT ? began_on : MOVED_SLOT;
    GLOBAL u32 *tally = tallies + slot * TALLY_WORDS;
    atomic_add(&tally[TALLY_THREADS], 1U);
    atomic_add(&tally[TALLY_DIGESTS], digests);
    if (wrong > 0) {
        atomic_add(&tally[TALLY_WRONG], wrong);
    }
}
