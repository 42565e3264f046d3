add_executable(test_kernels unit/test_kernels.c)
target_link_libraries(test_kernels PRIVATE kernels)
add_test(NAME kernels COMMAND test_kernels)
add_executable(test_gemm unit/test_gemm.c)
target_link_libraries(test_gemm PRIVATE kernels)
add_test(NAME gemm COMMAND test_gemm)
add_executable(test_layers unit/test_layers.c)
target_link_libraries(test_layers PRIVATE kernels)
target_compile_options(test_layers PRIVATE -Wno-psabi -O1)
add_test(NAME layers COMMAND test_layers)
add_subdirectory(codecs)
if(TRUEPEAK_KERNELS_ONLY)
  return()
endif()

require_modules(CMOCKA cmocka)
foreach(name base change child codec_check expectations gpu logs networks plan stats system timing workloads)
  add_executable(test_${name} unit/test_${name}.c)
  target_link_libraries(test_${name} PRIVATE core PkgConfig::CMOCKA)
  add_test(NAME ${name} COMMAND test_${name})
endforeach()

# PoCL keeps what it has compiled until the process ends.
set_tests_properties(networks PROPERTIES ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)
foreach(name gpu logs)
  target_compile_definitions(test_${name} PRIVATE SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
endforeach()

add_library(faulty_cblas MODULE faults/faulty_cblas.c)
target_link_libraries(faulty_cblas PRIVATE ${CMAKE_DL_LIBS})

add_library(fast_clock MODULE faults/fast_clock.c)
target_link_libraries(fast_clock PRIVATE ${CMAKE_DL_LIBS})

if(MPI_C_FOUND)
  add_library(faulty_mpi MODULE faults/faulty_mpi.c)
  target_include_directories(faulty_mpi SYSTEM PRIVATE ${MPI_C_INCLUDE_DIRS})
  target_link_libraries(faulty_mpi PRIVATE ${CMAKE_DL_LIBS})
  # mpirun loads it too.
  set_target_properties(faulty_mpi PROPERTIES COMPILE_OPTIONS "" LINK_OPTIONS "")
endif()

add_subdirectory(mocks)

find_program(PYTEST NAMES pytest-3 pytest REQUIRED)
# LeakSanitizer misreads the thread-local storage of a library opened at run time, and crashes.
set(suite_environment "TRUEPEAK_BUILD=${PROJECT_BINARY_DIR}" PYTHONDONTWRITEBYTECODE=1
                      ASAN_OPTIONS=intercept_tls_get_addr=0:quarantine_size_mb=8:malloc_context_size=8)
file(GLOB suites CONFIGURE_DEPENDS commands/test_*.py)
foreach(suite IN LISTS suites)
  get_filename_component(name "${suite}" NAME_WE)
  string(REPLACE test_ commands/ name "${name}")
  add_test(NAME ${name} COMMAND "${PYTEST}" -q "${suite}")
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 ENVIRONMENT "${suite_environment}")
  # Those that time the real CPU need it to themselves.
  if(NOT name MATCHES "advise|compress|frameworks|versus|import|formats|packages|study|library|cluster_work|fleet|gpu_faults|gpu_measuring|networks|gpu_script|nvidia|opencl")
    set_tests_properties(${name} PROPERTIES RUN_SERIAL ON)
  endif()
endforeach()
