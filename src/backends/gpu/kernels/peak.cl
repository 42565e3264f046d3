/* Independent chains of fused multiply-adds in registers. workloads/peak_gpu.c repeats them. */

enum { CHAINS = 8, STEPS_A_TURN = 64, DISTINCT_THREADS = 4 };

/* The inputs come from memory, so that no compiler can work the chains out: a factor, an addend,
 * and a start for each chain of each distinct thread. */
#define FMA_CHAINS(number)                                                                         \
    const number factor = inputs[0];                                                               \
    const number addend = inputs[1];                                                               \
    number chains[CHAINS];                                                                         \
    _Pragma("unroll") for (int i = 0; i < CHAINS; i++)                                             \
    {                                                                                              \
        chains[i] = inputs[2 + THREAD % DISTINCT_THREADS * CHAINS + i];                            \
    }                                                                                              \
    _Pragma("unroll 1") for (u32 turn = (u32)turns; turn > 0; turn--)                              \
    {                                                                                              \
        _Pragma("unroll") for (int i = 0; i < CHAINS * STEPS_A_TURN; i++)                          \
        {                                                                                          \
            chains[i % CHAINS] = fma(chains[i % CHAINS], factor, addend);                          \
        }                                                                                          \
    }                                                                                              \
    _Pragma("unroll") for (int i = 0; i < CHAINS; i++)                                             \
    {                                                                                              \
        ends[i * THREADS + THREAD] = chains[i];                                                    \
    }

KERNEL peak_fp32(GLOBAL const float *inputs, u64 turns, GLOBAL float *ends){FMA_CHAINS(float)}

#ifdef HAS_FP64
KERNEL peak_fp64(GLOBAL const double *inputs, u64 turns, GLOBAL double *ends)
{
    FMA_CHAINS(double)
}
#endif
