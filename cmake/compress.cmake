# The codec library. It needs only OpenMP, so it cross-builds with the kernels.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
find_package(OpenMP REQUIRED COMPONENTS C)

file(GLOB codec_sources CONFIGURE_DEPENDS src/compress/*.c)
add_library(codec_objects OBJECT ${codec_sources})
target_link_libraries(codec_objects PRIVATE OpenMP::OpenMP_C)
target_compile_options(codec_objects PRIVATE $<IF:$<BOOL:${TRUEPEAK_SANITIZE}>,-O1,-O3>)
set_target_properties(codec_objects PROPERTIES POSITION_INDEPENDENT_CODE ON
                      C_VISIBILITY_PRESET hidden)

add_library(compress SHARED $<TARGET_OBJECTS:codec_objects>)
add_library(compress_static STATIC $<TARGET_OBJECTS:codec_objects>)
foreach(library compress compress_static)
  target_include_directories(${library} INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${library} PRIVATE ${OpenMP_C_LIB_NAMES} m)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME truepeak-compress)
endforeach()
set_target_properties(compress PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/truepeak")
file(RELATIVE_PATH headers_from_libraries "${CMAKE_INSTALL_FULL_LIBDIR}"
     "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/truepeak-compress.pc.in truepeak-compress.pc @ONLY)
write_basic_package_version_file(truepeak-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(TARGETS compress compress_static EXPORT truepeak)
install(DIRECTORY include/truepeak TYPE INCLUDE)
install(EXPORT truepeak NAMESPACE truepeak:: FILE truepeak-config.cmake
        DESTINATION "${package_folder}")
install(FILES "${PROJECT_BINARY_DIR}/truepeak-config-version.cmake" DESTINATION "${package_folder}")
install(FILES "${PROJECT_BINARY_DIR}/truepeak-compress.pc"
        DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
