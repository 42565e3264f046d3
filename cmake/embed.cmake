# Writes OUTPUT, a C file that holds every file under the FOLDERS of ROOT, and defines embedded_file().
set(arrays "")
set(lookups "")
foreach(folder IN LISTS FOLDERS)
  set(folder "${ROOT}/${folder}")
  file(GLOB_RECURSE names RELATIVE "${folder}" "${folder}/*")
  list(FILTER names EXCLUDE REGEX "__pycache__")
  foreach(name IN LISTS names)
    string(MAKE_C_IDENTIFIER "${name}" identifier)
    file(READ "${folder}/${name}" bytes HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
    string(APPEND arrays "static const unsigned char ${identifier}[] = {${bytes}0};\n")
    string(APPEND lookups
           "    if (strcmp(name, \"${name}\") == 0) return (const char *)${identifier};\n")
  endforeach()
endforeach()
file(WRITE "${OUTPUT}" "#include \"util/embedded.h\"\n#include <string.h>\n${arrays}"
     "const char *embedded_file(const char *name)\n{\n${lookups}    return NULL;\n}\n")
