# Builds truepeak-examples: the program with the examples of docs/architecture.md added to it. Each
# is one file and one row. Here the row goes into a copy of its table, which replaces the original
# when the program is linked.
add_executable(truepeak-examples "${PROJECT_SOURCE_DIR}/src/commands/main.c")
target_link_libraries(truepeak-examples PRIVATE core)
target_link_options(truepeak-examples PRIVATE -Wl,--disable-new-dtags)

function(add_example source table declaration row)
  set(original "${PROJECT_SOURCE_DIR}/src/${table}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${original}")
  file(READ "${original}" text)
  string(REGEX REPLACE "\n(const [^\n]*\\[\\] = {)" "\n${declaration};\n\\1" text "${text}")
  string(REGEX REPLACE "((NULL|{0}),?[ \n]*};)" "${row}, \\1" text "${text}")
  file(CONFIGURE OUTPUT "${table}" CONTENT "${text}" @ONLY)
  target_sources(truepeak-examples PRIVATE "${source}" "${CMAKE_CURRENT_BINARY_DIR}/${table}")
endfunction()

add_example(sum.c workloads/workload_table.c "extern const workload sum_workload" "&sum_workload")
add_example(dd.c importers/importer_table.c "extern const log_format dd_format" "&dd_format")
add_example(codes.c report/format_table.c "extern const output_format codes_format" "&codes_format")
