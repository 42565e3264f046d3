# oneDNN: the one under DNNL_ROOT, else the one that scripts/fetch-onednn put in the build folder,
# else the system's. It has no pkg-config file, and its CMake package wants C++.
set(fetched_onednn "${PROJECT_BINARY_DIR}/onednn")
unset(DNNL_INCLUDE_DIR CACHE)
unset(DNNL_LIBRARY CACHE)
if(DNNL_ROOT)
  set(places PATHS "${DNNL_ROOT}" NO_DEFAULT_PATH)
elseif(EXISTS "${fetched_onednn}/include/dnnl.h")
  set(places PATHS "${fetched_onednn}" NO_DEFAULT_PATH)
  file(GLOB fetched_libraries "${fetched_onednn}/lib/libdnnl.so.3"
       "${fetched_onednn}/lib/libstdc++.so.6" "${fetched_onednn}/lib/libgcc_s.so.1")
  foreach(library IN LISTS fetched_libraries)
    get_filename_component(name "${library}" NAME)
    get_filename_component(library "${library}" REALPATH)
    install(FILES "${library}" DESTINATION lib/truepeak RENAME "${name}")
  endforeach()
endif()
find_path(DNNL_INCLUDE_DIR dnnl.h ${places} PATH_SUFFIXES include REQUIRED)
find_library(DNNL_LIBRARY dnnl ${places} PATH_SUFFIXES lib lib64 "lib/${CMAKE_LIBRARY_ARCHITECTURE}"
             REQUIRED)

# A C++ runtime beside oneDNN may be newer than the system's. Each program names it itself, so that
# uchardet or a preloaded library, such as a profiler, cannot bring in the older one first.
get_filename_component(onednn_folder "${DNNL_LIBRARY}" DIRECTORY)
set(ONEDNN_RUNTIME "")
if(EXISTS "${onednn_folder}/libstdc++.so.6")
  set(ONEDNN_RUNTIME -Wl,--push-state,--no-as-needed "${onednn_folder}/libstdc++.so.6" -Wl,--pop-state)
endif()

if(NOT DNNL_ROOT AND EXISTS "${fetched_onednn}/include/dnnl.h")
  set(ONEDNN_RPATH "$ORIGIN/onednn/lib" "$ORIGIN/../lib/truepeak") # as built, and as installed
elseif(NOT onednn_folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
  set(ONEDNN_RPATH "${onednn_folder}")
endif()

file(STRINGS "${DNNL_INCLUDE_DIR}/oneapi/dnnl/dnnl_version.h" is_recent
     REGEX "define DNNL_VERSION_MAJOR +[3-9]")
if(NOT is_recent AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  message(NOTICE "${DNNL_LIBRARY} is oneDNN 2. On a CPU with AMX it leaves most of that unit unused in "
          "bf16 and int8, and runs no network in fp16. `make run` fetches a recent oneDNN; "
          "-DDNNL_ROOT=DIR names your own.")
endif()
