# Mocks of NVIDIA's libraries, under their real names in a folder of their own. Never installed.
function(add_mock name version)
  add_library(mock_${name} SHARED ${ARGN})
  set_target_properties(mock_${name} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version}
                        LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/lib")
  target_link_libraries(mock_${name} PRIVATE m ${CMAKE_DL_LIBS})
  # They are not under test, and sanitizers would treble the time of the suites that use them.
  target_compile_options(mock_${name} PRIVATE -fno-sanitize=all)
endfunction()

add_mock(cuda 1 driver.c kernels.c memory.c numbers.c queue.c server.c thread_block.c)
add_mock(nvidia-ml 1 nvml.c nvml_health.c server.c)
add_mock(nvrtc 13 nvrtc.c server.c)
add_mock(cublasLt 13 cublaslt.c)
target_link_libraries(mock_cublasLt PRIVATE mock_cuda)
add_mock(nccl 2 nccl.c "${PROJECT_SOURCE_DIR}/src/util/dtype.c")
target_link_libraries(mock_nccl PRIVATE mock_cuda)
add_mock(cudnn 9 cudnn.c cudnn_graph.c)
target_link_libraries(mock_cudnn PRIVATE mock_cuda)
foreach(part graph ops cnn heuristic engines_precompiled engines_runtime_compiled)
  add_custom_command(TARGET mock_cudnn POST_BUILD COMMAND "${CMAKE_COMMAND}" -E create_symlink
                     libcudnn.so.9 "${CMAKE_CURRENT_BINARY_DIR}/lib/libcudnn_${part}.so.9")
endforeach()

add_library(loading_driver SHARED loading_driver.c)
set_target_properties(loading_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/loading")

# It is preloaded, since it also keeps the clock. A sanitizer reads that before it is ready.
add_library(mock_verbs SHARED verbs.c)
set_target_properties(mock_verbs PROPERTIES COMPILE_OPTIONS "" LINK_OPTIONS "" NO_SONAME ON
                      LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
target_link_options(mock_verbs PRIVATE -Wl,-soname,libibverbs.so.1)

# The program puts these before the kernels at run time.
file(READ "${PROJECT_SOURCE_DIR}/src/kernels/sha256.c" source)
string(REGEX MATCH "sha256_constants\\[64\\] = {([^}]*)}" source "${source}")
string(REPLACE "\n" "" constants "${CMAKE_MATCH_1}")
file(CONFIGURE OUTPUT sha256_constants.h CONTENT "#define SHA256_CONSTANTS ${constants}\n")
target_include_directories(mock_cuda PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
set_source_files_properties(kernels.c PROPERTIES COMPILE_OPTIONS
                            "-fno-strict-aliasing;-Wno-unknown-pragmas;-Wno-conversion;-Wno-sign-conversion")
