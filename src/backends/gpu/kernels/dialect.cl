/* Macros that make the kernels valid CUDA C++ and OpenCL C. This file precedes each of the others.
 *
 * Every argument of a kernel is a buffer or a u64, and the threads are in one dimension. No kernel
 * has a barrier, so any size of block will do. */

#if defined(__CUDACC__)

typedef unsigned long long u64;
#define KERNEL extern "C" __global__ void
#define FUNCTION static __device__ __forceinline__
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

#elif defined(__OPENCL_VERSION__)

typedef ulong u64;
#define KERNEL __kernel void
#define FUNCTION static inline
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

#endif

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
