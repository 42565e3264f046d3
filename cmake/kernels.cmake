# The CPU kernels and the little they need. They use no library, so they cross-build by themselves.
# Only the file for an instruction set is compiled for it, and it is called only where the CPU has it.
add_library(kernels STATIC
  src/util/alloc.c src/util/dtype.c src/util/error.c src/util/isa.c src/util/names.c
  src/util/random.c
  src/kernels/gemm.c src/kernels/peak.c src/kernels/peak_c.c src/kernels/sha256.c
  src/kernels/sha256_c.c src/kernels/stream_c.c src/kernels/memtest_c.c src/kernels/layers_c.c)
target_link_libraries(kernels PUBLIC m)

target_sources(kernels PRIVATE src/kernels/decoder.c src/kernels/decoder_attention.c
                               src/kernels/decoder_c.c src/kernels/decoder_matrix.c)

target_sources(kernels PRIVATE src/kernels/integrity.c src/kernels/integrity_c.c
                               src/kernels/integrity_hashes.c src/kernels/integrity_lanes.c
                               src/kernels/integrity_reference.c)

function(add_kernels flags)
  list(TRANSFORM ARGN PREPEND src/kernels/)
  target_sources(kernels PRIVATE ${ARGN})
  set_property(SOURCE ${ARGN} APPEND PROPERTY COMPILE_OPTIONS ${flags})
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_kernels("-mavx2;-mfma" peak_avx2.c stream_avx2.c sha256_avx2.c layers_avx2.c)
  add_kernels("-mavx2;-mfma;-mf16c" gemm_avx2.c)
  add_kernels("-mavx512f;-mavx512bw" gemm_avx512.c gemm_avx512_dot.c peak_avx512.c stream_avx512.c
              sha256_avx512.c layers_avx512.c)
  add_kernels("-mavx2;-mfma;-mf16c" decoder_avx2.c)
  add_kernels("-mavx512f;-mavx512bw" decoder_avx512.c decoder_amx.c)
  add_kernels("-mavx2;-mfma" integrity_avx2.c)
  add_kernels("-mavx512f;-mavx512bw" integrity_avx512.c integrity_amx.c)
  add_kernels("-msha;-maes;-msse4.2" integrity_sse.c)
  add_kernels("-mavx2" memtest_avx2.c)
  add_kernels("-mavx512f" memtest_avx512.c)
  add_kernels("" peak_amx.c)
  include(CheckCSourceCompiles)
  check_c_source_compiles([[int main(void) { __asm__("vfmadd231ph %zmm0, %zmm1, %zmm2"); }]]
                          ASSEMBLER_HAS_AVX512_FP16)
  if(ASSEMBLER_HAS_AVX512_FP16)
    add_kernels(-DASSEMBLER_HAS_AVX512_FP16 peak_avx512.c)
  else()
    message(NOTICE "This assembler lacks AVX512-FP16, so `peak` will not use it. binutils 2.38 has it.")
  endif()
  add_kernels("-msha;-msse4.1" sha256_sha_ni.c)
  add_kernels("-msha;-mavx" sha256_sha_ni_avx.c)
  if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
    # SHA-256's rounds are written in a good order, and GCC's reordering costs several percent.
    set_property(SOURCE src/kernels/sha256_avx512.c APPEND PROPERTY COMPILE_OPTIONS
                 -fno-tree-reassoc -fno-tree-ter -fno-schedule-insns2)
  endif()
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  add_kernels("" gemm_neon.c gemm_neon_bf16.c peak_neon.c stream_neon.c sha256_neon.c)
  add_kernels("" decoder_neon.c)
  add_kernels("" integrity_neon.c)
  add_kernels("" memtest_neon.c)
  add_kernels("-march=armv8-a+crypto" sha256_sha2.c)
else()
  message(FATAL_ERROR "truepeak runs on x86-64 and aarch64, not ${CMAKE_SYSTEM_PROCESSOR}")
endif()

# An unoptimised kernel would under-report the hardware, whatever the build type. The last flag
# keeps a copy loop from becoming a call to memcpy().
target_compile_options(kernels PRIVATE -O3
                       $<$<C_COMPILER_ID:GNU>:-fno-tree-loop-distribute-patterns>)

# A network's layers are checked within a tolerance, so their multiplies and adds may be fused.
file(GLOB layer_kernels src/kernels/layers_*.c src/kernels/decoder_*.c)
set_property(SOURCE ${layer_kernels} APPEND PROPERTY COMPILE_OPTIONS -ffp-contract=fast)

# Sanitizers would push the ceiling's values out of their registers, and every verdict rests on it.
# Those kernels touch fixed addresses only, which their test surrounds with guard bytes.
# The same holds for the vector kernels of `integrity`, whose loops are checked in plain C.
# The decoder's vector kernels share their loops with its plain C too, and would compile for minutes.
file(GLOB ceiling_kernels src/kernels/peak_*.c src/kernels/integrity_a*.c src/kernels/decoder_avx*.c
     src/kernels/decoder_neon.c)
set_property(SOURCE ${ceiling_kernels} APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=all)
