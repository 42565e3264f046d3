add_library(codec_support STATIC support.c workers.c)
target_link_libraries(codec_support PUBLIC compress_static kernels pthread)
foreach(name adapter forms payloads properties training)
  add_executable(test_codec_${name} test_${name}.c)
  target_link_libraries(test_codec_${name} PRIVATE codec_support)
  # An emulator is slow, and only the kernels and the formats could differ under it.
  if(NOT CMAKE_CROSSCOMPILING OR name MATCHES "forms|payloads")
    add_test(NAME codecs/${name} COMMAND test_codec_${name}
             $<IF:$<BOOL:${CMAKE_CROSSCOMPILING}>,1,4>)
    set_tests_properties(codecs/${name} PROPERTIES LABELS quick ENVIRONMENT OMP_WAIT_POLICY=passive)
  endif()
endforeach()
target_compile_definitions(test_codec_payloads PRIVATE
                           SAMPLES="${PROJECT_SOURCE_DIR}/tests/samples/codec-1")
