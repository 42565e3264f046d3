/* Macros that make the kernels valid CUDA C++ and OpenCL C. This file precedes each of the others.
 *
 * Every argument of a kernel is a buffer or a u64, and the threads are in one dimension. A kernel
 * that uses BLOCK, LANE or BARRIER() needs blocks of BLOCK_THREADS. For the others any size will
 * do. SHARED declares a block's floats, and LOCAL a pointer to them, which only a BLOCK_FUNCTION
 * takes. */

/* As GPU_BLOCK_THREADS in gpu.h. */
#define BLOCK_THREADS 256

#if defined(__CUDACC__)

typedef unsigned long long u64;
#define KERNEL extern "C" __global__ void
#define FUNCTION static __device__ __forceinline__
#define BLOCK_FUNCTION FUNCTION
#define GLOBAL
#define CONSTANT __constant__
#define RESTRICT __restrict__
#define THREAD ((u64)blockIdx.x * blockDim.x + threadIdx.x)
#define THREADS ((u64)gridDim.x * blockDim.x)
#define HAS_FP64
#define atomic_add atomicAdd
#define atomic_min atomicMin
#define as_float __uint_as_float
#define as_uint __float_as_uint
#define rotate_right(word, bits) __funnelshift_r(word, word, bits)
#define swap_bytes(word) __byte_perm(word, 0, 0x0123)
#define with_last_byte(word, from, byte) __byte_perm(from, word, 0x7650 + (byte))
#define BLOCK_KERNEL KERNEL __launch_bounds__(BLOCK_THREADS)
#define BLOCK ((u64)blockIdx.x)
#define LANE threadIdx.x
#define BARRIER() __syncthreads()
#define SHARED(name, count) __shared__ __align__(16) float name[count]
#define LOCAL
#define UNROLLED(index, count) _Pragma("unroll") for (int index = 0; index < (count); index++)

FUNCTION float from_half(unsigned short bits)
{
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

FUNCTION unsigned short to_half(float value)
{
    unsigned short bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}

#elif defined(__OPENCL_VERSION__)

typedef ulong u64;
#define KERNEL __kernel void
#define FUNCTION static inline
/* PoCL gives a function that is not inlined its own copy of a block's shared arrays. */
#define BLOCK_FUNCTION FUNCTION __attribute__((always_inline))
#define GLOBAL __global
#define CONSTANT __constant
#define RESTRICT restrict
#define THREAD ((u64)get_global_id(0))
#define THREADS ((u64)get_global_size(0))
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define HAS_FP64
#endif
#define rotate_right(word, bits) rotate(word, 32U - (bits))
#define swap_bytes(word) (rotate((word)&0x00ff00ffU, 24U) | rotate((word)&0xff00ff00U, 8U))
#define with_last_byte(word, from, byte) ((word) | ((from) >> 8 * (byte)&0xff))
#define BLOCK_KERNEL __kernel __attribute__((reqd_work_group_size(BLOCK_THREADS, 1, 1))) void
#define BLOCK ((u64)get_group_id(0))
#define LANE ((uint)get_local_id(0))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define SHARED(name, count) __local float name[count] __attribute__((aligned(16)))
#define LOCAL __local
#define UNROLLED(index, count) for (int index = 0; index < (count); index++)

FUNCTION float from_half(ushort bits)
{
    return vload_half(0, (const half *)&bits);
}

FUNCTION ushort to_half(float value)
{
    ushort bits;
    vstore_half_rte(value, 0, (half *)&bits);
    return bits;
}

#endif

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
