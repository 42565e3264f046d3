# Stand-ins for NVIDIA's libraries, under their real names in a folder of their own. Never installed.
function(add_stand_in name version)
  add_library(stand_in_${name} SHARED ${ARGN})
  set_target_properties(stand_in_${name} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version}
                        LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/lib")
  target_link_libraries(stand_in_${name} PRIVATE m ${CMAKE_DL_LIBS})
  # They are not under test, and sanitizers would treble the time of the suites that use them.
  target_compile_options(stand_in_${name} PRIVATE -fno-sanitize=all)
endfunction()

add_stand_in(cuda 1 driver.c kernels.c memory.c numbers.c queue.c server.c)
add_stand_in(nvidia-ml 1 nvml.c server.c)
add_stand_in(nvrtc 13 nvrtc.c server.c)
add_stand_in(cublasLt 13 cublaslt.c)
target_link_libraries(stand_in_cublasLt PRIVATE stand_in_cuda)
add_stand_in(nccl 2 nccl.c "${PROJECT_SOURCE_DIR}/src/util/dtype.c")
target_link_libraries(stand_in_nccl PRIVATE stand_in_cuda)
add_stand_in(cudnn 9 cudnn.c)
target_link_libraries(stand_in_cudnn PRIVATE stand_in_cuda)
foreach(part graph ops cnn heuristic engines_precompiled engines_runtime_compiled)
  add_custom_command(TARGET stand_in_cudnn POST_BUILD COMMAND "${CMAKE_COMMAND}" -E create_symlink
                     libcudnn.so.9 "${CMAKE_CURRENT_BINARY_DIR}/lib/libcudnn_${part}.so.9")
endforeach()

# The program puts these before the kernels at run time.
file(READ "${PROJECT_SOURCE_DIR}/src/kernels/sha256.c" source)
string(REGEX MATCH "sha256_constants\\[64\\] = {([^}]*)}" source "${source}")
string(REPLACE "\n" "" constants "${CMAKE_MATCH_1}")
file(CONFIGURE OUTPUT sha256_constants.h CONTENT "#define SHA256_CONSTANTS ${constants}\n")
target_include_directories(stand_in_cuda PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
set_source_files_properties(kernels.c PROPERTIES COMPILE_OPTIONS
                            "-fno-strict-aliasing;-Wno-unknown-pragmas;-Wno-conversion;-Wno-sign-conversion")
