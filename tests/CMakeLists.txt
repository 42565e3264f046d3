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
set_tests_properties(kernels gemm layers PROPERTIES LABELS quick)
add_executable(test_decoder_kernels unit/test_decoder_kernels.c)
target_link_libraries(test_decoder_kernels PRIVATE kernels)
add_test(NAME decoder_kernels COMMAND test_decoder_kernels)
add_executable(test_integrity_kernels unit/test_integrity_kernels.c)
target_link_libraries(test_integrity_kernels PRIVATE kernels)
add_test(NAME integrity_kernels COMMAND test_integrity_kernels)
add_executable(test_memtest_kernels unit/test_memtest_kernels.c)
target_link_libraries(test_memtest_kernels PRIVATE kernels)
add_test(NAME memtest_kernels COMMAND test_memtest_kernels)
set_tests_properties(integrity_kernels memtest_kernels PROPERTIES LABELS quick)
add_subdirectory(codecs)
if(TRUEPEAK_KERNELS_ONLY)
  return()
endif()

require_modules(CMOCKA cmocka)
file(GLOB builders CONFIGURE_DEPENDS unit/*_builder.c)
file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
list(FILTER unit_tests EXCLUDE REGEX "/test_(kernels|gemm|layers)\\.c$")
list(FILTER unit_tests EXCLUDE REGEX "/test_(decoder|integrity|memtest)_kernels\\.c$")
foreach(source IN LISTS unit_tests)
  get_filename_component(target "${source}" NAME_WE)
  string(REGEX REPLACE "^test_" "" name "${target}")
  add_executable(${target} "${source}" ${builders})
  target_link_libraries(${target} PRIVATE core PkgConfig::CMOCKA)
  # As for the program: only an RPATH also finds the libraries that oneDNN needs.
  target_link_options(${target} PRIVATE -Wl,--disable-new-dtags)
  target_compile_definitions(${target} PRIVATE SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
  add_test(NAME ${name} COMMAND ${target})
  set_tests_properties(${name} PROPERTIES LABELS quick)
endforeach()

target_link_options(test_leading PRIVATE
                    LINKER:--wrap=running_seconds,--wrap=send_message,--wrap=receive_message,--wrap=ping)

target_link_options(test_decoder_checks PRIVATE LINKER:--wrap=cpu_decoder_ops)

add_executable(generate_tokens drivers/generate_tokens.c)
target_link_libraries(generate_tokens PRIVATE core)
target_link_options(generate_tokens PRIVATE -Wl,--disable-new-dtags)

file(GLOB simulation CONFIGURE_DEPENDS simulated/*.c)
add_executable(simulated_cluster ${simulation} unit/server_builder.c)
target_include_directories(simulated_cluster PRIVATE unit)
target_link_libraries(simulated_cluster PRIVATE core PkgConfig::CMOCKA)
target_link_options(simulated_cluster PRIVATE -Wl,--disable-new-dtags)

# PoCL keeps what it has compiled until the process ends.
set_tests_properties(networks PROPERTIES ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)

add_library(faulty_cblas MODULE faults/faulty_cblas.c)
target_link_libraries(faulty_cblas PRIVATE ${CMAKE_DL_LIBS})

foreach(name bad_memory corrupt_verbs failing_sync fast_clock faulty_storage kept_journal mock_disks shared_folder step_clock wrong_core)
  add_library(${name} MODULE faults/${name}.c)
  target_link_libraries(${name} PRIVATE ${CMAKE_DL_LIBS})
  # A sanitizer reads the clock before it is ready to run instrumented code.
  set_target_properties(${name} PROPERTIES COMPILE_OPTIONS "" LINK_OPTIONS "")
endforeach()

if(MPI_C_FOUND)
  add_library(faulty_mpi MODULE faults/faulty_mpi.c)
  target_include_directories(faulty_mpi SYSTEM PRIVATE ${MPI_C_INCLUDE_DIRS})
  target_link_libraries(faulty_mpi PRIVATE ${CMAKE_DL_LIBS})
  # mpirun loads it too.
  set_target_properties(faulty_mpi PROPERTIES COMPILE_OPTIONS "" LINK_OPTIONS "")
endif()

foreach(name check_gpu_decoder plan_fused_attention)
  add_executable(${name} drivers/${name}.c)
  target_include_directories(${name} PRIVATE unit)
  target_link_libraries(${name} PRIVATE core PkgConfig::CMOCKA)
  target_link_options(${name} PRIVATE -Wl,--disable-new-dtags)
endforeach()

add_subdirectory(mocks)
add_subdirectory(examples)

find_program(PYTEST NAMES pytest-3 pytest REQUIRED)
# LeakSanitizer misreads the thread-local storage of a library opened at run time, and crashes.
set(suite_environment "TRUEPEAK_BUILD=${PROJECT_BINARY_DIR}" PYTHONDONTWRITEBYTECODE=1
                      ASAN_OPTIONS=intercept_tls_get_addr=0:quarantine_size_mb=8:malloc_context_size=8)
# `ctest -L quick` runs the suites that measure nothing, or next to nothing.
set(quick_suites captures joined_files pasted_text
                 advise compare contention regressions examples fleet formats golden import judging output overwriting project
                 secrets structure)
# These time the real CPU or network, or count on its being idle, so nothing runs beside them.
set(serial_suites cluster_fabric cluster_launch faults soak)
file(GLOB suites CONFIGURE_DEPENDS commands/test_*.py)
foreach(suite IN LISTS suites)
  get_filename_component(name "${suite}" NAME_WE)
  string(REGEX REPLACE "^test_" "" name "${name}")
  add_test(NAME commands/${name} COMMAND "${PYTEST}" -q "${suite}")
  set_tests_properties(commands/${name} PROPERTIES TIMEOUT 600 ENVIRONMENT "${suite_environment}")
  if(name IN_LIST quick_suites)
    set_tests_properties(commands/${name} PROPERTIES LABELS quick)
  elseif(name IN_LIST serial_suites)
    set_tests_properties(commands/${name} PROPERTIES RUN_SERIAL ON)
  endif()
endforeach()
