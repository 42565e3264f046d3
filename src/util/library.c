#include "util/library.h"

#include "util/alloc.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

bool library_open(const char *file, const char *const *names, size_t required, void *pointers,
                  error *problem)
{
    void *handle = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (!handle) {
        return FAIL(problem, ERROR_UNSUPPORTED, "%s", dlerror());
    }
    for (size_t i = 0; names[i]; i++) {
        void *address = dlsym(handle, names[i]);
        if (!address && i < required) {
            return FAIL(problem, ERROR_UNSUPPORTED, "%s is too old: it has no %s",
                        file ? file : "a library", names[i]);
        }
        memcpy((char *)pointers + i * sizeof address, (const void *)&address, sizeof address);
    }
    return true;
}

char *library_path(const char *file)
{
    void *handle = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    struct link_map *loaded = NULL;
    return handle && dlinfo(handle, RTLD_DI_LINKMAP, (void *)&loaded) == 0
               ? copy_string(loaded->l_name)
               : NULL;
}
