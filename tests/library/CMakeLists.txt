# A project of a user's own, which finds the installed library.
cmake_minimum_required(VERSION 3.18)
project(trainer C)
find_package(truepeak 0.1 REQUIRED)
foreach(library compress compress_static)
  add_executable(with_${library} allocations.c)
  target_link_libraries(with_${library} PRIVATE truepeak::${library})
endforeach()
