cmake_minimum_required(VERSION 3.18)
project(truepeak VERSION 0.1.0 LANGUAGES C)

option(TRUEPEAK_TESTS "Build the tests (needs cmocka and pytest)" OFF)
option(TRUEPEAK_BENCH "Build the peers that bench/peers runs" OFF)
option(TRUEPEAK_WERROR "Treat warnings as errors" OFF)
option(TRUEPEAK_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(TRUEPEAK_KERNELS_ONLY "Build only the kernels, the codecs and their tests, as for a cross build" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
include_directories(src include)
add_compile_definitions(_GNU_SOURCE TRUEPEAK_VERSION="${PROJECT_VERSION}")
# Answers are checked bit for bit, so the compiler must not fuse what the source keeps apart.
add_compile_options(-ffp-contract=off -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes
                    -Wmissing-prototypes -Wvla -Wno-missing-field-initializers)
if(TRUEPEAK_WERROR)
  add_compile_options(-Werror)
endif()
if(TRUEPEAK_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=address,undefined)
endif()

# CMake ends a build's own library path with an empty entry, which means the working folder.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

include(cmake/kernels.cmake)
include(cmake/compress.cmake)

if(NOT TRUEPEAK_KERNELS_ONLY)
  find_package(Threads REQUIRED)
  find_path(OPENCL_INCLUDE_DIR CL/cl.h REQUIRED)
  find_path(VERBS_INCLUDE_DIR infiniband/verbs.h REQUIRED)
  include(cmake/modules.cmake)
  require_modules(LIBRARIES hwloc>=2.4 jansson>=2.13 yaml-0.1 libcrypto>=3 uchardet zlib expat
                  liburing>=2.0)
  find_library(AIO_LIBRARY aio REQUIRED)
  include(cmake/onednn.cmake)

  file(GLOB_RECURSE data_files CONFIGURE_DEPENDS data/* src/backends/gpu/kernels/* contenders/*.py
       src/cluster/torch/*.py)
  add_custom_command(OUTPUT embedded.c DEPENDS ${data_files} cmake/embed.cmake VERBATIM
    COMMAND "${CMAKE_COMMAND}" -DOUTPUT=embedded.c
            "-DROOT=${PROJECT_SOURCE_DIR}"
            "-DFOLDERS=data;src/backends/gpu/kernels;contenders;src/cluster/torch"
            -P "${PROJECT_SOURCE_DIR}/cmake/embed.cmake")

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" src/*.c)
  get_target_property(kernel_sources kernels SOURCES)
  list(REMOVE_ITEM sources ${kernel_sources})
  list(FILTER sources EXCLUDE REGEX "^src/kernels/|^src/compress/|^src/mpi/|^src/commands/main.c$")
  add_library(core STATIC ${sources} embedded.c)
  set_source_files_properties(src/backends/cpu/gemm_onednn.c src/backends/cpu/onednn.c
                              src/backends/cpu/network_engine.c src/exec/manifest.c PROPERTIES
                              INCLUDE_DIRECTORIES "${DNNL_INCLUDE_DIR}")
  target_link_libraries(core PUBLIC kernels compress_static PkgConfig::LIBRARIES "${DNNL_LIBRARY}"
                        ${ONEDNN_RUNTIME} "${AIO_LIBRARY}" OpenMP::OpenMP_C Threads::Threads
                        ${CMAKE_DL_LIBS})
  target_include_directories(core SYSTEM PRIVATE "${OPENCL_INCLUDE_DIR}" "${VERBS_INCLUDE_DIR}")

  add_executable(truepeak src/commands/main.c)
  target_link_libraries(truepeak PRIVATE core)
  # An RPATH, unlike a RUNPATH, comes before older libraries on the user's LD_LIBRARY_PATH.
  target_link_options(truepeak PRIVATE -Wl,--disable-new-dtags)
  set_target_properties(truepeak PROPERTIES INSTALL_RPATH "${ONEDNN_RPATH}")
  install(TARGETS truepeak)
  include(cmake/mpi.cmake)
  include(cmake/manuals.cmake)
  include(cmake/deploy.cmake)
endif()

# What follows is never installed, and finds its libraries in the build folder.
set(CMAKE_BUILD_WITH_INSTALL_RPATH OFF)

if(TRUEPEAK_BENCH)
  add_subdirectory(bench)
endif()

if(TRUEPEAK_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
