/* The files under data/ and contenders/, and the GPU kernels, which the build compiles in. */
#pragma once

/* The text of a file by its path in its folder, such as "profiles/quick.yaml"; NULL if none. */
const char *embedded_file(const char *name);
