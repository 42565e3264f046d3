# A project of its own, since it needs clang, and none of the libraries that measure.
cmake_minimum_required(VERSION 3.18)
project(truepeak_fuzz LANGUAGES C)

get_filename_component(root ../.. ABSOLUTE)
include("${root}/cmake/modules.cmake")
require_modules(LIBRARIES jansson yaml-0.1 libcrypto uchardet zlib expat)

file(GLOB data_files CONFIGURE_DEPENDS "${root}/data/*")
add_custom_command(OUTPUT embedded.c DEPENDS ${data_files} VERBATIM
  COMMAND "${CMAKE_COMMAND}" -DOUTPUT=embedded.c "-DROOT=${root}" -DFOLDERS=data
          -P "${root}/cmake/embed.cmake")

set(patterns util stats model importers checks report)
list(TRANSFORM patterns REPLACE "(.+)" "${root}/src/\\1/*.c")
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
include_directories("${root}/src" "${root}/include")
add_compile_definitions(_GNU_SOURCE TRUEPEAK_VERSION="fuzz")
add_compile_options(-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all)
add_library(judging STATIC ${sources} embedded.c)
target_link_libraries(judging PUBLIC PkgConfig::LIBRARIES m ${CMAKE_DL_LIBS})

# Coverage of the reports and the shared code would only slow the search.
list(FILTER sources INCLUDE REGEX "/src/(importers|checks)/|_input\\.c$")
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -fsanitize=fuzzer-no-link)

add_executable(fuzz_import import.c)
target_link_libraries(fuzz_import PRIVATE judging)
target_link_options(fuzz_import PRIVATE -fsanitize=fuzzer,address,undefined)

file(GLOB decoder_sources CONFIGURE_DEPENDS "${root}/src/nets/decoder*.c")
add_executable(fuzz_decoder_folder decoder_folder.c ${decoder_sources}
               "${root}/src/nets/weight_types.c" "${root}/src/util/tensor_file.c")
target_compile_options(fuzz_decoder_folder PRIVATE -fsanitize=fuzzer-no-link)
target_link_libraries(fuzz_decoder_folder PRIVATE judging)
target_link_options(fuzz_decoder_folder PRIVATE -fsanitize=fuzzer,address,undefined)
