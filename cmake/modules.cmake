find_package(PkgConfig REQUIRED)

# pkg_check_modules() names what is missing only in status messages, which `make` does not show.
function(require_modules target)
  foreach(module IN LISTS ARGN)
    string(REPLACE ">=" " >= " wanted "${module}")
    execute_process(COMMAND "${PKG_CONFIG_EXECUTABLE}" --print-errors --exists "${wanted}"
                    RESULT_VARIABLE failed ERROR_VARIABLE reason)
    if(failed)
      message(FATAL_ERROR "${PKG_CONFIG_EXECUTABLE} does not find ${wanted}. Install it with its "
              "headers; `make run` does so on Debian and Ubuntu. If that pkg-config belongs to a "
              "conda environment, deactivate it and delete ${PROJECT_BINARY_DIR}/CMakeCache.txt.\n"
              "${reason}")
    endif()
  endforeach()
  pkg_check_modules(${target} REQUIRED IMPORTED_TARGET GLOBAL ${ARGN})
endfunction()
