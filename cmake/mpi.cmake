# truepeak-mpi, where there is an MPI. -DMPI_C_COMPILER=mpicc.mpich chooses another.
file(GLOB mpi_sources CONFIGURE_DEPENDS src/mpi/*.c src/comm/*.c)
foreach(name alloc dtype error random)
  list(APPEND mpi_sources "${PROJECT_SOURCE_DIR}/src/util/${name}.c")
endforeach()

find_package(MPI COMPONENTS C QUIET)
if(MPI_C_FOUND)
  add_executable(truepeak-mpi ${mpi_sources})
  target_link_libraries(truepeak-mpi PRIVATE MPI::MPI_C compress_static m)
  install(TARGETS truepeak-mpi)
else()
  message(NOTICE "No MPI was found, so truepeak will run on one machine at a time.")
endif()
